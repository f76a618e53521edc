"""Compares the archives that Packages refer to with those that storagesvc holds. It deletes none."""

import asyncio
import threading
import time
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import Future
from datetime import datetime, timedelta

from controller.database.db import chunks, upsert
from controller.fission.archives import archive_id, key_of
from controller.fission.objects import Package
from controller.kube.reflector import WatchEvent
from controller.leader import storagesvc
from controller.leader.controllers import Controllers
from controller.models import Archive, Cluster, Priority
from controller.models.cache import ArchiveState

FIRST_HOUR = timedelta(hours=1)


class _References:
    """Maps archive ids to the Packages that refer to them, each as namespace/name."""

    def __init__(self) -> None:
        self.certain: defaultdict[str, set[str]] = defaultdict(set)
        self.all_understood = True
        self._possible: defaultdict[str, set[str]] = defaultdict(set)

    def add(self, package: Package) -> None:
        name = f"{package.namespace}/{package.name}"
        if package.invalid:
            self.all_understood = False
        for url in package.urls:
            if certain := archive_id(url):
                self.certain[certain].add(name)
        for key in package.archive_keys:
            self._possible[key].add(name)

    def to(self, archive: str) -> list[str]:
        return sorted(self.certain.get(archive, set()) | self._possible.get(key_of(archive), set()))


class Archives:
    def __init__(self, controllers: Controllers, loop: asyncio.AbstractEventLoop, wake: threading.Event) -> None:
        self._controllers, self._config, self._loop, self._wake = controllers, controllers.config, loop, wake
        self._listing: Future[set[str]] | None = None
        self._expected: set[str] = set()
        self._packages_changed = True
        self._not_before = self._not_after = 0.0

    def note_events(self, events: Iterable[WatchEvent]) -> None:
        self._packages_changed |= any(event.kind == Package.kind.name for event in events)

    def step(self, now: datetime, *, packages_complete: bool) -> None:
        started, url = time.monotonic(), self._config.storagesvc_url
        if self._listing:
            if not self._listing.done():
                return
            listing, self._listing = self._listing, None
            try:
                self.compare(listing.result(), now, packages_complete=packages_complete)
            except storagesvc.StorageError as error:
                self.compare(None, now, problem=str(error))
        elif started < self._not_before:
            return
        elif self._packages_changed or (url and started > self._not_after):
            self._packages_changed = False
            self._not_after = started + self._config.reconcile_interval
            if not url:
                self.compare(None, now)
            else:
                self.expect_present_references()
                self._listing = asyncio.run_coroutine_threadsafe(
                    storagesvc.stored_ids(url, self._config.storagesvc_key), self._loop
                )
                self._listing.add_done_callback(lambda _: self._wake.set())
        # On a large fleet this reads many Packages, so it gets a twentieth of the time at most.
        self._not_before = max(self._not_before, started + 20 * (time.monotonic() - started))

    def expect_present_references(self) -> None:
        """Note the current references before a listing starts. A newer reference must not be reported as missing."""
        self._expected = set(self._references().certain)

    def compare(
        self, stored: set[str] | None, now: datetime, *, packages_complete: bool = False, problem: str = ""
    ) -> None:
        """Store each archive's state. `stored` is storagesvc's list, or None if it was not asked or failed."""
        references = self._references()
        rows = {row.id: row for row in Archive.objects.all()}
        ids = set(references.certain)
        if stored is not None:
            ids |= stored
        elif problem:  # Keep the rows while storagesvc is failing, so that `first_seen` is not lost.
            ids |= rows.keys()
        may_find_orphans = packages_complete and references.all_understood
        changed, affected = [], []
        for archive in ids:
            old = rows.get(archive)
            new = Archive(id=archive, first_seen=old.first_seen if old else now, packages=references.to(archive))
            new.state = self._state(new, stored, now, may_find_orphans=may_find_orphans)
            if not old or (old.state, old.packages) != (new.state, new.packages):
                changed.append(new)
                affected += [
                    name for row in (old, new) if row and row.state == ArchiveState.MISSING for name in row.packages
                ]
        with self._controllers.transaction():
            upsert(changed, "id")
            for chunk in chunks(rows.keys() - ids):
                Archive.objects.filter(id__in=chunk).delete()
            if problem != Cluster.load().archives_problem:
                affected += [name for names in references.certain.values() for name in names]
            Cluster.objects.update(archives_checked_at=None if stored is None else now, archives_problem=problem)
            self._controllers.due_work.for_all_components(
                {name.partition("/")[0] for name in affected}, now, Priority.URGENT
            )

    def _state(self, archive: Archive, stored: set[str] | None, now: datetime, *, may_find_orphans: bool) -> str:
        if stored is None:
            return ArchiveState.UNCHECKED
        if archive.id not in stored:
            return ArchiveState.MISSING if archive.id in self._expected else ArchiveState.UNCHECKED
        if archive.packages:
            return ArchiveState.REFERENCED
        if not may_find_orphans:
            return ArchiveState.UNCHECKED
        return ArchiveState.ORPHAN if now - archive.first_seen > FIRST_HOUR else ArchiveState.NEW

    def _references(self) -> _References:
        references, cache = _References(), self._controllers.cache
        for namespace in cache.namespaces(Package):
            for package in cache.all(Package, namespace):
                references.add(package)
        return references
