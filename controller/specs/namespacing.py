"""Puts specs in one namespace, as `fission spec apply` would."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace

from controller.basics.text import short_list, storable
from controller.findings import Finding, Fix, Reason, Severity, Unchecked
from controller.kube.paths import Manifest
from controller.kube.reader import Reader
from controller.specs.spec import (
    CLUSTER_KINDS,
    DEPLOYMENT_CONFIG,
    KNOWN_KINDS,
    NAMED_BY_FUNCTIONS,
    UPLOAD,
    LocatedFinding,
    Spec,
)

_ARCHIVE = "archive://"
_FORCE = "`fission spec apply --force-namespace`"


@dataclass
class NamespacedSpecs:
    is_a_spec_folder: bool
    specs: dict[str, Spec] = field(default_factory=dict)  # By title.
    findings: list[LocatedFinding] = field(default_factory=list)
    unchecked: list[Unchecked] = field(default_factory=list)

    def fault(self, severity: Severity, reason: Reason, spec: Spec, message: str, advice: str) -> None:
        finding = Finding(severity, reason, storable(spec.title, 400), storable(message), Fix(advice))
        self.findings.append(LocatedFinding(finding, spec))


def put_in_namespace(specs: Sequence[Spec], namespace: str) -> NamespacedSpecs:
    """The specs that would end up in this namespace, with findings for those that are repeated or go elsewhere."""
    objects = [spec for spec in specs if spec.kind in (*CLUSTER_KINDS, *NAMED_BY_FUNCTIONS)]
    is_a_spec_folder = any(spec.kind in (DEPLOYMENT_CONFIG, UPLOAD) for spec in specs)
    namespaced = NamespacedSpecs(is_a_spec_folder)
    if unknown := [f"{spec.title[:400]} at {spec.file}:{spec.line}" for spec in specs if spec.kind not in KNOWN_KINDS]:
        message = storable(f"nsdash does not know the kind of {short_list(unknown)}.")
        fix = Fix("To see whether your Fission takes it, use `kubectl apply --dry-run=server`.")
        namespaced.unchecked.append(Unchecked("Unknown kinds", message, fix))
    homes = {spec.namespace for spec in objects if spec.kind in CLUSTER_KINDS}
    # Fission's command line writes `default` into every spec, and people move them all with --force-namespace.
    are_moved = len(homes - {""}) == 1 and namespace not in homes
    if are_moved and len(homes) == 1:
        message = f"The files name the namespace {storable(min(homes), 63)}, and are judged as if moved to {namespace}."
        namespaced.unchecked.append(Unchecked("Namespace", message, Fix(f"Apply them with {_FORCE}.")))
    for spec in objects:
        goes_elsewhere = spec.namespace not in ("", namespace)
        if goes_elsewhere and spec.kind not in CLUSTER_KINDS and not (are_moved and spec.namespace in homes):
            continue
        if goes_elsewhere and len(homes) > 1:
            fate = f"It is judged as if moved here by {_FORCE}" if are_moved else f"So this {spec.kind} is not checked"
            message = f"metadata.namespace is {spec.namespace}, unlike that of other objects in the files. {fate}."
            # It is an error if no object at all is left to check.
            severity: Severity = "warning" if are_moved or homes & {"", namespace} else "error"
            namespaced.fault(
                severity, Reason.INVALID_REFERENCE, spec, message, f"Set metadata.namespace to {namespace}."
            )
            if not are_moved:
                continue
        if not (is_a_spec_folder or spec.is_generated or spec.namespace):
            _check_blank_references(namespaced, spec)
        spec = replace(spec, manifest=_moved_to(namespace, spec, is_a_spec_folder=is_a_spec_folder))
        earlier = namespaced.specs.setdefault(spec.title, spec)
        # Fission's command line refuses any repeat. With kubectl, the last one wins.
        if earlier is not spec and spec.name and (is_a_spec_folder or earlier.manifest != spec.manifest):
            message = f"{spec.title} is also defined at {earlier.file}:{earlier.line}."
            namespaced.fault("error", Reason.INVALID_OBJECT, spec, message, "Remove or rename one of the two.")
    _check_uploads(namespaced, {spec.name for spec in specs if spec.kind == UPLOAD} if is_a_spec_folder else None)
    return namespaced


def _moved_to(namespace: str, spec: Spec, *, is_a_spec_folder: bool) -> Manifest:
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
    annotations = Reader(manifest).value("metadata.annotations", dict) or {}
    return manifest | {"metadata": {"name": name or spec.name, "namespace": namespace, "annotations": annotations}}


def _references(raw: Reader) -> Iterator[Manifest]:
    yield from filter(None, (raw.mapping("spec.environment"), raw.mapping("spec.package.packageref")))
    yield from (each.raw for each in (*raw.each("spec.configmaps"), *raw.each("spec.secrets")))


def _check_blank_references(namespaced: NamespacedSpecs, spec: Spec) -> None:
    """A reference with no namespace is only a warning: `fission spec apply` fills it in, though kubectl does not."""
    if any(each.get("name") and not each.get("namespace") for each in _references(Reader(spec.manifest))):
        message = (
            f"A reference in the spec of this {spec.kind} has no namespace. "
            "`fission spec apply` fills that in, but kubectl does not, and the reference then fails."
        )
        namespaced.fault("warning", Reason.INVALID_REFERENCE, spec, message, "Add `namespace` to each reference.")


def _check_uploads(namespaced: NamespacedSpecs, uploads: set[str] | None) -> None:
    """`uploads` is None if the files are not a whole spec folder."""
    unseen = Unchecked("Archive", f"No {UPLOAD} is among the files, so archive:// addresses are not checked.")
    for spec in namespaced.specs.values():
        for archive in ("source", "deployment") if spec.kind == "Package" else ():
            url = Reader(spec.manifest).text(f"spec.{archive}.url")
            if url.startswith(_ARCHIVE) and uploads is None:
                namespaced.unchecked += [] if unseen in namespaced.unchecked else [unseen]
            elif url.startswith(_ARCHIVE) and url.removeprefix(_ARCHIVE) not in (uploads or ()):
                message = f"spec.{archive}.url is {url[:200]}, but no {UPLOAD} has that name."
                namespaced.fault(
                    "error", Reason.ARCHIVE_MISSING, spec, message, f"Add the {UPLOAD}, or correct the URL."
                )
