"""What Fission's CRDs, webhook or services refuse outright.

The controller has no judge for these faults: an object that the API server refuses never exists, and Fission writes
a condition on the others. These rules cover the usual mistakes. To validate the whole schema, use
`kubectl apply --dry-run=server`.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import urlsplit

from controller.basics.text import listed, storable
from controller.config.environment import NAMESPACE_NAME as LABEL
from controller.findings import Finding, Fix, Reason
from controller.fission import schedules
from controller.fission.install import Install
from controller.fission.objects import Executor
from controller.kube.reader import Reader
from controller.specs.spec import CLUSTER_KINDS, Spec

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "CONNECT", "OPTIONS", "TRACE")
_RESERVED_PATHS = ("/", "/router-healthz", "/readyz", "/_version", "/auth/login")
# The CRDs' validation rules read these fields without testing that they are present. By kind: the parent and the field.
_FIELDS_THAT_MUST_BE_PRESENT = {
    "HTTPTrigger": ("spec", "relativeurl"),
    "Function": ("spec.InvokeStrategy.ExecutionStrategy", "ExecutorType"),
}
_FIELDS_AFTER_1_27 = {
    "Function": ("env", "envFrom", "invocation", "provisionedConcurrency", "state", "versioning"),
    "HTTPTrigger": ("invocationMode",),
}
_RESERVED_VARIABLES = {"RESOURCE_VERSION_COUNT", "LD_PRELOAD", "NODE_OPTIONS", "PYTHONPATH"} | {
    spell(f"{scheme}_proxy") for scheme in ("http", "https", "no") for spell in (str.lower, str.upper)
}
_MOST_FAULTS, _LONGEST_TEXT = 5, 300


class Fault(NamedTuple):
    message: str  # A sentence that names the field, without its full stop.
    advice: str  # What to do, also without a full stop.
    reason: Reason = Reason.INVALID_OBJECT


Faults = Iterator[Fault]


def refusal(spec: Spec, install: Install) -> Finding | None:
    """One finding for all the faults of this object. With no known version, only those that every release refuses."""
    raw = Reader(spec.manifest)
    faults = list(_any_object(spec, raw))
    if rule := _RULES.get(spec.kind):
        faults += rule(raw, install)
    if not faults:
        return None
    shown = faults[:_MOST_FAULTS]
    message = " ".join(f"{fault.message[:_LONGEST_TEXT]}." for fault in shown)
    advice = " ".join(dict.fromkeys(f"{fault.advice[:_LONGEST_TEXT]}." for fault in shown))
    return Finding("error", faults[0].reason, spec.title, message, Fix(storable(advice)))


def refusal_of_kubectl(spec: Spec, install: Install) -> Finding | None:
    """A fault that only shows with kubectl, since Fission's command line always sends the field."""
    raw = Reader(spec.manifest)
    parent, field = _FIELDS_THAT_MUST_BE_PRESENT.get(spec.kind, ("", ""))
    if not (parent and _has_strict_crds(install) and raw.mapping(parent)) or field in raw.mapping(parent):
        return None
    message = f"{parent}.{field} is missing, which Fission refuses from 1.25 unless `fission spec apply` fills it in."
    return Finding("warning", Reason.INVALID_OBJECT, spec.title, message, Fix(f"Add {parent}.{field}, even if empty."))


def too_new(spec: Spec, install: Install) -> Finding | None:
    """A warning for fields of Fission's main branch on a release, where kubectl refuses them or they are dropped."""
    fields = Reader(spec.manifest).mapping("spec")
    given = [f"spec.{field}" for field in _FIELDS_AFTER_1_27.get(spec.kind, ()) if fields.get(field)]
    if not given or not install.version or install.is_past_1_27:
        return None
    message = f"Fission {install.version} has no {listed(given)}. kubectl refuses that, and other clients drop it."
    fix = Fix("Take it out, or upgrade to a Fission later than 1.27.")
    return Finding("warning", Reason.INVALID_OBJECT, spec.title, message, fix)


def _has_strict_crds(install: Install) -> bool:
    return bool(install.version) and install.is_at_least(1, 25)


