"""Chooses the changes to show with a finding: those in its own chain, and then the rest of its tenant's."""

from collections import defaultdict
from datetime import datetime
from functools import cached_property

from controller.fission.chains import chain_of
from controller.fission.changes import JOURNALED_KINDS
from controller.fission.objects import FissionObject
from controller.kube.kinds import decode
from controller.models import ClusterObject, Event
from controller.models.history import changes_before


class RecentChanges:
    """One tenant's changes. It makes one query for each distinct time, and one for the tenant's objects."""

    def __init__(self, uid: str, name: str) -> None:
        self._uid, self._name = uid, name
        self._by_time: dict[datetime, dict[str | None, list[int]]] = {}

    def before(self, since: datetime, title: str, most: int) -> list[int]:
        """The IDs of the events before a finding on `title` began. Each of the two groups has its newest first."""
        by_object = self._ids_by_object(since)
        if not by_object:
            return []
        own = sorted((pk for each in chain_of(title, self._find) for pk in by_object.get(each, ())), reverse=True)
        others = [pk for pk in by_object[None][:most] if pk not in own]
        return [*own, *others][:most]

    def _ids_by_object(self, since: datetime) -> dict[str | None, list[int]]:
        """The IDs by their object's title, and all of them under None. Each list has its newest first."""
        if since not in self._by_time:
            ids = self._by_time[since] = defaultdict(list)
            changes = changes_before(Event.objects.filter(namespace=self._uid), since)
            for pk, title in changes.values_list("pk", "data__object"):
                ids[None].append(pk)
                if title:
                    ids[title].append(pk)
        return self._by_time[since]

    def _find(self, title: str) -> FissionObject | None:
        data = self._stored_objects.get(title)
        return decode(JOURNALED_KINDS[title.partition("/")[0]], data) if data else None

    @cached_property
    def _stored_objects(self) -> dict[str, str]:
        rows = ClusterObject.objects.filter(namespace=self._name, kind__in=list(JOURNALED_KINDS))
        return {f"{kind}/{name}": data for kind, name, data in rows.values_list("kind", "name", "data")}
