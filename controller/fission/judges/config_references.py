"""The ConfigMaps and Secrets that a function names. The fetcher refuses to start a pod while one is missing."""

from collections.abc import Iterator

from controller.findings import Finding, Fix, Reason, Severity, Unchecked
from controller.fission.judges.common_findings import kubectl
from controller.fission.objects import Function, Reference
from controller.fission.related_objects import ROOT_CA, ConfigMapName, SecretName
from controller.fission.view import TenantView

SECRETS_UNCHECKED = Unchecked(
    "Secret",
    "nsdash does not check that the Secrets which functions name exist.",
    Fix("To have it check, set NSDASH_CHECK_SECRETS=true, or `checkSecrets` in the chart, and apply its RBAC."),
)
CONFIG_MAPS_UNCHECKED = Unchecked(
    "ConfigMap",
    "nsdash cannot check that the ConfigMaps which functions name exist.",
    Fix("See what nsdash lacks", "nsdash doctor"),
)


def missing_config(view: TenantView, function: Function, severity: Severity) -> Iterator[Finding]:
    if view.watches(ConfigMapName):
        for index, each in enumerate(function.config_maps):
            if each.name != ROOT_CA and not _exists(view, ConfigMapName, each, function):
                yield _missing(severity, Reason.CONFIG_MAP_NOT_FOUND, "ConfigMap", index, each, function)
    if view.watches(SecretName):
        for index, each in enumerate(function.secrets):
            if not _exists(view, SecretName, each, function):
                yield _missing(severity, Reason.SECRET_NOT_FOUND, "Secret", index, each, function)


def unchecked_config(view: TenantView, function: Function) -> Iterator[Unchecked]:
    if function.config_maps and not view.watches(ConfigMapName):
        yield CONFIG_MAPS_UNCHECKED
    if function.secrets and not view.watches(SecretName):
        yield SECRETS_UNCHECKED


def _exists(view: TenantView, kind: type[ConfigMapName | SecretName], wanted: Reference, function: Function) -> bool:
    """The fetcher may read only its own namespace, and a tenant must not learn what another has."""
    return wanted.namespace == function.namespace and view.get(kind, wanted.name) is not None


def _missing(
    severity: Severity, reason: Reason, kind: str, index: int, wanted: Reference, function: Function
) -> Finding:
    field = f"spec.{kind.lower()}s[{index}]"
    if wanted.namespace == function.namespace:
        message = f"{field} names the {kind} {wanted.name}, which does not exist."
        advice = f"Create the {kind}, or correct {field}.name"
    else:
        message = f"{field} names the {kind} {wanted.name}, but not in the Function's own namespace."
        advice = f"Create the {kind} in {function.namespace}, and set {field}.namespace to {function.namespace}"
    effect = "The Function answers for now, but no new pod can start." if severity == "warning" else "No pod can start."
    return Finding(severity, reason, function.title, f"{message} {effect}", Fix(advice, kubectl("edit", function)))