def _is_host(text: str) -> bool:
    return len(text) <= 253 and all(re.fullmatch(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?", part) for part in text.split("."))


def _any_object(spec: Spec, raw: Reader) -> Faults:
    if not _is_host(raw.text("metadata.name")):
        yield Fault(
            "metadata.name is not a valid name, which Kubernetes refuses",
            "Use lower-case letters and digits in metadata.name, with hyphens or dots between them",
        )
    if spec.kind in CLUSTER_KINDS and not raw.mapping("spec"):
        yield Fault(f"The {spec.kind} has no spec, which Fission refuses", f"Add a spec to the {spec.kind}")


def _references(raw: Reader, install: Install, *paths: str) -> Faults:
    for path in paths:
        name = raw.value(f"{path}.name", str)
        if name == "" and _has_strict_crds(install):
            yield Fault(f"{path}.name is empty, which Fission refuses from 1.25", f"Set {path}.name, or leave it out")
        elif name and not LABEL.fullmatch(name):
            yield Fault(
                f"{path}.name is not a DNS label, which Fission refuses",
                f"Use at most 63 lower-case letters, digits and inner hyphens in {path}.name",
            )


def _environment(raw: Reader, install: Install) -> Faults:
    if _has_strict_crds(install) and raw.number("spec.version") not in (1, 2, 3):
        yield Fault("spec.version is missing or unknown, which Fission refuses", "Set spec.version to 1, 2 or 3")
    if raw.number("spec.poolsize") < 0:
        yield Fault("spec.poolsize is below 0, which Fission refuses", "Set spec.poolsize to 0 or more")
    if not raw.text("spec.runtime.image"):
        yield Fault(
            "spec.runtime.image is missing, which Fission refuses",
            "Set spec.runtime.image to the image that runs the functions",
        )


def _package(raw: Reader, install: Install) -> Faults:
    yield from _references(raw, install, "spec.environment")


def _function(raw: Reader, install: Install) -> Faults:
    yield from _references(raw, install, "spec.environment", "spec.package.packageref")
    namespace = raw.text("metadata.namespace")
    for path, kind in (("spec.secrets", "Secret"), ("spec.configmaps", "ConfigMap")):
        for index, each in enumerate(raw.each(path)):
            if each.text("namespace") != namespace:
                where = "in another namespace" if each.text("namespace") else "without a namespace"
                yield Fault(
                    f"{path}[{index}] names the {kind} {each.text('name')} {where}, which Fission refuses",
                    f"Set {path}[{index}].namespace to {namespace}",
                    Reason.INVALID_REFERENCE,
                )
    path = "spec.InvokeStrategy.ExecutionStrategy"
    strategy = Reader(raw.mapping(path))
    least, most = strategy.number("MinScale"), strategy.number("MaxScale")
    if strategy.text("ExecutorType") in (Executor.NEWDEPLOY, Executor.CONTAINER) and not 0 <= least <= most > 0:
        yield Fault(
            f"{path} has MinScale {least} and MaxScale {most}, which Fission refuses",
            "Set MaxScale to 1 or more, and MinScale to a number from 0 to MaxScale",
        )
    yield from _variables(raw, strategy.text("ExecutorType") or Executor.POOLMGR)


def _variables(raw: Reader, executor: str) -> Faults:
    """spec.env and spec.envFrom, which came after 1.27."""
    variables, sources = raw.each("spec.env"), raw.each("spec.envFrom")
    if (variables or sources) and executor == Executor.POOLMGR:
        yield Fault(
            "Fission refuses spec.env and spec.envFrom under the executor poolmgr",
            "Use the executor newdeploy, or name the objects in spec.configmaps and spec.secrets",
        )
    if sources and executor == Executor.CONTAINER and (raw.each("spec.secrets") or raw.each("spec.configmaps")):
        yield Fault(
            "Fission refuses spec.envFrom beside spec.secrets or spec.configmaps in a container function",
            "Name those objects in spec.envFrom too",
        )
    seen = set()
    for index, variable in enumerate(variables):
        name, field = variable.text("name"), f"spec.env[{index}]"
        if name.startswith("FISSION_") or name in _RESERVED_VARIABLES:
            yield Fault(f"{field} is named {name}, which Fission keeps for itself", f"Give {field} another name")
        elif not name or name in seen:
            yield Fault(f"{field} has no name of its own, which Fission refuses", f"Give {field} a name of its own")
        if variable.mapping("valueFrom").keys() - {"configMapKeyRef", "secretKeyRef"}:
            yield Fault(
                f"{field}.valueFrom is neither a configMapKeyRef nor a secretKeyRef, which Fission refuses",
                f"Give {field} a value, or one of those two",
            )
        seen.add(name)


def _http_trigger(raw: Reader, install: Install) -> Faults:
    methods = [("spec.method", method) for method in [raw.text("spec.method")] if method]
    methods += [(f"spec.methods[{index}]", method) for index, method in enumerate(raw.sequence("spec.methods"))]
    for field, method in methods:
        if method not in _METHODS:
            yield Fault(f"{field} is {method}, which Fission refuses", f"Set {field} to one of {', '.join(_METHODS)}")
    if (host := raw.text("spec.host")) and not _is_host(host):
        yield Fault(
            f"spec.host is {host}, which Fission refuses",
            "Set spec.host to a host name in lower case, with no scheme, port or wildcard",
        )
    for field in ("spec.relativeurl", "spec.prefix") if _has_strict_crds(install) else ():
        path = raw.text(field)
        if path in _RESERVED_PATHS or path.startswith("/fission-function/"):
            message = f"{field} is {path}, a path of the router's own, which Fission refuses from 1.25"
            yield Fault(message, f"Set {field} to another path", Reason.INVALID_ROUTE_TEMPLATE)
        elif ".." in path.split("/"):
            message = f"{field} is {path}, with a .. segment, which Fission refuses from 1.25"
            yield Fault(message, f"Remove the .. segment from {field}", Reason.INVALID_ROUTE_TEMPLATE)
    if (host := raw.text("spec.ingressconfig.host")) not in ("", "*") and not _is_host(host):
        yield Fault(
            f"spec.ingressconfig.host is {host}, which Fission refuses",
            "Set spec.ingressconfig.host to * or to a host name in lower case",
            Reason.ROUTE_NOT_ADMITTED,
        )
    yield from _cors(Reader(raw.mapping("spec.corsConfig")))


def _cors(cors: Reader) -> Faults:
    for index, origin in enumerate(map(str, cors.sequence("allowOrigins"))):
        field = f"spec.corsConfig.allowOrigins[{index}]"
        if origin == "*" and cors.value("allowCredentials", bool):
            yield Fault(
                f"{field} is *, which Fission refuses together with allowCredentials",
                "List the origins by name, or turn spec.corsConfig.allowCredentials off",
                Reason.ROUTE_NOT_ADMITTED,
            )
        elif origin != "*" and not _is_origin(origin):
            yield Fault(
                f"{field} is {origin}, which Fission refuses as a CORS origin",
                f"Set {field} to a scheme and a host with no path, such as https://example.com",
                Reason.ROUTE_NOT_ADMITTED,
            )
    if (age := cors.text("maxAge")) and (age.startswith("-") or not schedules.is_duration(age)):
        yield Fault(
            f"spec.corsConfig.maxAge is {age}, which Fission refuses",
            "Set spec.corsConfig.maxAge to a duration with a unit, such as 10m",
            Reason.ROUTE_NOT_ADMITTED,
        )


def _is_origin(text: str) -> bool:
    try:
        parts = urlsplit(text)
    except ValueError:
        return False
    return bool(parts.scheme and parts.hostname) and not (parts.path or parts.query or parts.fragment or "@" in text)


def _time_trigger(raw: Reader, install: Install) -> Faults:
    if fault := schedules.fault_in(raw.text("spec.cron")):
        yield Fault(
            f"spec.cron is `{raw.text('spec.cron')[:100]}`, which Fission refuses: {fault}",
            "Set spec.cron to a schedule such as `0 3 * * *` or `@every 10m`",
            Reason.INVALID_CRON,
        )


def _watch_trigger(raw: Reader, install: Install) -> Faults:
    namespace = raw.text("metadata.namespace")
    if _has_strict_crds(install) and raw.text("spec.namespace") not in ("", namespace):
        yield Fault(
            "spec.namespace names another namespace, which Fission refuses from 1.25",
            f"Set spec.namespace to {namespace}",
            Reason.INVALID_REFERENCE,
        )


_RULES: dict[str, Callable[[Reader, Install], Faults]] = {
    "Environment": _environment,
    "Package": _package,
    "Function": _function,
    "HTTPTrigger": _http_trigger,
    "TimeTrigger": _time_trigger,
    "KubernetesWatchTrigger": _watch_trigger,
}
