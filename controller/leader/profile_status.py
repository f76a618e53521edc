"""Writes each TenantProfile's status, when its counts have changed.

The leader is not told when a worker has answered, so it counts again: often while anything is unsettled,
and otherwise once per reconcile interval. Counting takes at most a twentieth of its time.
"""

import asyncio
import logging
import time
from collections.abc import Iterable
from concurrent.futures import Future
from datetime import datetime
from typing import TYPE_CHECKING, Any

from controller.basics.text import some, storable
from controller.components.profiles import Standing
from controller.config import Config
from controller.database import signals
from controller.fission.workloads import OFTEN_CHANGED
from controller.kube.errors import ApiError
from controller.kube.paths import object_path
from controller.kube.reflector import Event
from controller.leader.cache import NO_WORK
from controller.lifecycle.tallies import Tally, tallies
from controller.models import Cluster, Namespace
from controller.profiles.kinds import COLLECTION

if TYPE_CHECKING:
    from controller.kube.client import KubeClient

log = logging.getLogger(__name__)

SOONEST, REST = 1, 20
HEAD_START = 0.5  # For the rounds of a first change. A count would slow them, and be out of date at once.
LINGER = 3  # After a change, rounds may still be under way for this long.

Status = dict[str, Any]


class ProfileStatuses:
    def __init__(self, config: Config, client: "KubeClient", loop: asyncio.AbstractEventLoop) -> None:
        self._config, self._client, self._loop = config, client, loop
        self._written: dict[str, Status] = {}  # By the profile's UID, less the time of its condition.
        self._counted: dict[str, tuple[str, Status]] = {}
        self._writing: Future[None] | None = None
        self._not_before = self._next = self._busy_until = self._doubted_at = 0.0
        self._failing = False

    def note_events(self, events: Iterable[Event]) -> None:
        """Workloads change all the time, and no count depends on them."""
        if any(event.kind not in OFTEN_CHANGED and event.kind not in NO_WORK for event in events):
            self.note_activity()

    def note_activity(self) -> None:
        now = time.monotonic()
        if now >= self._busy_until:
            self._not_before = max(self._not_before, now + HEAD_START)
        self._busy_until = now + LINGER

    def step(self, now: datetime) -> None:
        started = time.monotonic()
        is_due = started >= self._next or (self._not_before <= started < self._busy_until)
        if not is_due or (self._writing and not self._writing.done()):
            return
        found = [each for each in tallies(Namespace.objects.all()) if each.profile]
        self._not_before = started + max(SOONEST, REST * (time.monotonic() - started))
        # One more count follows the last busy one, so that no answer comes too late to be seen.
        self._next = self._not_before if started < self._busy_until else started + self._config.reconcile_interval
        statuses = {each.profile.uid: (each.name, status_of(each)) for each in found if each.profile}
        if statuses != self._counted:
            self._counted = statuses
            signals.tell_browsers()
        if started >= self._doubted_at:  # No watch shows a status, and a leader that was frozen may write an old one.
            self._written, self._doubted_at = {}, started + self._config.reconcile_interval
        changed = {uid: named for uid, named in statuses.items() if self._written.get(uid) != named[1]}
        if changed and Cluster.load().may_write(now):
            self._writing = asyncio.run_coroutine_threadsafe(self._write(changed, now), self._loop)

    def stop(self) -> None:
        if self._writing:
            self._writing.cancel()

    async def _write(self, changed: dict[str, tuple[str, Status]], now: datetime) -> None:
        for uid, (name, status) in changed.items():
            self._written.pop(uid, None)  # A write whose answer is lost may have been made all the same.
            try:
                await self._write_one(uid, name, status, now)
                self._written[uid], self._failing = status, False
            except ApiError as error:
                if error.status not in (404, 409) and not self._failing:
                    log.warning("Cannot write the status of TenantProfile %s, and will keep trying: %s", name, error)
                    self._failing = True

    async def _write_one(self, uid: str, name: str, status: Status, now: datetime) -> None:
        """It is read first, so that a new leader rewrites nothing."""
        path = object_path(COLLECTION, name)
        live = await self._client.request("GET", path)
        before, [ready] = live.get("status") or {}, status["conditions"]
        was: Status = next(iter(before.get("conditions") or ()), {})
        since = was.get("lastTransitionTime") if was.get("status") == ready["status"] else None
        status = status | {"conditions": [ready | {"lastTransitionTime": since or f"{now:%Y-%m-%dT%H:%M:%SZ}"}]}
        if status != before and live["metadata"]["uid"] == uid:
            await self._client.request("PATCH", f"{path}/status", {"status": status})


def status_of(tally: Tally) -> Status:
    assert tally.profile
    generation, failed, waiting = (
        tally.profile.generation,
        tally.tenants[Standing.FAILED],
        tally.tenants[Standing.WAITING],
    )
    if problems := tally.profile.problems:
        reason, message = "Invalid", f"{some(problems)}."
    elif failed:
        reason, message = "TenantsFailed", f"It fails in {some(failed)}. `nsdash status NAME` says why."
    elif waiting:
        reason, message = "Applying", "Some tenants are paused, or have yet to be updated."
    else:
        reason, message = "InOrder", "Every tenant that it selects has its objects."
    ready = {"type": "Ready", "status": str(reason == "InOrder"), "reason": reason, "message": storable(message)}
    return {
        "observedGeneration": generation,
        "matched": len(tally.matched),
        "inOrder": len(tally.tenants[Standing.IN_ORDER]),
        "failed": len(failed),
        "waiting": len(waiting),
        "held": len(tally.held),
        "conditions": [ready | {"observedGeneration": generation}],
    }
