"""A scenario says what to put in the cluster and what to request. It says nothing of the outcome."""

from base64 import b64encode
from dataclasses import dataclass, field
from pathlib import Path

import yaml

FOLDER = Path(__file__).with_name("scenarios")
MODES = ("static", "dynamic", "cluster")


@dataclass(frozen=True)
class Scenario:
    name: str  # Also that of its namespace. In the file, `$NAME` stands for it, and `$TEXT` for it in base64.
    request: dict
    objects: list
    labels: dict = field(default_factory=lambda: {"fission.io/managed": "true"})
    modes: tuple = MODES
    listed: tuple = ("static",)  # The modes in which Fission's Helm values list the namespace.
    steps: tuple = ()  # The request is sent after the objects are in, and again after each step.

    @property
    def namespaces(self):
        return sorted({self.name, *(each["metadata"]["namespace"] for each in self.objects)})


def load_all():
    return [_load(path) for path in sorted(FOLDER.glob("*.yaml"))]


def _load(path):
    fields = _read(path, path.stem)
    included = [each for part in fields.pop("include", ()) for each in _read(FOLDER / "parts" / part, path.stem)]
    objects = [_complete(each, path.stem) for each in (*included, *fields.pop("objects", ()))]
    return Scenario(name=path.stem, objects=objects, **fields)


def _read(path, name):
    return yaml.safe_load(path.read_text().replace("$NAME", name).replace("$TEXT", b64encode(name.encode()).decode()))


def _complete(manifest, namespace):
    return {"apiVersion": "fission.io/v1"} | manifest | {"metadata": {"namespace": namespace} | manifest["metadata"]}
