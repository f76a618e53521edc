"""Updates what follows from Fission serving a namespace or not: its StillServed hold, its routes and its notices."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from controller.config import Config
from controller.database import signals
from controller.database.db import Transaction, chunks
from controller.fission.objects import HTTPTrigger
from controller.leader.cache import Cache
from controller.leader.due_work import DueWork
from controller.leader.installation import Installation
from controller.leader.namespaces import NamespaceController
from controller.leader.notices import Notices
from controller.leader.route_table import RouteTable
from controller.lifecycle import queue

ROUTED_AT_ONCE = 100


@dataclass(frozen=True)
class Serving:
    config: Config
    cache: Cache
    namespaces: NamespaceController
    installation: Installation
    routes: RouteTable
    notices: Notices
    due_work: DueWork

    def every_name(self) -> list[str]:
        """Return the names of the namespaces that exist, have a record or a notice, or are listed in the settings."""
        return sorted({*self.cache.namespaces(), *self.namespaces.recorded, *self.notices.stored, *self.config.listed})

    def refresh_holds_routes_and_notices(self, names: Collection[str], now: datetime) -> None:
        """Update these namespaces' holds, routes and notices. Call this in a transaction."""
        self._hold_while_served(names, now)
        self.routes.update(names)
        self._store_routes(now)
        self.notices.sync(names)

    def refresh_all(self, now: datetime, transaction: Transaction, *, after_restart: bool = False) -> None:
        """Refresh every namespace. This uses many short transactions, because each renews the leader's lease."""
        for names in chunks(self.cache.namespaces(HTTPTrigger), ROUTED_AT_ONCE):
            with transaction():
                self.routes.update(names)
        if after_restart:
            self.routes.compare_with_stored()
        stored = True
        while stored:
            with transaction():
                stored = self._store_routes(now)
        for names in chunks(self.every_name()):
            with transaction():
                if self.config.observe:  # Then whom Fission serves decides who has a record.
                    self.namespaces.sync(names, now)
                self._hold_while_served(names, now)
                self.notices.sync(names)

    def catch_up_on_routes(self, now: datetime, transaction: Transaction) -> None:
        self.routes.catch_up()
        with transaction():
            self._store_routes(now)

    def _store_routes(self, now: datetime) -> bool:
        """Store one batch of changed routes. Returns False if there were none."""
        names = self.routes.store_some(now)
        self.due_work.for_all_components(names, now, queue.priority_for(names))
        if unmanaged := names - self.namespaces.managed:
            self.notices.sync(unmanaged)
            signals.notify_browsers()
        return bool(names)

    def _hold_while_served(self, names: Collection[str], now: datetime) -> None:
        reasons = {name: self.installation.still_served(name) for name in self.namespaces.leaving.intersection(names)}
        self.namespaces.hold_while_served(reasons, now)
