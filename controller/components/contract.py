"""What a component is, and what it may answer."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from controller.components.snapshot import Snapshot
from controller.kube.paths import Manifest

if TYPE_CHECKING:
    from controller.components.context import Context

Severity = Literal["warning", "error"]


@dataclass(frozen=True)
class Finding:
    """Something wrong in the tenant. It changes the tenant's health, never its phase."""

    severity: Severity
    reason: str
    object: str
    message: str
    fix: str
    # A message that names another tenant says which, and how to put it without the name.
    other: str = ""
    redacted: str = ""


@dataclass(frozen=True)
class Result:
    """The component is attached."""

    findings: Sequence[Finding] = ()
    message: str = ""
    details: dict[str, Any] | None = None
    recheck_in: float | None = None  # Seconds, for a verdict that time alone can change.


class Failure(Exception):
    """The component could not do its job. It is retried with backoff."""

    def __init__(self, reason: str, message: str, *, fix: str = "", object: str = "") -> None:
        super().__init__(message)
        self.reason, self.fix, self.object = reason, fix, object


class Waiting(Failure):
    """Not finished, and nothing is wrong yet. It is retried, but the component does not fail."""


class Component(ABC):
    """Both methods may run any number of times. Plain ones run in a thread, and may block."""

    name: str
    detach_after: tuple[str, ...] = ()

    @abstractmethod
    def attach(self, context: "Context") -> Result | Awaitable[Result | None] | None:
        """Bring the namespace into order, and judge it."""

    @abstractmethod
    def detach(self, context: "Context") -> Awaitable[None] | None:
        """Undo `attach`, even if it never ran."""

    def objects(self, snapshot: Snapshot) -> list[Manifest]:
        """The objects that it wants now. `plan` shows these."""
        return []

    def leftovers(self, snapshot: Snapshot) -> list[Manifest]:
        """The objects to delete on removal. ClusterRoles are shared by all tenants, and stay."""
        return [manifest for manifest in self.objects(snapshot) if manifest["kind"] != "ClusterRole"]
