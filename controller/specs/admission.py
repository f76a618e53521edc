"""What Fission's CRDs, webhook or services refuse outright.

The controller has no judge for these. An object that the API server refuses never exists, and Fission marks the
others itself. This covers the usual slips, and is no schema: `kubectl apply --dry-run=server` is that.
"""

import re
from collections.abc import Callable, Iterator
from urllib.parse import urlsplit

from controller.config.environment import NAMESPACE_NAME as LABEL
from controller.findings import Finding, Fix, Reason
from controller.fission import schedules
from controller.fission.install import Install
from controller.fission.objects import Executor
from controller.kube.reader import Reader
from controller.specs.spec import CLUSTER_KINDS, Spec

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "CONNECT", "OPTIONS", "TRACE")
_ROUTERS_OWN = ("/", "/router-healthz", "/readyz", "/_version", "/auth/login")
_READ_UNASKED = {
    "HTTPTrigger": ("spec", "relativeurl"),
    "Function": ("spec.InvokeStrategy.ExecutionStrategy", "ExecutorType"),
}
_AS_A_LABEL = "may have only lower-case letters, digits and inner hyphens, and at most 63"

Faults = Iterator[tuple[Reason, str]]


def refusal(spec: Spec, install: Install) -> Finding | None:
    """Where the version is not known, only what every release refuses."""
    raw = Reader(spec.manifest)
    faults = [*_name(spec, raw), *_RULES.get(spec.kind, _nothing)(raw, install)]
    if not faults:
        return None
    message = f"Fission would refuse it: {'; '.join(fault[:300] for _, fault in faults[:5])}."
    return Finding("error", faults[0][0], spec.title, message, Fix("Correct that."))


def refusal_of_kubectl(spec: Spec, install: Install) -> Finding | None:
    """The CRDs' rules read two fields without asking whether they are there. Fission's command line sends both."""
    raw = Reader(spec.manifest)
    holder, field = _READ_UNASKED.get(spec.kind, ("", ""))
    if not (holder and _has_strict_crds(install) and raw.mapping(holder)) or field in raw.mapping(holder):
        return None
    message = f"It has no {holder}.{field}. From Fission 1.25 that is refused, unless `fission spec apply` sends it."
    return Finding("warning", Reason.INVALID_OBJECT, spec.title, message, Fix("Add it, even if it is empty."))


def _has_strict_crds(install: Install) -> bool:
    return bool(install.version) and install.is_at_least(1, 25)


