"""The fields of Fission's kinds: which exist in which release, their types, and which must be there.

kubectl, Flux and Argo CD send a manifest as it is, and the API server refuses a field that is unknown or missing.
`fission spec apply` reads it into Go's types first. That takes a name in any case, drops what is unknown, and fills in
what is missing.
"""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any, Literal, NamedTuple

from controller.fission.install import Install
from controller.kube.paths import Manifest
from controller.kube.quantities import amount
from controller.specs.admission.faults import Fault, Faults, RefusedBy, is_before, is_from
from controller.specs.spec import METADATA, TOP_LEVEL

# A shape is a type, a list that holds one shape, a `MapOf`, or a mapping from names to shapes. A name that ends in !
# is required.
Shape = Any


class MapOf(NamedTuple):
    """A mapping with any keys."""

    values: Literal["texts", "numbers", "labels", "quantities"]


_TEXTS, _QUANTITIES = MapOf("texts"), MapOf("quantities")
_AFTER_1_27 = 28

_FUNCTION_REF = {"type!": str, "name!": str, "functionweights": MapOf("numbers"), "alias": str, "version": str}
_ENVIRONMENT_REF = {"name": str, "namespace!": str}
_SETTINGS_REF = {"name!": str, "namespace!": str, "mountPath": str}
_ARCHIVE = {
    **dict.fromkeys(("type", "literal", "url"), str),
    "checksum": {"type": str, "sum": str},
    "oci": {"image!": str, "digest": str, "subPath": str, "imagePullSecrets": list},
}
_STRATEGY = {
    **dict.fromkeys(("MinScale", "MaxScale", "SpecializationTimeout", "TargetCPUPercent"), int),
    **{"ExecutorType": str, "hpaBehavior": dict, "hpaMetrics": list},
}
_CONTAINER = {"name!": str}  # It has many more fields, which are Kubernetes's.
_RESOURCES = {"requests": _QUANTITIES, "limits": _QUANTITIES, "claims": list}
SPECS: dict[str, Shape] = {
    "Environment": {
        **{"version!": int, "poolsize": int, "terminationGracePeriod": int, "resources": _RESOURCES},
        **{"allowAccessToExternalNetwork": bool, "keeparchive": bool},
        **{"allowedFunctionsPerContainer": str, "imagepullsecret": str},
        "runtime!": {"image!": str, "container": _CONTAINER, "podspec": dict},
        "builder": {"image": str, "command": str, "container": _CONTAINER, "podspec": dict},
    },
    # Nothing is required of a Package, since the webhook that gives it a status also fills in what is missing.
    "Package": {
        "environment": {"name": str, "namespace": str},
        "source": _ARCHIVE,
        "deployment": _ARCHIVE,
        "buildcmd": str,
    },
    "Function": {
        **dict.fromkeys(("concurrency", "functionTimeout", "idletimeout", "requestsPerPod", "retainPods"), int),
        **dict.fromkeys(("podspec", "invocation", "provisionedConcurrency", "state", "versioning"), dict),
        **{"onceOnly": bool, "resources": _RESOURCES, "env": list, "envFrom": list},
        **{"configmaps": [_SETTINGS_REF], "secrets": [_SETTINGS_REF], "environment!": _ENVIRONMENT_REF},
        "package!": {"functionName": str, "packageref": {"name": str, "namespace": str, "resourceversion": str}},
        "InvokeStrategy!": {"StrategyType": str, "ExecutionStrategy": _STRATEGY},
        "streaming": {"protocol": str, "idleTimeoutSeconds": int, "maxDurationSeconds": int},
        "tool": {"description": str, "toolName": str, "inputSchema": dict, "alias": str},
    },
    "HTTPTrigger": {
        **dict.fromkeys(("host", "method", "prefix", "relativeurl", "invocationMode"), str),
        **{"methods": [str], "createingress": bool, "keepPrefix": bool, "functionref!": _FUNCTION_REF},
        "ingressconfig": {"annotations": _TEXTS, "host": str, "path": str, "tls": str},
        "corsConfig": {
            **{name: [str] for name in ("allowOrigins", "allowMethods", "allowHeaders", "exposeHeaders")},
            **{"allowCredentials": bool, "maxAge": str},
        },
        "routeConfig": {
            **{"provider!": str, "hostnames": [str], "path": str, "tls": str, "annotations": _TEXTS},
            "gateway": {"parentRefs": [{"name!": str, "namespace": str, "sectionName": str, "port": int}]},
        },
    },
    "TimeTrigger": {"cron!": str, "functionref!": _FUNCTION_REF, "method": str, "subpath": str},
    "KubernetesWatchTrigger": {"namespace!": str, "type!": str, "functionref!": _FUNCTION_REF, "labelselector": _TEXTS},
    "MessageQueueTrigger": {
        **dict.fromkeys(("topic!", "respTopic", "errorTopic", "contentType", "messageQueueType", "mqtkind"), str),
        **dict.fromkeys(("maxRetries", "pollingInterval", "cooldownPeriod", "minReplicaCount", "maxReplicaCount"), int),
        **{"secret": str, "metadata": _TEXTS, "podspec": dict, "functionref": _FUNCTION_REF},
    },
    "CanaryConfig": {
        **dict.fromkeys(("trigger!", "newfunction!", "oldfunction!", "duration", "failureType"), str),
        **{"weightincrement": int, "failurethreshold": int},
    },
}
_LIMIT = {"type!": str} | dict.fromkeys(
    ("min", "max", "default", "defaultRequest", "maxLimitRequestRatio"), _QUANTITIES
)
_SELECTOR = {"matchLabels": _TEXTS, "matchExpressions": [{"key!": str, "operator!": str, "values": [str]}]}
_OTHER_SPECS: dict[str, Shape] = {
    "Namespace": object,
    "LimitRange": {"limits": [_LIMIT]},
    "ResourceQuota": {"hard": _QUANTITIES, "scopes": [str], "scopeSelector": dict},
    "TenantProfile": {"objects!": list, "onRemove": str, "namespaceSelector": _SELECTOR},
    "FissionTenant": {"namespace!": str, "functionNamespace": str, "builderNamespace": str},
}
# The minor release that brought each field, by its name alone. Any other was there in 1.22.
_ADDED_IN = {"corsConfig": 24} | dict.fromkeys(("streaming", "tool", "oci", "routeConfig"), 26)
_ADDED_IN |= dict.fromkeys(("env", "envFrom", "invocation", "invocationMode", "state", "versioning"), _AFTER_1_27)
_ADDED_IN |= dict.fromkeys(("provisionedConcurrency", "mountPath", "alias"), _AFTER_1_27)
# The validation rules of 1.25 read these without testing that they are present.
_READ_BY_RULES = ("relativeurl", "ExecutorType")
_LABEL_VALUE = re.compile(r"([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?", re.ASCII)
_TYPE_NAMES = {str: "text", int: "a whole number", bool: "true or false", dict: "a mapping", list: "a list"}


