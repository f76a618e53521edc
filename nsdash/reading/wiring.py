"""How a tenant's triggers, functions, packages and environments hang together, and the state of each."""

from collections import defaultdict
from dataclasses import dataclass, field

from controller.fission.install import Served
from controller.fission.objects import BuildStatus, Environment, Executor, Function, Package, Reference
from controller.kube.kinds import Availability, decode
from controller.models import ClusterObject
from nsdash.reading.lens import Lens
from nsdash.reading.trigger_states import UNKNOWN, Look
from nsdash.rows import Row
from nsdash.tones import rank_of

_NOT_SERVED = Look("removed", "not served", "Fission does not serve this namespace.")


@dataclass(frozen=True)
class Part:
    kind: str
    name: str
    look: Look
    note: str = ""  # Such as its path or schedule.


@dataclass(frozen=True)
class Chain:
    """One function, with what invokes it and what it runs on."""

    function: Part
    triggers: list[Part] = field(default_factory=list)
    package: Part | None = None
    environment: Part | None = None

    @property
    def parts(self) -> list[Part]:
        return [each for each in (*self.triggers, self.function, self.package, self.environment) if each]

    @property
    def rank(self) -> int:
        return min(rank_of(part.look.state) for part in self.parts)

    def mentions(self, text: str) -> bool:
        return any(text in f"{part.kind}/{part.name} {part.note} {part.look.label}".lower() for part in self.parts)


def chains(lens: Lens, tenant: Row, routes: list[Row]) -> list[Chain]:
    """The worst first. `tenant` is its detail, and its routes and other triggers each have their `look`."""
    parts = _Parts(lens, tenant)
    invoking: defaultdict[str, list[Part]] = defaultdict(list)
    for route in routes:
        for name in route["functions"] or [""]:
            invoking[name].append(Part("HTTPTrigger", route["trigger"], route["look"], route["host"] + route["path"]))
    for trigger in tenant["triggers"]:
        invoking[trigger["function"]].append(Part(trigger["kind"], trigger["name"], trigger["look"], trigger["source"]))
    found = [parts.chain(name, invoking.get(name, [])) for name in sorted({*parts.functions, *invoking})]
    return sorted(found, key=lambda chain: chain.rank)


class _Parts:
    def __init__(self, lens: Lens, tenant: Row) -> None:
        self._lens, self._namespace = lens, tenant["name"]
        self._is_served = tenant["served"] != Served.NO
        kinds = [each.kind.name for each in (Function, Package, Environment)]
        stored: defaultdict[str, dict[str, str]] = defaultdict(dict)
        rows = ClusterObject.objects.filter(namespace=self._namespace, kind__in=kinds)
        for kind, name, data in rows.values_list("kind", "name", "data"):
            stored[kind][name] = data
        self._stored, self.functions = stored, stored[Function.kind.name]
        self._verdicts = {each["name"]: each for each in tenant["functions"]}
        self._findings = {each["object"]: each for each in reversed(tenant["findings"])}  # Errors come first.

    def chain(self, name: str, triggers: list[Part]) -> Chain:
        triggers = sorted(triggers, key=lambda part: rank_of(part.look.state))
        if name not in self.functions:
            return Chain(Part("Function", name, self._absent(Function)), triggers)
        function = decode(Function, self.functions[name])
        look = UNKNOWN
        if (verdict := self._verdicts.get(name)) and not self._lens.stale:
            look = Look(verdict["state"], verdict["state"], verdict["message"])
            if verdict["state"] != "broken":
                look = self._at_fault(function.title) or (look if self._is_served else _NOT_SERVED)
        part = Part("Function", name, look, function.executor)
        if function.executor == Executor.CONTAINER:
            return Chain(part, triggers)
        return Chain(
            part, triggers, self._used(Package, function.package), self._used(Environment, function.environment)
        )

    def _used(self, kind: type[Package] | type[Environment], reference: Reference) -> Part:
        word, name = kind.kind.api_kind, reference.name
        if reference.namespace != self._namespace:
            return Part(word, f"{reference.namespace}/{name}", Look("unknown", "elsewhere"))
        if name not in self._stored[kind.kind.name]:
            return Part(word, name, self._absent(kind))
        look = Look("ok", "found")
        if kind is Package:
            status = decode(Package, self._stored[word][name]).status
            look = look if status == BuildStatus.NOT_NEEDED else Look(status, f"build {status or 'unknown'}")
        return Part(word, name, UNKNOWN if self._lens.stale else self._at_fault(f"{word}/{name}") or look)

    def _at_fault(self, title: str) -> Look | None:
        finding = self._findings.get(title)
        return Look(finding["severity"], finding["reason"], finding["message"]) if finding else None

    def _absent(self, kind: type[Function] | type[Package] | type[Environment]) -> Look:
        unreadable = self._lens.cluster.availability.get(kind.kind.name) == Availability.UNREADABLE
        return UNKNOWN if unreadable or self._lens.stale else Look("missing", "missing", "It does not exist.")