def _is_host(text: str) -> bool:
    return len(text) <= 253 and all(re.fullmatch(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?", part) for part in text.split("."))


def _nothing(raw: Reader, install: Install) -> Faults:
    yield from ()


def _name(spec: Spec, raw: Reader) -> Faults:
    if not _is_host(raw.text("metadata.name")):
        yield Reason.INVALID_OBJECT, "metadata.name needs lower-case letters or digits, with hyphens or dots between"
    if spec.kind in CLUSTER_KINDS and not raw.mapping("spec"):
        yield Reason.INVALID_OBJECT, "it has no spec"


def _references(raw: Reader, install: Install, *paths: str) -> Faults:
    for path in paths:
        name = raw.value(f"{path}.name", str)
        if name == "" and _has_strict_crds(install):
            yield Reason.INVALID_OBJECT, f"from Fission 1.25, {path}.name must be left out and not empty"
        elif name and not LABEL.fullmatch(name):
            yield Reason.INVALID_OBJECT, f"{path}.name {_AS_A_LABEL}"


def _environment(raw: Reader, install: Install) -> Faults:
    if _has_strict_crds(install) and raw.number("spec.version") not in (1, 2, 3):
        yield Reason.INVALID_OBJECT, "spec.version must be 1, 2 or 3"
    if raw.number("spec.poolsize") < 0:
        yield Reason.INVALID_OBJECT, "spec.poolsize is below 0"
    if not raw.text("spec.runtime.image"):
        yield Reason.INVALID_OBJECT, "it has no spec.runtime.image"


def _package(raw: Reader, install: Install) -> Faults:
    yield from _references(raw, install, "spec.environment")


def _function(raw: Reader, install: Install) -> Faults:
    yield from _references(raw, install, "spec.environment", "spec.package.packageref")
    for each in (*raw.each("spec.secrets"), *raw.each("spec.configmaps")):
        if each.text("namespace") != raw.text("metadata.namespace"):
            yield Reason.INVALID_REFERENCE, f"its reference to {each.text('name')} must name its own namespace"
    strategy = Reader(raw.mapping("spec.InvokeStrategy.ExecutionStrategy"))
    least, most = strategy.number("MinScale"), strategy.number("MaxScale")
    if strategy.text("ExecutorType") in (Executor.NEWDEPLOY, Executor.CONTAINER) and not 0 <= least <= most > 0:
        yield Reason.INVALID_OBJECT, "MaxScale must be above 0, and MinScale from 0 to that"


def _http_trigger(raw: Reader, install: Install) -> Faults:
    for method in (*filter(None, [raw.text("spec.method")]), *raw.sequence("spec.methods")):
        if method not in _METHODS:
            yield Reason.INVALID_OBJECT, f"{method} is not one of {', '.join(_METHODS)}"
    if (host := raw.text("spec.host")) and not _is_host(host):
        yield Reason.INVALID_OBJECT, f"spec.host must be a plain name in lower case, unlike {host}"
    for path in (raw.text("spec.relativeurl"), raw.text("spec.prefix")) if _has_strict_crds(install) else ():
        if path in _ROUTERS_OWN or path.startswith("/fission-function/") or ".." in path.split("/"):
            yield Reason.INVALID_ROUTE_TEMPLATE, f"from Fission 1.25 the path {path} is the router's own, or has .."
    if (host := raw.text("spec.ingressconfig.host")) not in ("", "*") and not _is_host(host):
        yield Reason.ROUTE_NOT_ADMITTED, f"spec.ingressconfig.host must be * or a plain name, unlike {host}"
    yield from ((Reason.ROUTE_NOT_ADMITTED, fault) for fault in _cors(Reader(raw.mapping("spec.corsConfig"))))


def _cors(cors: Reader) -> Iterator[str]:
    for origin in map(str, cors.sequence("allowOrigins")):
        if origin == "*" and cors.value("allowCredentials", bool):
            yield "the CORS origin * cannot go with allowCredentials"
        elif origin != "*" and not _is_origin(origin):
            yield f"the CORS origin {origin} must be a scheme and a host, and no more"
    if (age := cors.text("maxAge")) and (age.startswith("-") or not schedules.is_duration(age)):
        yield f"the CORS maxAge {age} is not a duration such as 10m"


def _is_origin(text: str) -> bool:
    try:
        parts = urlsplit(text)
    except ValueError:
        return False
    return bool(parts.scheme and parts.hostname) and not (parts.path or parts.query or parts.fragment or "@" in text)


def _time_trigger(raw: Reader, install: Install) -> Faults:
    if fault := schedules.fault_in(raw.text("spec.cron")):
        yield Reason.INVALID_CRON, f"spec.cron is `{raw.text('spec.cron')[:100]}`, but {fault}"


def _watch_trigger(raw: Reader, install: Install) -> Faults:
    if _has_strict_crds(install) and raw.text("spec.namespace") not in ("", raw.text("metadata.namespace")):
        yield Reason.INVALID_REFERENCE, "it may watch only its own namespace"


_RULES: dict[str, Callable[[Reader, Install], Faults]] = {
    "Environment": _environment,
    "Package": _package,
    "Function": _function,
    "HTTPTrigger": _http_trigger,
    "TimeTrigger": _time_trigger,
    "KubernetesWatchTrigger": _watch_trigger,
}
