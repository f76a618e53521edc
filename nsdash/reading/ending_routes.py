"""The URLs that an offboarding ends, and the other tenants that inherit their requests."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from time import thread_time

from controller.basics.text import listed, pluralize
from controller.config import Mode
from controller.database.db import chunks
from controller.findings import Reason
from controller.fission.install import Install
from controller.fission.routes.rows import RouteRow
from controller.fission.routes.table import OverlapFilter, Table, TooMuchWork, as_live, matches_all_of
from controller.models import Namespace, Phase, Route
from nsdash.reading import nearby_routes
from nsdash.reading.scope import ScopedQueries
from nsdash.schemas.previews import EndingRoute, Heir

MAX_HEIRS = 5
_ROUTABLE_PROBLEMS = ("", Reason.ROUTE_CONFLICT, Reason.ROUTE_SHADOWED)


@dataclass(frozen=True)
class EndingRoutes:
    """All of one tenant's routes. Only `uninherited` may be cut short, since only those are known to be harmless."""

    inherited: list[EndingRoute] = field(default_factory=list)
    not_compared: list[EndingRoute] = field(default_factory=list)
    uninherited: list[EndingRoute] = field(default_factory=list)

    @property
    def total(self) -> int:
        return len(self.inherited) + len(self.not_compared) + len(self.uninherited)

    @property
    def summary(self) -> str:
        """The totals, in words."""
        urls = pluralize(self.total, "URL")
        if self.inherited:
            text = f"Another tenant inherits {len(self.inherited):,} of {urls}."
        elif self.not_compared:
            text = f"No heir was found for {urls}."
        else:
            text = f"No other tenant inherits any of {urls}." if self.total > 1 else "No other tenant inherits a URL."
        return f"{text} {len(self.not_compared):,} could not be compared." if self.not_compared else text

    def in_order(self, most: int) -> list[EndingRoute]:
        """Every route that has or may have an heir, and then others until there are `most`."""
        first = [*self.inherited, *self.not_compared]
        return [*first, *self.uninherited[: max(most - len(first), 0)]]


def of(queries: ScopedQueries, record: Namespace, seconds: float) -> EndingRoutes:
    return of_each(queries, [record], seconds)[record.name]


def of_each(queries: ScopedQueries, records: Sequence[Namespace], seconds: float) -> dict[str, EndingRoutes]:
    """By the tenant's name. The tenants share one reading of the route table, and `seconds` for comparing routes."""
    found = {record.name: EndingRoutes() for record in records}
    own_rows = _own_rows(queries.install, records)
    if not own_rows:
        return found
    nearby = nearby_routes.live(OverlapFilter(row.path for rows in own_rows.values() for row in rows))
    deadline = thread_time() + seconds
    for position, (name, rows) in enumerate(own_rows.items()):
        heirs: dict[str, list[RouteRow]] = {}
        if position == 0 or thread_time() < deadline:
            paths = OverlapFilter(row.path for row in rows)
            rivals = [each for each in nearby if each.namespace != name and each.path in paths]
            heirs = _heirs_by_trigger(rows, rivals, queries.install, deadline - thread_time())
        for row in rows:
            route = _route(queries, row, heirs.get(row.trigger))
            if route.heirs:
                found[name].inherited.append(route)
            elif route.compared:
                found[name].uninherited.append(route)
            else:
                found[name].not_compared.append(route)
    return found


def _own_rows(install: Install, records: Sequence[Namespace]) -> dict[str, list[RouteRow]]:
    # The fork drops a namespace's routes with its label, before anyone is asked to release it.
    drops_with_label = install.mode in (Mode.LABEL, Mode.UNKNOWN)
    just_dropped = {record.name for record in records if drops_with_label and record.phase == Phase.LEAVING}
    rows = defaultdict(list)
    for names in chunks(record.name for record in records):
        sound = Route.objects.filter(namespace__in=names, problem__in=_ROUTABLE_PROBLEMS)
        for route in sound.order_by("namespace", "trigger"):
            if route.live or route.namespace in just_dropped:
                rows[route.namespace].append(route.as_row())
    return rows


def _heirs_by_trigger(
    rows: list[RouteRow], rivals: list[RouteRow], install: Install, seconds: float
) -> dict[str, list[RouteRow]]:
    """The heirs of each of one tenant's routes. A route whose heirs are unknown is left out."""
    contested = OverlapFilter(each.path for each in rivals)
    in_doubt = OverlapFilter(each.path for each in rivals if not each.checked)
    found: dict[str, list[RouteRow]] = {row.trigger: [] for row in rows if row.path not in contested}
    to_compare = [row for row in rows if row.trigger not in found and row.checked]
    if not to_compare:
        return found
    with suppress(TooMuchWork):
        table = Table(seconds)
        table.add(map(as_live, [*rows, *rivals]))
        for row in to_compare:
            heirs = _heirs(table, row, install)
            if heirs or row.path not in in_doubt:
                found[row.trigger] = heirs
    return found


def _heirs(table: Table, row: RouteRow, install: Install) -> list[RouteRow]:
    """The routes of other tenants that would get this route's requests, in order of precedence."""
    reading = as_live(row)
    own = table.row(reading)
    rivals = table.losing_to(reading)
    if own.winner_trigger and not own.partial:  # The route that beats this one has its requests already.
        rivals = [table.winner_over(reading)]
    elif own.winner_trigger and not install.orders_routes:
        rivals.insert(0, table.winner_over(reading))
    return [each for each in rivals if each.namespace != row.namespace][:MAX_HEIRS]


def _route(queries: ScopedQueries, row: RouteRow, heirs: list[RouteRow] | None) -> EndingRoute:
    named = [
        Heir(namespace=each.namespace, trigger=each.trigger)
        if queries.principal.sees(name=each.namespace)
        else Heir(namespace="", trigger="")
        for each in heirs or ()
    ]
    gets_all = any(matches_all_of(each, row) for each in heirs or ())
    then = _in_words(named, gets_all) if heirs is not None else "It was too costly to work out who gets its requests."
    return EndingRoute(
        trigger=row.trigger,
        host=row.host,
        path=row.path,
        prefix=row.prefix,
        methods=row.methods,
        heirs=named,
        compared=heirs is not None,
        then=then,
    )


def _in_words(heirs: list[Heir], gets_all: bool) -> str:
    if not heirs:
        return "Nobody inherits it."
    names = dict.fromkeys(
        f"{each.namespace}/{each.trigger}" if each.trigger else "a trigger in another namespace" for each in heirs
    )
    first, *others = names
    which = "Its requests" if gets_all else "Some or all of its requests"
    return f"{which} then go to {first}" + (f", or else to {listed(others)}." if others else ".")
