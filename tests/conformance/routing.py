"""Random route tables and requests, the file of what the real router did with them, and nsdash's choice for each."""

import json
import random
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import quote
from uuid import uuid4

from controller.config import Config
from controller.database.db import writing
from controller.fission.explain import explain_request
from controller.kube.kinds import encode, project
from controller.kube.reflector import ListEvent
from controller.leader.controllers import Controllers
from controller.leader.handler import EventHandler
from controller.models import Cluster
from controller.sandbox import fission
from nsdash.access.models import Role
from nsdash.access.principal import Principal
from nsdash.reading import ScopedQueries
from nsdash.reading.explain import StoredFacts
from tests.conformance.recording import FOLDER
from tests.support.objects import KINDS

RECORDINGS = FOLDER / "router"
TABLES, REQUESTS = 20, 100
# "a" sorts before "a-b", but "a/t1" sorts after "a-b/t1".
NAMESPACES = ("a", "a-b", "b", "default")


@dataclass
class Trigger:
    namespace: str
    name: str
    spec: dict
    functions: list  # Those made for it, each as NAMESPACE/NAME. No other trigger uses them.
    created: int  # In seconds. Until it is created, the wave to create it in.
    reason: str = ""  # Of the router's RouteAdmitted condition.

    @property
    def title(self):
        return f"{self.namespace}/{self.name}"

    def manifest(self):
        return fission.manifest("fission.io/v1", "HTTPTrigger", self.name, self.namespace) | {"spec": self.spec}

    def function_manifests(self):
        return [fission.function(*each.split("/"), "none", "none") for each in self.functions]


@dataclass
class Request:
    method: str
    host: str
    path: str  # As it is sent.
    answer: str | int = 0  # The title of the trigger that the router chose, or else the status that it gave.


@dataclass
class Table:
    triggers: list
    requests: list


def write(path, install, tables):
    """A line for each object of the install, each trigger and each request, so that a diff can be read."""
    lines = [["object", kind, raw] for kind, listed in install.items() for raw in listed]
    for table in tables:
        lines.append(["table"])
        lines += [["trigger", *vars(each).values()] for each in table.triggers]
        lines += [["ask", *vars(each).values()] for each in table.requests]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))


def read(path):
    """The install's objects by kind, and the tables."""
    install, tables = {}, []
    for what, *fields in map(json.loads, path.read_text().splitlines()):
        if what == "object":
            install.setdefault(fields[0], []).append(fields[1])
        elif what == "table":
            tables.append(Table([], []))
        elif what == "trigger":
            tables[-1].triggers.append(Trigger(*fields))
        else:
            tables[-1].requests.append(Request(*fields))
    return install, tables


def load(install, table):
    """Puts the table through the real event handler, and returns a viewer's lens. It needs an empty database."""
    objects = install | {
        "HTTPTrigger": [_stored(each.manifest(), each.created) | _status(each) for each in table.triggers],
        "Function": [_stored(raw, 0) for each in table.triggers for raw in each.function_manifests()],
    }
    events, now = [], datetime.now(UTC)
    for kind, declared in KINDS.items():
        seen = [project(declared, raw) for raw in objects.get(kind, ())]
        events.append(ListEvent(kind, {(each.namespace, each.name): encode(each) for each in seen}))
    controllers = Controllers(Config(), writing)
    handler = EventHandler(controllers)
    handler.apply(events, now)
    handler.rebuild(now)
    Cluster.objects.update(synced=True, watcher_contact_at=now, reconciler_ran_at=now)
    return ScopedQueries(Principal("replay", Role.VIEWER))


def disagreements(lens, requests):
    facts = StoredFacts(lens)  # Shared, so that each namespace is read once. That halves the time.
    for request in requests:
        route = explain_request(facts, request.method, request.host, request.path).route
        ours = f"{route.namespace}/{route.trigger}" if route and route.live else None
        if ours != (request.answer if isinstance(request.answer, str) else None):
            yield f"{request.method} {request.host} {request.path}: the router gave {request.answer}, nsdash {ours}"


