"""Puts specs in their namespaces, as `fission spec apply` would."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace

from controller.basics.text import short_list, storable
from controller.findings import Finding, Fix, Reason, Severity, Unchecked
from controller.fission.install import Install
from controller.kube.paths import Manifest
from controller.kube.reader import Reader
from controller.specs.admission.fields import as_fission_sends
from controller.specs.spec import (
    CLUSTER_KINDS,
    DEPLOYMENT_CONFIG,
    KNOWN_KINDS,
    NAMESPACED_KINDS,
    UPLOAD,
    LocatedFinding,
    Spec,
)

_ARCHIVE = "archive://"
_FORCE = "`fission spec apply --force-namespace`"


@dataclass
class NamespacedSpecs:
    namespace: str
    is_a_spec_folder: bool
    specs: dict[str, Spec] = field(default_factory=dict)  # By title.
    name_no_namespace: set[str] = field(default_factory=set)  # The titles of those that did not in their files.
    findings: list[LocatedFinding] = field(default_factory=list)
    unchecked: list[Unchecked] = field(default_factory=list)

    def fault(self, severity: Severity, reason: Reason, spec: Spec, message: str, advice: str) -> None:
        finding = Finding(severity, reason, storable(spec.title, 400), storable(message), Fix(advice))
        self.findings.append(LocatedFinding(finding, spec, self.namespace))


def put_in_namespaces(specs: Sequence[Spec], namespace: str, install: Install) -> list[NamespacedSpecs]:
    """All in the given namespace or, with none, each in its own."""
    if namespace:
        return [_put_in_namespace(specs, namespace, install)]
    objects = [spec for spec in specs if spec.kind in NAMESPACED_KINDS]
    named = {spec.namespace for spec in objects if spec.kind in CLUSTER_KINDS} - {""}
    otherwise = min(named) if len(named) == 1 else "default"
    own = defaultdict(list)
    for spec in objects:
        own[spec.namespace or otherwise].append(spec)
    # A namespace that has only other projects' ConfigMaps is none of our business.
    with_fission = [name for name in sorted(own) if any(spec.kind in CLUSTER_KINDS for spec in own[name])]
    of_the_folder = [spec for spec in specs if spec.kind in (DEPLOYMENT_CONFIG, UPLOAD)]
    placed = [_put_in_namespace([*own[name], *of_the_folder], name, install) for name in with_fission]
    for each in placed:
        if each.name_no_namespace and not each.is_a_spec_folder:
            message = f"Some objects name no namespace, and are judged as if in {each.namespace}."
            each.unchecked.append(Unchecked("Namespace", message, Fix("Set their metadata.namespace, or give -n.")))
    return placed


def of_unknown_kinds(specs: Sequence[Spec]) -> Iterator[Unchecked]:
    if unknown := [f"{spec.title[:400]} at {spec.file}:{spec.line}" for spec in specs if spec.kind not in KNOWN_KINDS]:
        message = storable(f"nsdash does not know the kind of {short_list(unknown)}.")
        fix = Fix("To see whether your Fission takes it, use `kubectl apply --dry-run=server`.")
        yield Unchecked("Unknown kinds", message, fix)


def _put_in_namespace(specs: Sequence[Spec], namespace: str, install: Install) -> NamespacedSpecs:
    """The specs that would end up in this namespace, with findings for those that are repeated or go elsewhere."""
    objects = [spec for spec in specs if spec.kind in NAMESPACED_KINDS]
    is_a_spec_folder = any(spec.kind in (DEPLOYMENT_CONFIG, UPLOAD) for spec in specs)
    if is_a_spec_folder:
        objects = [_as_fission_sends(spec, install) for spec in objects]
    namespaced = NamespacedSpecs(namespace, is_a_spec_folder)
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
        _check_quotes(namespaced, spec)
        if not spec.namespace and spec.kind in CLUSTER_KINDS:
            namespaced.name_no_namespace.add(spec.title)
        spec = _moved_to(namespace, spec, is_a_spec_folder=is_a_spec_folder)
        earlier = namespaced.specs.setdefault(spec.title, spec)
        # Fission's command line refuses any repeat. With kubectl, the last one wins.
        if earlier is not spec and spec.name and (is_a_spec_folder or earlier.manifest != spec.manifest):
            message = f"{spec.title} is also defined at {earlier.file}:{earlier.line}."
            namespaced.fault("error", Reason.INVALID_OBJECT, spec, message, "Remove or rename one of the two.")
    _check_uploads(namespaced, {spec.name for spec in specs if spec.kind == UPLOAD} if is_a_spec_folder else None)
    return namespaced


def _as_fission_sends(spec: Spec, install: Install) -> Spec:
    document = spec.document and as_fission_sends(spec.document, install)
    return replace(spec, manifest=as_fission_sends(spec.manifest, install), document=document)


def _moved_to(namespace: str, spec: Spec, *, is_a_spec_folder: bool) -> Spec:
    def moved(original: Manifest, *, with_references: bool) -> Manifest:
        manifest = deepcopy(original)
        for reference in _references(Reader(manifest)) if with_references else ():
            given = reference.get("namespace") or ""
            if spec.namespace != namespace and (is_a_spec_folder or given in ("", spec.namespace)):
                reference["namespace"] = namespace
        if spec.kind == "KubernetesWatchTrigger" and Reader(manifest).text("spec.namespace") == spec.namespace != "":
            manifest["spec"]["namespace"] = namespace
        raw = Reader(manifest)
        own = {"name": raw.text("metadata.name") or spec.name, "namespace": namespace}
        return manifest | {"metadata": raw.mapping("metadata") | own}

    # A dry run must get what kubectl would send, and that fills in no reference.
    document = spec.document and moved(spec.document, with_references=is_a_spec_folder or bool(spec.namespace))
    return replace(spec, manifest=moved(spec.manifest, with_references=True), document=document)


def _references(raw: Reader) -> Iterator[Manifest]:
    yield from filter(None, (raw.mapping("spec.environment"), raw.mapping("spec.package.packageref")))
    yield from (each.raw for each in (*raw.each("spec.configmaps"), *raw.each("spec.secrets")))


def _check_quotes(namespaced: NamespacedSpecs, spec: Spec) -> None:
    for name in ("name", "namespace"):
        if not isinstance(Reader(spec.manifest).mapping("metadata").get(name), str | None):
            message = f"YAML does not read metadata.{name} as text, so Kubernetes refuses it."
            namespaced.fault("error", Reason.INVALID_OBJECT, spec, message, f"Put metadata.{name} in quotes.")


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
