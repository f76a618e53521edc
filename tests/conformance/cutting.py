"""Cuts a cluster's objects down to the fields that nsdash reads."""

import threading
import time
from urllib.parse import urlencode

from msgspec.structs import replace

from controller.fission.services import FEATURE_SWITCHES
from controller.kube.errors import ApiError
from controller.kube.kinds import MANAGED_BY, project
from controller.kube.paths import resource_path
from controller.kube.reader import Reader
from tests.support.objects import KINDS

# No judge reads RBAC objects: a recording holds what the API server said of each right instead.
UNRECORDED = ("TenantProfile", "RoleBinding", "ClusterRole", "ClusterRoleBinding")
# What `project` itself reads of every object.
METADATA = ("name", "namespace", "uid", "creationTimestamp", "deletionTimestamp")
# Variables that matter to nsdash, though they are not among the settings that it keeps.
TELLING = (
    *("AUTH_USERNAME", "FISSION_INTERNAL_AUTH_SECRET", "STORAGE_S3_BUCKET_NAME"),
    *(switch for _, switch in FEATURE_SWITCHES.values()),
)
PERIOD = 1


def list_path(kind):
    path = resource_path(kind.api_version, kind.plural, "fission" if kind.in_fission_namespace else "")
    return f"{path}?{urlencode({'labelSelector': kind.selector})}"


class Survey:
    """What nsdash's watches show. Scenarios share each reading, or the lab would do little else than list."""

    def __init__(self, cluster):
        self._cluster, self._lock = cluster, threading.Lock()
        self._taken, self._objects = 0.0, {}

    def of(self, namespaces):
        """When it was read, which is after this call, and by kind each object with its projection."""
        asked = time.monotonic()
        with self._lock:
            if self._taken < asked:
                time.sleep(max(0, self._taken + PERIOD - time.monotonic()))
                self._taken = time.monotonic()
                self._objects = {kind: self._list(KINDS[kind]) for kind in KINDS if kind not in UNRECORDED}
            taken, objects = self._taken, self._objects
        found = {}
        for kind, listed in objects.items():
            wanted = {*namespaces, "fission", "", *(["kube-system"] if kind == "Namespace" else [])}
            if kept := [(raw, seen) for raw, seen in listed if seen and seen.namespace in wanted]:
                found[kind] = kept
        return taken, found

    def _list(self, declared):
        try:
            listed = self._cluster.request("GET", list_path(declared.kind))["items"]
        except ApiError as error:
            if error.status != 404:
                raise
            return []
        return [(raw, project(declared, raw)) for raw in listed]


def cut(kind, raw):
    """Runs the product's own `read` and keeps what it asked for, so there is no list to keep in step."""
    reader, declared = _Noting(raw), KINDS[kind]
    declared.read(reader)
    for field in METADATA:
        reader.text(f"metadata.{field}")
    reader.mapping("metadata.labels").get(MANAGED_BY)
    if reader.text("metadata.deletionTimestamp"):
        reader.sequence("metadata.finalizers")
    kept, seen = reader.kept(), project(declared, raw)
    if kind == "FissionService":  # It passed over most variables, having read only their names.
        for container in kept["spec"]["template"]["spec"]["containers"]:
            if "env" in container:
                container["env"] = [each for each in container["env"] if each["name"] in (*seen.env, *TELLING)]
    # Only repairs and the history read these, and a recording is for the judges.
    unjudged = {name: getattr(seen, name) for name in ("revision", "spec_generation", "writers")}
    assert replace(project(declared, kept), **unjudged) == seen, kept
    return kept


class _Noting(Reader):
    """A Reader that can rebuild the part of its object that was read."""

    def __init__(self, raw):
        super().__init__(raw)
        self._read = []  # Each a path, and a function that gives the value to keep there.

    def value(self, path, kind):
        found = super().value(path, kind)
        if found is not None:
            self._read.append((path, lambda: found))
        return found

    def mapping(self, path):
        found = _NotingMapping(super().value(path, dict) or {})
        self._read.append((path, found.kept))
        return found

    def each(self, path):
        readers = [_Noting(item) for item in super().value(path, list) or ()]
        self._read.append((path, lambda: [reader.kept() for reader in readers]))
        return readers

    def kept(self):
        kept = {}
        for path, get in self._read:
            if (value := get()) not in ({}, []):
                for step in reversed(path.split(".")):
                    value = {step: value}
                kept = _merged(kept, value)
        return kept


class _NotingMapping(dict):
    """If keys are looked up in it, only those count as read. Otherwise all of it does."""

    asked = ()

    def get(self, key, default=None):
        self.asked += (key,)
        return super().get(key, default)

    def kept(self):
        return {key: value for key, value in self.items() if key in self.asked or not self.asked}


def _merged(one, other):
    if isinstance(one, dict) and isinstance(other, dict):
        return one | {key: _merged(one.get(key), value) for key, value in other.items()}
    if isinstance(one, list) and isinstance(other, list):
        return [_merged(*pair) for pair in zip(one, other, strict=True)]
    return other
