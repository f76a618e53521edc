"""The ConfigMaps and Secrets that a function names. The fetcher or the kubelet starts no pod without them."""

from collections.abc import Iterator
from typing import NamedTuple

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


class _Named(NamedTuple):
    kind: type[ConfigMapName | SecretName]
    reference: Reference
    field: str


def missing_config(view: TenantView, function: Function, severity: Severity) -> Iterator[Finding]:
    for each in _named_by(function):
        if view.watches(each.kind) and not _exists(view, each, function):
            yield _missing(severity, each, function)


def unchecked_config(view: TenantView, function: Function) -> Iterator[Unchecked]:
    kinds = {each.kind for each in _named_by(function)}
    if ConfigMapName in kinds and not view.watches(ConfigMapName):
        yield CONFIG_MAPS_UNCHECKED
    if SecretName in kinds and not view.watches(SecretName):
        yield SECRETS_UNCHECKED


def _named_by(function: Function) -> Iterator[_Named]:
    for index, reference in enumerate(function.config_maps):
        yield _Named(ConfigMapName, reference, f"spec.configmaps[{index}]")
    for index, reference in enumerate(function.secrets):
        yield _Named(SecretName, reference, f"spec.secrets[{index}]")
    for source in function.variable_sources:
        reference = Reference(function.namespace, source.name)
        yield _Named(SecretName if source.kind == "Secret" else ConfigMapName, reference, source.field)


def _exists(view: TenantView, named: _Named, function: Function) -> bool:
    """The fetcher may read only its own namespace, and a tenant must not learn what another has."""
    kind, wanted, _ = named
    if kind is ConfigMapName and wanted.name == ROOT_CA:
        return True
    return wanted.namespace == function.namespace and view.get(kind, wanted.name) is not None


def _missing(severity: Severity, named: _Named, function: Function) -> Finding:
    kind, wanted, field = named.kind.kind.api_kind, named.reference, named.field
    reason = Reason.SECRET_NOT_FOUND if named.kind is SecretName else Reason.CONFIG_MAP_NOT_FOUND
    if wanted.namespace == function.namespace:
        message = f"{field} names the {kind} {wanted.name}, which does not exist."
        advice = f"Create the {kind}, or correct {field}.name"
    else:
        message = f"{field} names the {kind} {wanted.name}, but not in the Function's own namespace."
        advice = f"Create the {kind} in {function.namespace}, and set {field}.namespace to {function.namespace}"
    effect = "The Function answers for now, but no new pod can start." if severity == "warning" else "No pod can start."
    return Finding(severity, reason, function.title, f"{message} {effect}", Fix(advice, kubectl("edit", function)))