def faults_in(manifest: Manifest, install: Install) -> Faults:
    if manifest["kind"] in SPECS:
        yield from _faults(manifest, _whole_shape(manifest), "", install)
    elif manifest["kind"] in _OTHER_SPECS:
        yield from _faults(manifest, _whole_shape(manifest), "", Install())


def as_fission_sends(manifest: Manifest, install: Install) -> Manifest:
    """With each name in its proper case, and the required fields filled in. Unknown fields stay, to be reported."""
    return _mended(manifest, _whole_shape(manifest), install) if manifest["kind"] in SPECS else manifest


def _whole_shape(manifest: Manifest) -> Shape:
    metadata = dict.fromkeys(METADATA, object) | {"labels": MapOf("labels"), "annotations": _TEXTS}
    return dict.fromkeys(TOP_LEVEL, object) | {"metadata": metadata, "spec": (SPECS | _OTHER_SPECS)[manifest["kind"]]}


def _members(shape: Shape, install: Install) -> Iterator[tuple[str, Shape, bool]]:
    """Each field of a mapping, with its shape and whether this version requires it."""
    for marked, inner in shape.items():
        name = marked.removesuffix("!")
        is_an_environments_name = name == "name" and shape is _ENVIRONMENT_REF
        yield (
            name,
            inner,
            marked != name
            or (name in _READ_BY_RULES and is_from(install, 25))
            or (is_an_environments_name and is_before(install, 25)),
        )


