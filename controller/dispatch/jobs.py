"""What goes into one round of components for one namespace, and what comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from typing import Any

from controller.components import Component, Finding, Snapshot
from controller.components.changes import Change
from controller.config import TRACK_ONLY
from controller.models import ComponentStatus, Namespace, Phase, State
from controller.models.states import MANAGED


class Mode(Enum):
    ATTACH = auto()
    DETACH = auto()
    NOTHING = auto()

    @classmethod
    def of(cls, record: Namespace) -> "Mode":
        if record.phase in MANAGED:
            return cls.ATTACH
        removing = record.phase == Phase.REMOVING or (record.phase == Phase.TERMINATING and record.gone)
        return cls.DETACH if removing else cls.NOTHING


@dataclass(frozen=True)
class Job:
    record: Namespace  # As it was when claimed.
    statuses: Mapping[str, ComponentStatus]
    snapshot: Snapshot
    token: str
    read_only: str  # Why nothing may be written, or "".

    @property
    def mode(self) -> Mode:
        return Mode.of(self.record)

    @property
    def may_remove(self) -> bool:
        return self.mode == Mode.DETACH and (self.record.gone or not self.read_only)

    def to_run(self, components: Mapping[str, Component], now: datetime) -> list[Component]:
        if self.mode == Mode.ATTACH:
            return [component for name, component in components.items() if self._is_due(name, now)]
        if not self.may_remove or self.snapshot.config.removal_strategy == TRACK_ONLY:
            return []
        left = {name for name in components if self.state(name) != State.REMOVED}
        return [
            component
            for name, component in components.items()
            if name in left and not left.intersection(component.detach_after) and self._is_due(name, now)
        ]

    def state(self, name: str) -> str:
        return self.statuses[name].state if name in self.statuses else State.PENDING

    def _is_due(self, name: str, now: datetime) -> bool:
        status = self.statuses.get(name)
        # A running component's due time is when its claim expires.
        if status is None or (status.due_at is not None and status.due_at <= now):
            return True
        # With writes blocked all run together, so that each can see which objects are being held back.
        everything = self.record.dirty or (self.mode == Mode.ATTACH and bool(self.read_only))
        return not status.claim and (everything or (self.mode == Mode.DETACH and status.due_at is None))


@dataclass(frozen=True)
class Outcome:
    state: str
    reason: str = ""
    message: str = ""
    findings: Sequence[Finding] = ()
    details: dict[str, Any] | None = None
    proof: str = ""
    retry: bool = False
    recheck_in: float | None = None
    made: Sequence[Change] = ()
    learnt_nothing: bool = False  # It was not the component's answer: what that last said stands.


@dataclass(frozen=True)
class Answer:
    """A round's first answer ends its claim on the namespace. Slow components answer `late`."""

    job: Job
    outcomes: Mapping[str, Outcome]
    running: Sequence[str] = field(default=())
    late: bool = False
