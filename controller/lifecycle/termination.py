"""What keeps Kubernetes from finishing the deletion of a namespace."""

from datetime import UTC, datetime

from controller.kube.projection import Projection
from controller.models import Finding, Health, Namespace
from controller.text import storable


def blockers(seen: Projection) -> list[str]:
    return [*seen["blockers"], *(f"The namespace has the finalizer {name}" for name in seen.get("finalizers", ()))]


def judge(record: Namespace, seen: Projection | None) -> list[Finding]:
    """Sets the record's health, and returns its findings."""
    record.health = Health.UNKNOWN
    if record.gone or not seen or not (causes := blockers(seen)):
        return []
    record.health = Health.WARNING
    since = datetime.fromtimestamp(seen["deleting"], UTC)
    finding = Finding(
        namespace_id=record.uid,
        component="lifecycle",
        severity="warning",
        reason="TerminationBlocked",
        object=f"Namespace/{record.name}",
        message=storable(f"Deletion has waited since {since:%Y-%m-%d %H:%M:%S} UTC. {'. '.join(causes)}."),
        fix=_fix(record.name, causes),
        first=True,
    )
    return [finding]


def _fix(name: str, causes: list[str]) -> str:
    advice = "Get the controller that owns each finalizer running."
    if not any("fission.io/function-cleanup" in cause for cause in causes):
        return advice
    patch = """'{"metadata":{"finalizers":null}}'"""
    return (
        f"{advice} Fission's executor may have lost its rights here, since they are deleted with the namespace. "
        "If this lasts, free the Functions yourself: "
        f"kubectl get functions -n {name} -o name | xargs -n1 kubectl patch -n {name} --type merge -p {patch}"
    )