def _stored(manifest, created):
    stamp = datetime.fromtimestamp(1_800_000_000 + created, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    more = {"uid": str(uuid4()), "generation": 1, "creationTimestamp": stamp}
    return manifest | {"metadata": manifest["metadata"] | more}


def _status(trigger):
    status = str(trigger.reason == "RouteAdmitted")
    condition = {"type": "RouteAdmitted", "status": status, "reason": trigger.reason, "observedGeneration": 1}
    return {"status": {"conditions": [condition]}}


# Pieces of a trigger's path, each with some text that a request might have in its place.
WORDS = {word: [word] for word in ("a", "b", "ab", "7", "A", "a.b", "éé", "a b", "a%20b", "a+", ".", "")}
VARIABLES = {
    "{v}": ["a", "b", "7", "éé", "a.b", "..", "a\nb", "a?b"],
    "{id}": ["a", "ab", "42", "a b", "{id}"],
    "{1st_}": ["a", "b"],
}
EXPRESSIONS = {
    "{n:[0-9]+}": ["7", "42"],
    r"{n:\d{1,2}}": ["7", "42", "123", "\u0667"],
    "{w:[a-z]*}": ["a", "ab", ""],
    r"{w:\w+}": ["a", "7", "éé"],
    "{w:[^/]+}": ["a", "b"],
    "{w:a|b}": ["a", "b", "ab"],
    "{w:(a|b)}": ["a", "b"],
    "{w:(?:a|7)+}": ["a", "7", "a7"],
    "{w:(?P<v>a)b?}": ["a", "ab"],
    "{w:(?i)a}": ["a", "A"],
    "{w:[[:alpha:]]+}": ["a", "A", "éé"],
    "{w:[)(a]}": ["a", ")"],
    "{w:..}": ["ab", "éé", "é", "a/"],
    "{w:a$}": ["a", "a\n"],
    "{w:^a}": ["a"],
    "a{v}": ["ab", "a.b", "a"],
    "{v}.b": ["a.b", "aab"],
    "{v}{w}": ["ab", "42", "a"],
    "{v}-{v}": ["a-b", "a-b-7"],
    "{rest:.*}": ["", "a", "a/b", "a//7", "a\nb"],
    "{rest:.+}": ["a", "b/7", "../a"],
    "{rest:[a-z/]+}": ["a", "a/b"],
    "{rest:[^7]+}": ["a", "b/a"],
    "{rest:a/b|7}": ["a/b", "7"],
}
ODDITIES = {
    "{user-id}": ["a", "7"],
    "{a.b:[0-9]+}": ["7"],
    "{é}": ["a"],
    "{ v }": ["a"],
    "{}": ["a", "{}"],
    "{:a}": ["a"],
    "{v:}": ["", "a"],
    "a{v:}": ["a"],
    "{v": ["a", "{v"],
    "{{v}}": ["a", "{a}"],
    "a}": ["a}"],
    "{v}}": ["a}", "a"],
    "}{v}": ["}a"],
    "{v:(}": ["a", "("],
    "{v:[a}": ["a"],
    "{v:*}": ["a"],
    "{v:(?=a)a}": ["a"],
    r"{v:(a)\1}": ["aa"],
    r"{v:\C}": ["a"],
    r"{v:\Qa}": ["a"],
    "{v:a{1001}}": ["a"],
    "{v:a)(b}": ["ab"],
    "{v:a)|(42}": ["a", "ab", "b/42"],
    "{v:a)(?i)(b}": ["ab", "aB"],
    "{v:(a}/{w:b)?}": ["a/", "a/b"],
}
PIECES = WORDS | VARIABLES | EXPRESSIONS | ODDITIES
HOSTS = ("one.test", "two.test")
OTHER_HOSTS = ("other.test", "ONE.test", "Two.Test", "one.test:80", "two.test:8888", "one.test.", "x.one.test")
METHODS = ("GET", "POST", "PUT", "DELETE", "HEAD", "OPTIONS")


def generate(seed):
    """One table: some triggers that start anywhere, and crowds that each share a first segment."""
    chance = random.Random(seed)
    paths = []
    for first in "pqrst":
        crowd = [[first, *(_piece(chance) for _ in range(chance.randint(1, 3)))]]
        while len(crowd) < 10:
            crowd.append(_relative(chance, chance.choice(crowd)))
        paths += crowd
    paths += [["u", "{v}"], ["u", "éé"]] * 2  # Which is the longer depends on whether bytes are counted.
    for _ in range(chance.randint(0, 4)):
        first = chance.choice([*VARIABLES, "{rest:.*}", "{w:[p-r]}", "{w:(?i)P|Q}", "{rest:.+}", "{user-id}"])
        paths.append([first, *chance.choice(paths)[1 : chance.randint(1, 3)]])
    numbers = chance.sample(range(len(paths)), len(paths))
    triggers = [_trigger(chance, f"t{number}", path) for number, path in zip(numbers, paths, strict=True)]
    aims = chance.choices(list(zip(triggers, paths, strict=True)), k=REQUESTS)
    return Table(triggers, [_request(chance, *aim) for aim in aims])


def _piece(chance):
    [pieces] = chance.choices([WORDS, VARIABLES, EXPRESSIONS, ODDITIES], [38, 24, 28, 10])
    return chance.choice(list(pieces))


def _relative(chance, path):
    """A path that is likely to share requests with this one."""
    at = chance.randint(1, len(path))
    sound = [chance.choice(list(VARIABLES)) if piece in ODDITIES else piece for piece in path]
    changed = [*sound[:at], _piece(chance), *sound[at + 1 :]]
    return chance.choice([path, sound[:at], changed, changed])


def _trigger(chance, name, pieces):
    namespace, path = chance.choice(NAMESPACES), "/" + "/".join(pieces)
    spec = chance.choices(
        [
            {"relativeurl": path},
            {"relativeurl": f"{path}/"},
            {"relativeurl": path, "prefix": ""},
            {"relativeurl": "", "prefix": path},
            {"relativeurl": "", "prefix": f"{path}/"},
            {"relativeurl": f"/{pieces[0]}/a", "prefix": path},
        ],
        [40, 5, 3, 30, 18, 4],
    )[0]
    if chance.random() < 0.25:
        spec["host"] = chance.choice(HOSTS)
    if chance.random() < 0.88:
        spec["methods"] = chance.choice([["GET"], ["GET"], ["GET", "POST"], chance.sample(METHODS, 3)])
    if chance.random() < (0.15 if "methods" in spec else 0.6):
        spec["method"] = chance.choice(METHODS)
    if chance.random() < (0.12 if spec.keys() & {"method", "methods"} else 0.5):
        origins = [{"allowOrigins": [origin]} for origin in ("*", "https://one.test", "https://one.test/path")]
        spec["corsConfig"] = chance.choice([{}, *origins])

    names = [name, f"{name}-b"] if chance.random() < 0.15 else [name]
    spec["functionref"] = {"type": "name", "name": name}
    if len(names) > 1:
        weights = dict(zip(names, chance.choice([(50, 50), (100, 0), (3, 4)]), strict=True))
        spec["functionref"] = {"type": "function-weights", "name": "", "functionweights": weights}
    functions = [f"{namespace}/{each}" for each in names]
    if chance.random() < 0.08:  # It is missing here, whatever another namespace has.
        functions[-1] = f"{chance.choice([each for each in NAMESPACES if each != namespace])}/{names[-1]}"
    return Trigger(namespace, name, spec, functions, chance.randrange(3))


def _request(chance, trigger, pieces):
    """Aimed at this trigger, and then often spoiled."""
    spec = trigger.spec
    texts = [chance.choice(PIECES.get(piece) or [piece]) for piece in pieces]
    if "{" in pieces[0]:
        texts[0] = chance.choice("pqrstz")
    if (spec.get("prefix") or spec["relativeurl"]) != "/" + "/".join(pieces):
        texts.append("")
    if spec.get("prefix") and chance.random() < 0.6:
        texts = [*(texts if texts[-1] else texts[:-1]), *chance.choices(["a", "b", "7", "42"], k=chance.randint(1, 2))]
    path = "/" + quote("/".join(texts), safe="/+(){}")
    if chance.random() < 0.3:
        path = _spoiled(chance, path)

    own = [*spec.get("methods", ()), *filter(None, [spec.get("method")]), *["OPTIONS"] * ("corsConfig" in spec)]
    method = chance.choice(own if own and chance.random() < 0.9 else [*METHODS, "PATCH", "get"])
    host = spec.get("host") or chance.choice([*HOSTS, "other.test"])
    return Request(method, chance.choice(OTHER_HOSTS) if chance.random() < 0.15 else host, path)


def _spoiled(chance, path):
    head, _, last = path.rpartition("/")
    return chance.choice(
        [
            f"{path}/",
            f"{path}//",
            f"{path}b",
            f"/{path}",
            f"{head}//{last}",
            f"{head}/./{last}",
            f"{head}/b/../{last}",
            f"{head}/%2e%2e/{last}",
            f"{path}/..",
            f"{head}%2F{last}" if head else f"{path}%2f",
            f"/%{ord(path[1]):02x}{path[2:]}",
            f"{head}/{quote(last)}",
            f"{path}?to=/a/b%zz",
            f"{path}%3Fa",
            f"{path};a",
            path + chance.choice(["%FF", "%00", "%0A", "%", "%zz"]),
            f"{head}/{last.swapcase()}",
            head or "/",
        ]
    )
