"""A scenario says what to put in the cluster, what to request, and what is to blame if that fails.

It never says what Fission answers. scenarios/README.md describes the fields.
"""

from base64 import b64encode
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from tests.conformance.lab.editor import patched, title

FOLDER = Path(__file__).with_name("scenarios")
MODES = ("static", "dynamic", "cluster")
RELEASES = ("1.22", "1.27")
LABELLED = {"fission.io/managed": "true"}
THE_REQUEST = "request"  # As `at_fault`: nothing in the cluster is wrong.


@dataclass(frozen=True)
class Cure:
    """What a person does by following the advice."""

    first: str = ""  # What the advice says to do before its command.
    edit: dict = field(default_factory=dict)  # A merge patch for each Kind/name.
    run: str = ""  # Only if no command that nsdash shows changes anything.
    then: str = ""  # What the advice says to do after its command.


@dataclass(frozen=True)
class Step:
    """Some changes, in the order of these fields, and then the request."""

    tenant: str
    request: dict
    heed: str = ""  # The reason of the notices whose commands are run.
    before: str = ""
    objects: tuple = ()
    run: str = ""
    fix: Cure | None = None
    patience: float = 40  # Seconds for which something that is starting may stand still.
    at_fault: str = ""
    cause: str = ""
    warns: str = ""
    spared: str = ""

    def __str__(self):
        made = [f"create {', '.join(map(title, self.objects))}"] if self.objects else []
        heeded = [f"heed {self.heed}"] if self.heed else []
        lines = [*heeded, *self.before.splitlines(), *made, *self.run.splitlines(), *(["the fix"] if self.fix else [])]
        return "; ".join(lines) or "nothing"


@dataclass(frozen=True)
class Scenario:
    name: str  # Also that of its namespace. In the file, `$NAME` stands for it, and `$TEXT` for it in base64.
    steps: tuple
    tenants: tuple  # Its own namespace, and its neighbour's if it has one.
    labels: dict = field(default_factory=LABELLED.copy)
    releases: dict = field(default_factory=lambda: {"1.27": ["dynamic"], "1.22": ["static"]})
    listed: tuple = ("static",)  # The modes in which Fission's Helm values list the tenants.
    alone: bool = False  # It disturbs Fission itself.
    values: dict = field(default_factory=dict)  # Helm values that it needs, and that do no other scenario harm.

    @property
    def namespaces(self):
        return sorted({*self.tenants, *(each["metadata"]["namespace"] for s in self.steps for each in s.objects)})

    def runs_on(self, name, mode):
        """A release that the lab has not met plays the scenarios of the one before it, and so does main."""
        if name == "main":
            return mode == "dynamic" and mode in self.releases.get("main", self.releases.get(RELEASES[-1], ()))
        release = max((each for each in RELEASES if each <= name), default=RELEASES[0])
        return mode in self.releases.get(release, ())


def load_all():
    return [_load(path) for path in sorted(FOLDER.glob("*.yaml"))]


def _load(path):
    """The file's top level is also its first step."""
    name, fields = path.stem, _read(path, path.stem)
    own = {key: fields.pop(key) for key in ("labels", "releases", "listed", "alone", "values") if key in fields}
    later = [{"run": each} if isinstance(each, str) else each for each in fields.pop("steps", ())]
    tenants, theirs = [name], []
    if "neighbour" in fields:
        tenants.append(f"{name}-other")
        theirs = _objects(tenants[1], fields.pop("neighbour"))
    shared = {"tenant": name, "request": fields.get("request", {"path": f"/{name}"})}
    steps = [_step(name, shared | fields, theirs), *(_step(name, shared | each) for each in later)]
    return Scenario(name, tuple(steps), tuple(tenants), **own)


def _step(name, fields, first=()):
    objects = (*first, *_objects(name, fields))
    fix = Cure(**fields.pop("fix")) if "fix" in fields else None
    return Step(objects=objects, fix=fix, **fields)


def _objects(namespace, fields):
    """Takes `include`, `change` and `objects` out of the fields."""
    included = [each for part in fields.pop("include", ()) for each in _read(FOLDER / "parts" / part, namespace)]
    changes = fields.pop("change", {})
    assert changes.keys() <= set(map(title, included)), changes
    changed = [patched(each, changes.get(title(each), {})) for each in included]
    return [_complete(each, namespace) for each in (*changed, *fields.pop("objects", ()))]


def _read(path, name):
    return yaml.safe_load(path.read_text().replace("$NAME", name).replace("$TEXT", b64encode(name.encode()).decode()))


def _complete(manifest, namespace):
    return {"apiVersion": "fission.io/v1"} | manifest | {"metadata": {"namespace": namespace} | manifest["metadata"]}
