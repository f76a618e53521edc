"""The confirmation before an action: exactly which namespaces it affects, and what it means for each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from controller.basics.text import pluralize, short_list
from controller.config import Strategy
from controller.contract.ownership import UNHELD
from controller.database.db import chunks
from controller.findings import HoldReason
from controller.fission.install import Served
from controller.fission.objects import Function
from controller.lifecycle import holds
from controller.lifecycle.holds import Hold
from controller.models import ClusterObject, Namespace, OwnedObject, Phase, Route, StoredFinding
from nsdash.reading import ending_routes, offboarding
from nsdash.reading.ending_routes import EndingRoutes
from nsdash.reading.scope import ScopedQueries, pause_of
from nsdash.schemas.common import Pause

EXAMPLE_ROUTES, MAX_PREVIEWS = 3, 10
COMPARISON_SECONDS = 3  # For the routes of all the namespaces together.
_HAS_OBJECTS_GOING = Exists(OwnedObject.objects.filter(namespace=OuterRef("pk"), removal__in=UNHELD))


@dataclass(frozen=True)
class AffectedNamespace:
    uid: str
    name: str
    owner: str
    holds: list[Hold]
    pause: Pause | None
    waits_to_delete: bool  # Nothing but a pause keeps nsdash from deleting objects there.
    breaks: str = ""  # What a release means for its functions and routes.
    preview: offboarding.ShortPreview | None = None


@dataclass(frozen=True)
class Confirmation:
    action: str
    at: datetime
    cluster: str
    rows: list[AffectedNamespace]
    not_previewed: int  # How many of the rows are leaving and have no preview.
    others: str  # The selected namespaces that the action would leave alone, in words.
    offboards: bool
    deletes: bool
    global_pause: Pause | None
    everything: bool = False  # The action is on all of nsdash, which then has `total` namespaces.
    total: int = 0
    reasons: Sequence[str] = ()  # Of the present findings there, for a silence to choose from.
    ending: Sequence[tuple[str, EndingRoutes]] = ()  # The name and the URLs of every namespace that is leaving.

    @property
    def all_ending(self) -> EndingRoutes:
        each = [routes for _, routes in self.ending]
        return EndingRoutes(
            inherited=[route for routes in each for route in routes.inherited],
            not_compared=[route for routes in each for route in routes.not_compared],
            uninherited=[route for routes in each for route in routes.uninherited],
        )

    @property
    def uids(self) -> list[str]:
        """The form sends these back, so that the action hits the listed namespaces and no others."""
        return [row.uid for row in self.rows]


def of(queries: ScopedQueries, action: str, records: QuerySet[Namespace]) -> Confirmation:
    found = list(_annotated(records).order_by("name", "first_seen"))
    affected = [record for record in found if _is_affected(action, record)]
    breaks = _what_breaks(affected) if action == "release" else {}
    leaving = [record for record in affected if action == "release" and record.phase == Phase.LEAVING]
    previews = {record.name: offboarding.short_preview(queries, record) for record in leaving[:MAX_PREVIEWS]}
    return Confirmation(
        action=action,
        at=queries.now,
        cluster=queries.cluster_name,
        rows=[_row(record, breaks.get(record.name, ""), previews.get(record.name)) for record in affected],
        not_previewed=len(leaving) - len(previews),
        others=short_list([record.name for record in found if not _is_affected(action, record)], 20),
        offboards=any(record.phase == Phase.LEAVING for record in affected),
        deletes=settings.CONTROLLER.removal_strategy != Strategy.TRACK_ONLY,
        global_pause=pause_of(queries.cluster),
        reasons=_reasons(records) if action == "silence" else (),
        ending=list(ending_routes.of_each(queries, leaving, COMPARISON_SECONDS).items()),
    )


def of_everything(queries: ScopedQueries, action: str) -> Confirmation:
    """The confirmation of an action on all of nsdash.

    For a resume, it lists the namespaces where only the global pause keeps something from being deleted.
    """
    waiting = []
    if action == "resume":
        going = Q(phase__in=(Phase.LEAVING, Phase.REMOVING)) | Q(_HAS_OBJECTS_GOING)
        waiting = [_row(each) for each in _annotated(queries.namespaces.filter(going, paused=False)).order_by("name")]
    return replace(
        of(queries, action, queries.namespaces.none()),
        everything=True,
        reasons=_reasons(queries.namespaces) if action == "silence" else (),
        total=queries.namespaces.exclude(phase=Phase.REMOVED).count(),
        rows=[row for row in waiting if row.waits_to_delete],
    )


def _reasons(records: QuerySet[Namespace]) -> list[str]:
    found = StoredFinding.objects.filter(namespace__in=records.values("uid"), first_of_cause=True)
    return list(found.order_by("reason").values_list("reason", flat=True).distinct())


def _is_affected(action: str, record: Namespace) -> bool:
    if action == "release":
        return holds.has_held_objects(record) or (record.phase == Phase.LEAVING and not record.released)
    return record.paused if action == "resume" else record.phase != Phase.REMOVED


def _annotated(records: QuerySet[Namespace]) -> QuerySet[Any]:
    return records.annotate(has_objects_going=_HAS_OBJECTS_GOING)


def _row(record: Any, breaks: str = "", preview: offboarding.ShortPreview | None = None) -> AffectedNamespace:
    nothing_holds_it = not record.holds if record.phase == Phase.LEAVING else record.has_objects_going
    return AffectedNamespace(
        uid=record.uid,
        name=record.name,
        owner=record.owner,
        holds=holds.of(record),
        pause=pause_of(record),
        waits_to_delete=record.phase == Phase.REMOVING or nothing_holds_it,
        breaks=breaks,
        preview=preview,
    )


def _what_breaks(records: list[Namespace]) -> dict[str, str]:
    functions: dict[str, int] = {}
    routes: defaultdict[str, list[str]] = defaultdict(list)
    for chunk in chunks(record.name for record in records):
        stored = ClusterObject.objects.filter(kind=Function.kind.name, namespace__in=chunk)
        functions.update(stored.values_list("namespace").annotate(Count("pk")).order_by())
        live = Route.objects.filter(namespace__in=chunk, live=True).order_by("trigger")
        for name, host, path in live.values_list("namespace", "host", "path"):
            routes[name].append(f"{host}{path[:100]}")
    return {each.name: _in_words(each, functions.get(each.name, 0), routes[each.name]) for each in records}


def _in_words(record: Namespace, functions: int, routes: list[str]) -> str:
    if holds.has_held_objects(record):
        reasons = {hold.reason for hold in holds.of(record)}
        granted = "That access is granted." if HoldReason.PROFILE_ACCESS in reasons else ""
        deleted = "Those objects are deleted, and what they limited or granted ends. The tenant stays."
        return granted if reasons == {HoldReason.PROFILE_ACCESS} else f"{deleted} {granted}".strip()
    if settings.CONTROLLER.removal_strategy == Strategy.TRACK_ONLY:
        return "Nothing breaks, since nothing is deleted."
    if not functions:
        return "It has no function to break."
    if record.served == Served.NO and not routes:
        return f"Fission has already stopped serving its {pluralize(functions, 'function')}."
    breaks = f"Its {pluralize(functions, 'function')} can no longer load or build code."
    if routes:
        breaks += f" Expect {pluralize(len(routes), 'route')} to fail: {short_list(routes, EXAMPLE_ROUTES)}."
    return breaks
