"""What goes into one round of components for one namespace, and what comes out."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from enum import Enum, auto
from typing import Any

import msgspec

from controller.config import Strategy
from controller.contract.component import Component
from controller.contract.context import LastAttempt
from controller.contract.inventory import Inventory
from controller.contract.ownership import OwnershipChanges
from controller.contract.snapshot import Snapshot
from controller.contract.writes import Write
from controller.findings import Finding
from controller.lifecycle import queue
from controller.models import ComponentStatus, Namespace, Phase, State
from controller.models.states import MANAGED


class Purpose(Enum):
    ATTACH = auto()
    DETACH = auto()
    NOTHING = auto()

    @classmethod
    def of(cls, record: Namespace) -> "Purpose":
        if record.phase in MANAGED:
            return cls.ATTACH
        removing = record.phase == Phase.REMOVING or (record.phase == Phase.TERMINATING and record.gone)
        return cls.DETACH if removing else cls.NOTHING


class Job(msgspec.Struct, frozen=True):
    record: Namespace  # As it was just after it was claimed.
    statuses: Mapping[str, ComponentStatus]
    snapshot: Snapshot
    round: queue.Round
    read_only: str = ""  # Why the round may not write, or "" if it may.
    repairs: bool = False  # Repairs are allowed despite `read_only`, as in a leaving tenant that is held.

    @property
    def purpose(self) -> Purpose:
        return Purpose.of(self.record)

    @property
    def may_remove(self) -> bool:
        return self.purpose == Purpose.DETACH and (self.record.gone or not self.read_only)

    def to_run(self, components: Mapping[str, Component], now: datetime) -> list[Component]:
        if self.purpose == Purpose.ATTACH:
            # With writes blocked, all components run, so that each can see which objects are being held back.
            return [
                component
                for name, component in components.items()
                if queue.is_due(self.statuses.get(name), now, asked=self.round.concerns(name) or bool(self.read_only))
            ]
        if not self.may_remove or self.snapshot.config.removal_strategy == Strategy.TRACK_ONLY:
            return []
        attached = {name for name in components if self.state(name) != State.REMOVED}
        return [
            component
            for name, component in components.items()
            if name in attached and attached.isdisjoint(component.detach_after) and self._may_detach(name, now)
        ]

    def state(self, name: str) -> str:
        return self.statuses[name].state if name in self.statuses else State.PENDING

    def failures(self, name: str) -> int:
        return self.statuses[name].attempts if name in self.statuses else 0

    def last_attempt(self, name: str) -> LastAttempt:
        status, resync = self.statuses.get(name), self.record.resync_generation
        if status is None:
            return LastAttempt(resync=resync)
        attached = status.state == State.READY and not self.record.is_only_observed
        return LastAttempt(attached, status.proof, status.inventory, resync)

    def _may_detach(self, name: str, now: datetime) -> bool:
        """A component that only waited for others to detach runs at once. One that failed waits for its retry."""
        status = self.statuses.get(name)
        has_no_due_time = status is not None and status.due_at is None
        return queue.is_due(status, now, asked=self.round.dirty or has_no_due_time)


class AttemptResult(msgspec.Struct, frozen=True):
    """The result of running one component once in one namespace."""

    state: str
    reason: str = ""
    message: str = ""
    findings: Sequence[Finding] = ()
    details: dict[str, Any] | None = None
    proof: str = ""
    retry: bool = False
    recheck_in: float | None = None
    unchecked: list[dict[str, str]] | None = None
    ignored: Sequence[Finding] = ()
    broken: int = 0
    idle: bool = False
    judged: bool = True  # False if the component raised, so that its earlier findings may well still be true.
    api_unavailable: bool = False  # The API server was at fault, so the component keeps its last status.

    # What the attempt did to the cluster, however it ended.
    made: Sequence[Write] = ()
    inventory: Inventory | None = None
    ownership: OwnershipChanges | None = None
    unwatched_kinds: Collection[tuple[str, str]] = ()


class RoundResult(msgspec.Struct, frozen=True):
    """The results of a round's components, by component name.

    A round's first result ends its claim on the namespace, and names the components that are still `running`. Each of
    those follows in a result of its own, marked `late`.
    """

    job: Job
    outcomes: Mapping[str, AttemptResult]
    running: Sequence[str] = ()
    late: bool = False
