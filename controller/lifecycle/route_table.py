"""Keeps the route index and its stored copy in line with the triggers of the served namespaces."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

from controller.db import chunks, save_all
from controller.fission.routes.entries import Entry, Trigger
from controller.fission.routes.index import CONFLICT, OVERLAPPED, RouteIndex
from controller.fission.routes.patterns import InvalidTemplate
from controller.kube.projection import Projection
from controller.lifecycle.mirror import Mirror
from controller.models import Route
from controller.text import some, storable

# The tree cannot tell such paths apart, so this bounds the comparisons that one tenant can cause.
MOST_EXPRESSIONS = 100

Name = tuple[str, str]
_FIELDS = [field.attname for field in Route._meta.concrete_fields if not field.primary_key]


class Routed(Enum):
    """Which of a namespace's triggers Fission's router has."""

    NONE = auto()
    ALL = auto()
    # Where it watches the whole cluster, it never drops the routes of a namespace that is no longer a
    # tenant, and within a minute picks up those of one that never was. It marks each trigger as it does.
    THOSE_SEEN = auto()


@dataclass(slots=True)
class Known:
    trigger: Trigger
    functions: list[str]
    problem: str
    detail: str
    live: bool
    entries: list[Entry]
    indexed: bool = False

    def says_the_same(self, other: "Known") -> bool:
        return all(
            getattr(self, f) == getattr(other, f)
            for f in ("trigger", "functions", "problem", "detail", "live", "indexed")
        )


class RouteTable:
    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror
        self._index = RouteIndex()
        self._known: dict[str, dict[str, Known]] = {}

    def update(self, namespaces: Mapping[str, Routed]) -> set[Name]:
        """Read these namespaces' triggers again. Returns the routes to store, in any namespace."""
        removed: list[Entry] = []
        added: list[Entry] = []
        changed: set[Name] = set()
        for namespace, routed in namespaces.items():
            old, new = self._known.pop(namespace, {}), {}
            triggers = self._mirror.all("HTTPTrigger", namespace)
            functions = set(self._mirror.names("Function", namespace)) if triggers else set()
            expressions = 0
            for projection in triggers:
                name = projection["name"]
                in_table = routed == Routed.ALL or (routed == Routed.THOSE_SEEN and projection.get("seen", False))
                known = _read(projection, functions, in_table, old.get(name))
                costly = known.live and not known.entries[0].pattern.plain
                expressions += costly
                known.indexed = known.live and not (costly and expressions > MOST_EXPRESSIONS)
                if name in old and old[name].says_the_same(known):
                    new[name] = old.pop(name)
                else:
                    new[name] = known
                    added += known.entries if known.indexed else []
                    changed.add((namespace, name))
            removed += [entry for known in old.values() if known.indexed for entry in known.entries]
            changed |= {(namespace, name) for name in old}
            if new:
                self._known[namespace] = new
        return changed | {(e.trigger.namespace, e.trigger.name) for e in self._index.update(removed, added)}

    def live_in(self, namespace: str) -> int:
        return sum(known.live for known in self._known.get(namespace, {}).values())

    def unlike_stored(self, names: set[Name]) -> set[Name]:
        """After a restart: those whose stored row is out of date, and rows that should not be there."""
        differing = set(names)
        for values in Route.objects.values_list(*_FIELDS).iterator(2000):
            name = (values[0], values[1])
            row = self._row(name)
            if row and tuple(getattr(row, field) for field in _FIELDS) == values:
                differing.discard(name)
            else:
                differing.add(name)
        return differing

    def store(self, names: list[Name]) -> None:
        rows = {name: self._row(name) for name in names}
        save_all([row for row in rows.values() if row], key=("namespace", "trigger"))
        gone = defaultdict(list)
        for namespace, trigger in (name for name, row in rows.items() if row is None):
            gone[namespace].append(trigger)
        for namespace, triggers in gone.items():
            for chunk in chunks(triggers):
                Route.objects.filter(namespace=namespace, trigger__in=chunk).delete()

    def _row(self, name: Name) -> Route | None:
        known = self._known.get(name[0], {}).get(name[1])
        if known is None:
            return None
        trigger, last = known.trigger, known.entries[-1] if known.entries else None
        row = Route(
            namespace=trigger.namespace,
            trigger=trigger.name,
            host=trigger.host,
            path=trigger.path,
            prefix=trigger.prefix,
            methods=list(trigger.methods),
            functions=known.functions,
            created=trigger.created,
            rank=last.order[0] if last else 0,
            bucket=last.bucket if last else "",
            live=known.live,
            problem=known.problem,
            detail=known.detail,
            partial=False,
        )
        if losses := [loss for entry in known.entries if (loss := self._index.losses.get(entry))]:
            kind, winner = min(losses)
            row.problem = "RouteConflict" if kind == CONFLICT else "RouteShadowed"
            row.winner_namespace, row.winner_trigger = winner.trigger.namespace, winner.trigger.name
            row.partial = len(losses) < len(known.entries) or any(
                loss.kind == OVERLAPPED or not set(trigger.methods) <= set(loss.winner.trigger.methods)
                for loss in losses
            )
        return row


def _read(seen: Projection, functions: set[str], in_table: bool, old: Known | None) -> Known:
    fields = {field: seen[field] for field in ("namespace", "name", "created", "host", "path", "prefix")}
    trigger = Trigger(**fields, methods=tuple(seen["methods"]))
    problem, detail, entries = "", "", []
    try:
        parsed = old and old.trigger == trigger and old.entries
        entries = [Entry(trigger, entry.pattern) for entry in parsed] if parsed else trigger.entries()
    except InvalidTemplate as error:
        problem, detail = "InvalidRouteTemplate", storable(error)
    missing = [name for name in seen["functions"] if name not in functions]
    if seen.get("invalid"):
        problem, detail = "InvalidObject", f"{some(seen['invalid'])} has the wrong type"
    elif seen["reference"] not in ("name", "function-weights"):
        problem, detail = "InvalidObject", "functionref.type is neither name nor function-weights"
    elif not problem and (missing or not seen["functions"]):
        problem, detail = "FunctionNotFound", some(missing)
    elif not problem and not trigger.methods:
        problem = "NoMethods"
    return Known(trigger, seen["functions"], problem, detail, in_table and not problem, entries)
