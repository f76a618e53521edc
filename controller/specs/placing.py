"""Puts specs in one namespace, as `fission spec apply` would."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace

from controller.basics.text import storable
from controller.findings import Finding, Fix, Reason, Severity, Unchecked
from controller.kube.paths import Manifest
from controller.kube.reader import Reader
from controller.specs.spec import DEPLOYMENT_CONFIG, UPLOAD, Located, Spec

_ARCHIVE = "archive://"
_FORCE = "`fission spec apply --force-namespace`"


@dataclass
class Placed:
    specs: dict[str, Spec] = field(default_factory=dict)  # By title.
    findings: list[Located] = field(default_factory=list)
    unchecked: list[Unchecked] = field(default_factory=list)

    def fault(self, severity: Severity, reason: Reason, spec: Spec, message: str, advice: str) -> None:
        finding = Finding(severity, reason, storable(spec.title, 400), storable(message), Fix(advice))
        self.findings.append(Located(finding, spec))


def place(specs: Sequence[Spec], namespace: str) -> Placed:
    placed = Placed()
    objects = [spec for spec in specs if spec.kind not in (DEPLOYMENT_CONFIG, UPLOAD)]
    is_a_spec_folder = len(objects) < len(specs)
    homes = {spec.namespace for spec in objects}
    # Fission's command line writes `default` into every spec, and people move them all with --force-namespace.
    are_moved = len(homes - {""}) == 1 and namespace not in homes
    if are_moved and len(homes) == 1:
        message = f"The files name the namespace {storable(min(homes), 63)}, and are judged as if moved to {namespace}."
        placed.unchecked.append(Unchecked("Namespace", message, Fix(f"{_FORCE} does that.")))
    for spec in objects:
        if spec.namespace not in ("", namespace) and len(homes) > 1:
            fate = f"It is judged as if moved here by {_FORCE}" if are_moved else "So it is not checked"
            message = f"Unlike others, it goes to the namespace {spec.namespace}. {fate}."
            placed.fault("warning", Reason.INVALID_REFERENCE, spec, message, "Correct metadata.namespace.")
            if not are_moved:
                continue
        spec = replace(spec, manifest=_in(namespace, spec, is_a_spec_folder=is_a_spec_folder))
        earlier = placed.specs.setdefault(spec.title, spec)
        # Fission's command line refuses any repeat. With kubectl, the last one wins.
        if earlier is not spec and spec.name and (is_a_spec_folder or earlier.manifest != spec.manifest):
            message = f"It is also defined at {earlier.file}:{earlier.line}."
            placed.fault("error", Reason.INVALID_OBJECT, spec, message, "Remove one, or rename it.")
    if is_a_spec_folder:
        _check_uploads(placed, {spec.name for spec in specs if spec.kind == UPLOAD})
    return placed


def _in(namespace: str, spec: Spec, *, is_a_spec_folder: bool) -> Manifest:
    manifest = deepcopy(spec.manifest)
    for reference in _references(Reader(manifest)):
        given = reference.get("namespace") or ""
        if spec.namespace != namespace and (is_a_spec_folder or given in ("", spec.namespace)):
            reference["namespace"] = namespace
        if is_a_spec_folder and reference.get("name") == "":  # Go leaves an empty one out.
            del reference["name"]
    if spec.kind == "KubernetesWatchTrigger" and Reader(manifest).text("spec.namespace") == spec.namespace != "":
        manifest["spec"]["namespace"] = namespace
    name = Reader(manifest).text("metadata.name")
    return manifest | {"metadata": {"name": name or spec.name, "namespace": namespace}}


def _references(raw: Reader) -> Iterator[Manifest]:
    yield from filter(None, (raw.mapping("spec.environment"), raw.mapping("spec.package.packageref")))
    yield from (each.raw for each in (*raw.each("spec.configmaps"), *raw.each("spec.secrets")))


def _check_uploads(placed: Placed, uploads: set[str]) -> None:
    for spec in placed.specs.values():
        for archive in ("source", "deployment") if spec.kind == "Package" else ():
            url = Reader(spec.manifest).text(f"spec.{archive}.url")
            if url.startswith(_ARCHIVE) and url.removeprefix(_ARCHIVE) not in uploads:
                message = f"Its {archive} is {url[:200]}, but no {UPLOAD} has that name."
                placed.fault("error", Reason.ARCHIVE_MISSING, spec, message, f"Add the {UPLOAD}, or correct the URL.")
