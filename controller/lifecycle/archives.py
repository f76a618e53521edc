"""Compares the archives that Packages refer to with those that storagesvc holds. It deletes none."""

import asyncio
import threading
import time
from collections import defaultdict
from concurrent.futures import Future
from datetime import datetime, timedelta

from controller.db import chunks, save_all
from controller.fission import storage
from controller.lifecycle.tracker import Tracker
from controller.models import Archive, Cluster, Priority

FIRST_HOUR = timedelta(hours=1)


class Archives:
    def __init__(self, tracker: Tracker, loop: asyncio.AbstractEventLoop, wake: threading.Event) -> None:
        self._tracker, self._config, self._loop, self._wake = tracker, tracker.config, loop, wake
        self._listing: Future[set[str]] | None = None
        self._expected: set[str] = set()
        self._packages_version = -1
        self._not_before = self._not_after = 0.0

    def step(self, now: datetime, *, packages_complete: bool) -> None:
        started, url = time.monotonic(), self._config.storagesvc_url
        if self._listing:
            if not self._listing.done():
                return
            listing, self._listing = self._listing, None
            try:
                self.compare(listing.result(), now, packages_complete=packages_complete)
            except storage.StorageError as error:
                self.compare(None, now, problem=str(error))
        elif started < self._not_before:
            return
        elif self._packages_version != self._tracker.packages_version or (url and started > self._not_after):
            self._packages_version = self._tracker.packages_version
            self._not_after = started + self._config.reconcile_interval
            if not url:
                self.compare(None, now)
            else:
                self.expect_present_references()
                self._listing = asyncio.run_coroutine_threadsafe(
                    storage.stored_ids(url, self._config.storagesvc_key), self._loop
                )
                self._listing.add_done_callback(lambda _: self._wake.set())
        # On a large fleet this reads many Packages, so it gets a twentieth of the time at most.
        self._not_before = max(self._not_before, started + 20 * (time.monotonic() - started))

    def expect_present_references(self) -> None:
        """Call before asking for a listing: only a reference from before it can be missing from it."""
        self._expected = set(self._references()[0])

    def compare(
        self, stored: set[str] | None, now: datetime, *, packages_complete: bool = False, problem: str = ""
    ) -> None:
        named, possible, readable = self._references()
        rows = {row.id: row for row in Archive.objects.all()}
        changed = []
        # While storagesvc does not answer, what it held is kept, and with it each first hour.
        ids = named.keys() | (stored if stored is not None else rows.keys() if problem else set())
        for each in ids:
            packages = sorted(named.get(each, set()) | possible.get(each, set()))
            first_seen = rows[each].first_seen if each in rows else now
            if stored is None:
                state = "unchecked"
            elif each not in stored:
                state = "missing" if each in self._expected else "unchecked"
            elif packages:
                state = "referenced"
            elif not (packages_complete and readable):
                state = "unchecked"
            else:
                state = "orphan" if now - first_seen > FIRST_HOUR else "new"
            if each not in rows or (rows[each].state, rows[each].packages) != (state, packages):
                changed.append(Archive(id=each, first_seen=first_seen, state=state, packages=packages))
        touched = [row for new in changed for row in (new, rows.get(new.id)) if row and row.state == "missing"]
        with self._tracker.transaction():
            save_all(changed, key=("id",))
            for chunk in chunks(rows.keys() - ids):
                Archive.objects.filter(id__in=chunk).delete()
            was = Cluster.load().archives_problem
            Cluster.objects.update(archives_checked_at=None if stored is None else now, archives_problem=problem)
            owners = {name.partition("/")[0] for row in touched for name in row.packages}
            if problem != was:
                owners |= {name.partition("/")[0] for names in named.values() for name in names}
            self._tracker.make_due(owners, now, Priority.CHANGE)

    def _references(self) -> tuple[dict[str, set[str]], dict[str, set[str]], bool]:
        """Packages by the id that they name, by any id that they might mean, and whether all were understood."""
        named, possible, readable = defaultdict(set), defaultdict(set), True
        mirror = self._tracker.mirror
        for namespace in mirror.namespaces("Package"):
            for package in mirror.all("Package", namespace):
                readable = readable and not package.get("invalid")
                for url in package["urls"]:
                    if certain := storage.archive_id(url):
                        named[certain].add(f"{namespace}/{package['name']}")
                        continue
                    for each in storage.possible_ids(url):
                        possible[each].add(f"{namespace}/{package['name']}")
        return named, possible, readable
