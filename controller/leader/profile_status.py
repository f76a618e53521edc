"""Keeps each TenantProfile's status in line with its tenants.

The leader counts again only when the cluster's row says that the counts are outdated. A worker sets that when it has
applied profiles, and the leader when a profile or its status has changed. So a status that someone else overwrote is
put right too. Counting takes at most a twentieth of the leader's time.
"""

import asyncio
import logging
import time
from concurrent.futures import Future
from datetime import datetime
from typing import TYPE_CHECKING, Any

from controller.basics.digests import digest
from controller.basics.text import short_list, storable
from controller.components.profiles import ProfileState
from controller.config import Config
from controller.contract import workspace
from controller.database import signals
from controller.database.db import Transaction
from controller.kube.errors import ApiError
from controller.kube.paths import object_path
from controller.lifecycle.profile_counts import ProfileCounts, count_profiles
from controller.models import Cluster, Namespace
from controller.profiles.kinds import COLLECTION, TenantProfile

if TYPE_CHECKING:
    from controller.kube.client import KubeClient

log = logging.getLogger(__name__)

SHORTEST_PAUSE, PAUSE_FACTOR = 1, 20

Status = dict[str, Any]


class ProfileStatuses:
    def __init__(
        self, config: Config, client: "KubeClient", loop: asyncio.AbstractEventLoop, transaction: Transaction
    ) -> None:
        self._config, self._client, self._loop, self._transaction = config, client, loop, transaction
        self._writing: Future[None] | None = None
        self._not_before = 0.0
        self._retry_at: float | None = None  # Set while a status could not be written.

    def step(self, now: datetime) -> None:
        started = time.monotonic()
        if started < self._not_before or (self._writing and not self._writing.done()):
            return
        cluster = Cluster.load()
        if not (cluster.profile_counts_outdated or (self._retry_at and started >= self._retry_at)):
            return
        with self._transaction():  # Before counting, so that a result which the count misses sets the flag again.
            Cluster.objects.update(profile_counts_outdated=False)
            signals.notify_browsers()
        counted = [
            (each.profile, status_of(each, now)) for each in count_profiles(Namespace.objects.all()) if each.profile
        ]
        self._not_before = started + max(SHORTEST_PAUSE, PAUSE_FACTOR * (time.monotonic() - started))
        if cluster.may_write(now):
            changed = [(profile, status) for profile, status in counted if digest(status) != profile.status_hash]
            self._writing = asyncio.run_coroutine_threadsafe(self._write(changed), self._loop)
        else:
            self._retry_at = started + self._config.reconcile_interval

    def stop(self) -> None:
        if self._writing:
            self._writing.cancel()

    async def _write(self, changed: list[tuple[TenantProfile, Status]]) -> None:
        was_failing, self._retry_at = self._retry_at is not None, None
        for profile, status in changed:
            path = object_path(COLLECTION, profile.name)
            try:
                await workspace.patch_status(self._client, path, profile.resource_version, status)
            except ApiError as error:
                if error.status in (404, 409):  # The watch is about to deliver that change.
                    continue
                if not was_failing:
                    log.warning("Cannot write the status of %s, and will keep trying: %s", profile.title, error)
                was_failing = True
                self._retry_at = time.monotonic() + self._config.reconcile_interval


def status_of(counts: ProfileCounts, now: datetime) -> Status:
    assert counts.profile
    generation = counts.profile.generation
    failed = counts.tenants[ProfileState.FAILED]
    waiting = counts.tenants[ProfileState.WAITING]
    if problems := counts.profile.problems:
        reason, message = "Invalid", f"{short_list(problems)}."
    elif failed:
        reason, message = "TenantsFailed", f"The profile fails in {short_list(failed)}. `nsdash status NAME` says why."
    elif waiting:
        reason, message = "Applying", "Some tenants are paused, or have yet to be updated."
    else:
        reason, message = "InOrder", "Every tenant that the profile selects has its objects."
    ready = {"type": "Ready", "status": str(reason == "InOrder"), "reason": reason, "message": storable(message)}
    was_ready, since = counts.profile.ready
    ready["lastTransitionTime"] = since if since and was_ready == ready["status"] else f"{now:%Y-%m-%dT%H:%M:%SZ}"
    return {
        "observedGeneration": generation,
        "matched": len(counts.matched),
        "inOrder": len(counts.tenants[ProfileState.IN_ORDER]),
        "failed": len(failed),
        "waiting": len(waiting),
        "held": len(counts.held),
        "conditions": [ready | {"observedGeneration": generation}],
    }
