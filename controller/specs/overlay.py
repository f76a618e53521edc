"""Turns the specs of one namespace into the objects that it would hold, and says what `--prune` would delete."""

from collections.abc import Collection, Iterator, Sequence

from controller.fission.conditions import FissionCondition
from controller.fission.install import OPT_OUT
from controller.fission.kinds import TENANT_KINDS
from controller.fission.objects import FissionTenant, HTTPTrigger
from controller.fission.versions import FunctionAlias, FunctionVersion
from controller.fission.view import TenantView
from controller.kube.kinds import KubeObject, project
from controller.kube.objects import KubeNamespace
from controller.kube.reader import Reader
from controller.specs.namespacing import NamespacedSpecs
from controller.specs.simulation import DECIDED_BY_FILES
from controller.specs.spec import FISSION_TENANT, NAMESPACE, Spec

_TYPES = {each.kind.api_kind: each for each in DECIDED_BY_FILES}


def namespace_after(name: str, present: KubeNamespace | None, specs: Sequence[Spec]) -> KubeNamespace | None:
    """An apply leaves the labels and annotations that others have set."""
    for spec in (each for each in specs if each.kind == NAMESPACE and each.name == name):
        raw = Reader(spec.manifest)
        labels = (present.labels if present else {"kubernetes.io/metadata.name": name}) | _texts(raw, "labels")
        annotations = (present.annotations if present else {}) | _texts(raw, "annotations")
        metadata = {"name": name, "labels": labels, "annotations": annotations}
        present = project(KubeNamespace, {"metadata": metadata})
    return present


def _texts(raw: Reader, part: str) -> dict[str, str]:
    return {key: value for key, value in raw.mapping(f"metadata.{part}").items() if isinstance(value, str)}


def new_tenant(present: TenantView, namespace: KubeNamespace, specs: Sequence[Spec]) -> Iterator[FissionTenant]:
    """The FissionTenant that the files have, or that their Namespace would get from nsdash or from Fission."""
    name, install = namespace.name, present.install
    is_given = any(
        each.kind == FISSION_TENANT and Reader(each.manifest).text("spec.namespace") == name for each in specs
    )
    is_changed = namespace != present.get(KubeNamespace, name)
    if install.has_tenants and (is_given or (is_changed and gets_a_tenant(present, namespace))):
        yield FissionTenant.ready_for(name)


def gets_a_tenant(view: TenantView, namespace: KubeNamespace) -> bool:
    if view.install.onboards_by_itself(view.config, namespace) or namespace.labels.get(OPT_OUT) == "true":
        return True
    return view.install.adds_at_run_time(view.name) and bool(view.config.wanted_by(view.name, namespace.labels))


def applied(placed: NamespacedSpecs, present: TenantView, refused: Collection[str]) -> Iterator[KubeObject]:
    """A refused object is included too, so that references to it are not also reported."""
    for title, spec in placed.specs.items():
        if (declared := _TYPES.get(spec.kind)) is None:
            continue
        seen = project(declared, spec.as_stored) or declared(namespace=present.name, name=spec.name)
        old = present.get(declared, seen.name)
        seen.uid, seen.created = old.uid if old else f"{present.name}/{title}", int(present.now) + 1
        if isinstance(seen, HTTPTrigger):
            seen.created = old.created if old else seen.created  # An edit keeps its place in the order.
            seen.refusal = FissionCondition(False, "Refused", "") if title in refused else None
        if isinstance(seen, FunctionAlias):  # Only Fission resolves a digest.
            seen.versions = [each for each in seen.versions if each]
        yield seen


def pruned(placed: NamespacedSpecs, present: TenantView) -> list[str]:
    """The titles of Fission's objects that the files lack. It publishes versions itself, each with a Package."""
    versions = [each.name for each in present.all(FunctionVersion) if f"Function/{each.function}" in placed.specs]
    kept = {
        *placed.specs,
        *(title for name in versions for title in (f"FunctionVersion/{name}", f"Package/{name}-pkg")),
    }
    return [each.title for kind in TENANT_KINDS for each in present.all(kind) if each.title not in kept]
