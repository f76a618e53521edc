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
        fix="Get the controller that owns each finalizer running; "
        "for fission.io/function-cleanup, Fission must serve the namespace.",
        first=True,
    )
    return [finding]