def _faults(value: Any, shape: Shape, path: str, install: Install) -> Faults:
    wanted: Any = dict if isinstance(shape, MapOf) else shape if isinstance(shape, type) else type(shape)
    if value is None or wanted is object:
        return
    if type(value) is not wanted:
        yield Fault(f"{path} has the wrong type, which the API server refuses", f"Make {path} {_TYPE_NAMES[wanted]}")
    elif isinstance(shape, list):
        for index, each in enumerate(value):
            yield from _faults(each, shape[0], f"{path}[{index}]", install)
    elif isinstance(shape, dict):
        yield from _faults_in_mapping(value, shape, f"{path}." if path else "", install)
    elif isinstance(shape, MapOf):
        for key, each in value.items():
            if advice := _advice_on(each, shape):
                yield Fault(f"The API server refuses the value of {key} in {path}", f"Give {key} {advice}")


def _advice_on(value: Any, shape: MapOf) -> str:
    """Empty if the value is sound."""
    if value is None:
        return ""
    if shape.values == "numbers":
        return "" if type(value) is int else "a whole number, with no quotes"
    if shape.values == "quantities":
        is_sound = type(value) in (str, int) and amount(str(value).lstrip("+-").removesuffix(".")) is not None
        return "" if is_sound else 'a quantity in quotes, such as "500m" or "128Mi"'
    if not isinstance(value, str):
        return "its value in quotes"
    is_sound = shape.values == "texts" or bool(_LABEL_VALUE.fullmatch(value))
    return "" if is_sound else "at most 63 letters, digits and inner hyphens, dots or underscores"


def _faults_in_mapping(value: Manifest, shape: Shape, prefix: str, install: Install) -> Faults:
    members = list(_members(shape, install))
    for name, inner, is_required in members:
        added_in = _AFTER_1_27 if shape is _FUNCTION_REF and name == "version" else _ADDED_IN.get(name, 0)
        if name in value and is_before(install, added_in) and not install.is_past_1_27:
            fault = _kubectl_refuses(f"Fission {install.version} has no {prefix}{name}", "Take it out, or upgrade")
            yield fault._replace(in_doubt=is_from(install, 27))
        elif value.get(name) is not None:
            yield from _faults(value[name], inner, prefix + name, install)
        elif is_required:
            message = f"{prefix}{name} is missing, which the API server refuses unless `fission spec apply` fills it in"
            yield Fault(message, f"Add {prefix}{name}, even if empty", refused_by=RefusedBy.KUBECTL)
    known = {name.lower(): name for name, _, _ in members}
    for name in value:
        # A later release may have it.
        if name not in known.values() and shape is not _CONTAINER and not install.is_past_1_27:
            likely = [known[each] for each in get_close_matches(name[:100].lower(), known, 1, 0.8)]
            advice = f"Write {prefix}{likely[0]}" if likely else f"Take {prefix}{name} out, or correct its indentation"
            yield _kubectl_refuses(f"There is no field {prefix}{name}", advice)


def _kubectl_refuses(fact: str, advice: str) -> Fault:
    message = f"{fact}. kubectl refuses that, and `fission spec apply` drops it"
    return Fault(message, advice, refused_by=RefusedBy.KUBECTL)


def _mended(value: Any, shape: Shape, install: Install) -> Any:
    if isinstance(shape, list) and isinstance(value, list):
        return [_mended(each, shape[0], install) for each in value]
    if not (isinstance(shape, dict) and isinstance(value, dict)):
        return value
    members = list(_members(shape, install))
    known = {name.lower(): name for name, _, _ in members}
    mended = {known.get(name.lower(), name): each for name, each in value.items()}
    for name, inner, is_required in members:
        if mended.get(name) is None and is_required:
            mended[name] = inner() if isinstance(inner, type) else {}
        if name in mended:
            mended[name] = _mended(mended[name], inner, install)
        if name == "name" and mended.get(name) == "" and not is_required:  # Go leaves an empty one out.
            del mended[name]
    return mended
