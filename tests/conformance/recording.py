"""The files in recordings/: one for each scenario and install, with a moment for each request."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

FOLDER = Path(__file__).with_name("recordings")


@dataclass(frozen=True)
class Moment:
    """The cluster just before a request, and what Fission answered."""

    after: str
    namespace: str
    request: dict
    status: int  # 0 if no answer came in time. For a time or watch trigger, 200 if its function ran.
    body: str  # Only of a 200. Each scenario's functions answer with the name of their namespace.
    at: float
    denied: list  # Which of the rights that nsdash reviews the API server refused.
    archives: list | None  # Those that storagesvc held for these namespaces' Packages, if it answered.
    ran: list  # The commands that nsdash had shown, and that were run just before this.
    objects: dict  # By the name of nsdash's watch.
    heeded: list = field(default_factory=list)  # The notices' commands that were run just before this.
    # Since the last moment: each a time, and the tenant's lines of each pod's /metrics. The first is the baseline.
    readings: list = field(default_factory=list)
    executor_errors: list = field(default_factory=list)  # From its log, about this tenant.


def write(path, moments):
    """One line for each moment, and then one for each of its objects, so that a diff can be read."""
    lines = []
    for moment in moments:
        fields = asdict(moment)
        objects = fields.pop("objects")
        lines.append(json.dumps(fields))
        lines += [json.dumps([kind, raw], sort_keys=True) for kind, listed in objects.items() for raw in listed]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n")


def read(path):
    moments = []
    for line in map(json.loads, path.read_text().splitlines()):
        if isinstance(line, dict):
            moments.append(Moment(**line, objects={}))
        else:
            kind, raw = line
            moments[-1].objects.setdefault(kind, []).append(raw)
    return moments
