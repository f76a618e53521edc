"""The rules for Environments, Packages and Functions."""

import re

from controller.findings import Reason
from controller.fission.install import Install
from controller.fission.objects import Executor
from controller.kube.reader import Reader
from controller.specs.admission import podspecs
from controller.specs.admission.faults import (
    Fault,
    Faults,
    RefusedBy,
    below_zero,
    is_before,
    is_from,
    not_a_label,
    not_among,
)
from controller.specs.spec import NOT_BASE64, TOO_LARGE

_STRATEGY = "spec.InvokeStrategy.ExecutionStrategy"
_RESERVED_VARIABLES = {"RESOURCE_VERSION_COUNT", "LD_PRELOAD", "NODE_OPTIONS", "PYTHONPATH"} | {
    spell(f"{scheme}_proxy") for scheme in ("http", "https", "no") for spell in (str.lower, str.upper)
}


def environment(raw: Reader, install: Install) -> Faults:
    if raw.number("spec.version") not in (1, 2, 3):
        yield Fault("spec.version is missing or unknown, which Fission refuses", "Set spec.version to 1, 2 or 3")
    yield from below_zero(raw, "spec.poolsize", "spec.terminationGracePeriod")
    yield from not_among(raw, "spec.allowedFunctionsPerContainer", ("", "single", "infinite"))
    image = raw.text("spec.runtime.image")
    if not image:
        advice = "Set spec.runtime.image to the image that runs the functions"
        yield Fault("spec.runtime.image is missing, so no pod can start", advice, refused_by=RefusedBy.SERVICE)
    for index, each in enumerate(raw.each("spec.runtime.podspec.containers")):
        is_the_runtime = each.text("image") == image and each.raw.get("command") is None
        if is_the_runtime and each.text("name") != raw.text("metadata.name"):
            field = f"spec.runtime.podspec.containers[{index}]"
            message = (
                f"{field} has the runtime's image under another name than the Environment's, which Fission refuses"
            )
            yield Fault(message, f"Set {field}.name to {raw.text('metadata.name')}")
    for part in ("spec.runtime", "spec.builder"):
        yield from podspecs.of_a_workload(raw, f"{part}.podspec", install)
        yield from podspecs.of_a_container(Reader(raw.mapping(f"{part}.container")), f"{part}.container", install)


def package(raw: Reader, install: Install) -> Faults:
    yield from _references(raw, install, "spec.environment")
    if is_before(install, 25) and not raw.text("spec.environment.name"):
        yield from not_a_label("spec.environment.name", "")
    for path in ("spec.source", "spec.deployment"):
        archive = raw.mapping(path)
        if is_from(install, 25) or archive.get("url") or archive.get("literal"):
            yield from _archive(raw, path, install)


def _archive(raw: Reader, path: str, install: Install) -> Faults:
    yield from not_among(raw, f"{path}.type", ("", "literal", "url", *(() if is_before(install, 26) else ("oci",))))
    if any(raw.mapping(f"{path}.checksum").values()):
        yield from not_among(raw, f"{path}.checksum.type", ("sha256",))
    literal = raw.mapping(path).get("literal")
    if literal == TOO_LARGE:
        yield Fault(f"{path}.literal is over 256 KiB, which Fission refuses", "Upload the archive, and give its URL")
    elif literal == NOT_BASE64:
        yield Fault(f"{path}.literal is not base64, which Fission refuses", f"Encode {path}.literal as base64")
    if raw.mapping(f"{path}.oci") and raw.mapping(path).get("url"):
        yield Fault(f"{path} has both oci and url, which Fission refuses", "Take one of the two out")
    if (digest := raw.value(f"{path}.oci.digest", str)) and not re.fullmatch(r"sha256:[0-9a-f]{64}", digest):
        yield Fault(f"{path}.oci.digest is not valid", "Set it to sha256: and 64 hexadecimal digits")


def function(raw: Reader, install: Install) -> Faults:
    yield from _references(raw, install, "spec.environment", "spec.package.packageref")
    yield from _settings(raw)
    yield from _strategy(raw, install)
    yield from _variables(raw, raw.text(f"{_STRATEGY}.ExecutorType") or Executor.POOLMGR)
    yield from podspecs.of_a_workload(raw, "spec.podspec", install)
    yield from not_among(raw, "spec.streaming.protocol", ("", "auto", "sse", "chunked", "websocket"))
    yield from below_zero(raw, "spec.streaming.idleTimeoutSeconds", "spec.streaming.maxDurationSeconds")
    if (name := raw.text("spec.tool.toolName")) and not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        yield Fault("spec.tool.toolName is not valid", "Use at most 64 letters, digits, hyphens and underscores in it")


def _references(raw: Reader, install: Install, *paths: str) -> Faults:
    namespace = raw.text("metadata.namespace")
    for path in paths:
        name, home = raw.value(f"{path}.name", str), raw.text(f"{path}.namespace")
        if name == "" and is_from(install, 25):
            message = f"{path}.name is empty, which Fission refuses from 1.25 unless `fission spec apply` drops it"
            yield Fault(message, f"Set {path}.name, or leave it out", refused_by=RefusedBy.KUBECTL)
        elif name:
            yield from not_a_label(f"{path}.name", name)
        if home not in ("", namespace) and is_from(install, 24):
            yield Fault(
                f"{path} names another namespace, {home}, which Fission refuses from 1.24",
                f"Put what it names in {namespace}, and set {path}.namespace to that",
                Reason.INVALID_REFERENCE,
            )


def _settings(raw: Reader) -> Faults:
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
            yield from not_a_label(f"{path}[{index}].name", each.text("name"))


def _strategy(raw: Reader, install: Install) -> Faults:
    # The old webhook takes a strategy that is wholly empty, but no part of one.
    is_given = raw.text("spec.InvokeStrategy.StrategyType") or any(raw.mapping(_STRATEGY).values())
    empty = () if is_given and is_before(install, 25) else ("",)
    yield from not_among(raw, "spec.InvokeStrategy.StrategyType", (*empty, "execution"))
    yield from not_among(raw, f"{_STRATEGY}.ExecutorType", (*empty, *Executor))
    strategy = Reader(raw.mapping(_STRATEGY))
    if strategy.text("ExecutorType") not in (Executor.NEWDEPLOY, Executor.CONTAINER):
        return
    least, most = strategy.number("MinScale"), strategy.number("MaxScale")
    if not 0 <= least <= most > 0:
        yield Fault(
            f"{_STRATEGY} has MinScale {least} and MaxScale {most}, which Fission refuses",
            "Set MaxScale to 1 or more, and MinScale to a number from 0 to MaxScale",
        )
    if not 0 <= strategy.number("TargetCPUPercent") <= 100:
        yield Fault(f"{_STRATEGY}.TargetCPUPercent is no percentage, which Fission refuses", "Set it to 100 or less")
    if strategy.text("ExecutorType") == Executor.CONTAINER and raw.value("spec.podspec", dict) is None:
        advice = "Give spec.podspec one container, with one entry under ports"
        yield Fault("spec.podspec is missing, which Fission refuses under the executor container", advice)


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
