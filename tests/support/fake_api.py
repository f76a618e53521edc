"""An API server in memory, with just enough of one for the profiles' component. It is for property tests."""

from copy import deepcopy
from itertools import count
from types import SimpleNamespace

from controller.kube.errors import ApiError
from controller.kube.paths import guess_plural, path_of


class FakeApi:
    def __init__(self, on_change):
        """`on_change` gets each object before and after, as a watch would tell of it."""
        self.objects, self._on_change, self._numbers = {}, on_change, count(1)
        self.on_request = lambda method, manifest: None  # For each write of nsdash's.
        self.discovery = SimpleNamespace(resource=self._resource)
        self.rights = SimpleNamespace(allow=self._allow)

    def put(self, manifest):
        manifest, number = deepcopy(manifest), next(self._numbers)
        before = self.objects.get(path_of(manifest))
        uid = before["metadata"]["uid"] if before else f"uid-{number}"
        manifest["metadata"] |= {"uid": uid, "resourceVersion": str(number), "generation": number}
        self.objects[path_of(manifest)] = manifest
        self._on_change(before, manifest)
        return deepcopy(manifest)

    def delete(self, manifest):
        if before := self.objects.pop(path_of(manifest), None):
            self._on_change(before, None)

    def all(self, kind=None, namespace=None):
        return [
            deepcopy(each)
            for each in self.objects.values()
            if kind in (None, each["kind"]) and namespace in (None, each["metadata"].get("namespace"))
        ]

    async def find(self, path):
        if "customresourcedefinitions" in path:
            return {"metadata": {}}
        return deepcopy(self.objects.get(path))

    async def pages(self, path, query, names_only):
        yield {"items": [each for at, each in self.objects.items() if at.startswith(f"{path}/")]}

    async def request(self, method, path, body):
        live = self.objects.get(path.partition("?")[0])
        if method == "POST":
            if path_of(body) in self.objects:
                raise ApiError(409, "AlreadyExists", path)
            self.on_request(method, body)
            return self.put(body)
        if live is None:
            raise ApiError(404, "NotFound", path)
        if method == "DELETE":
            self.on_request(method, live)
            return self.delete(live)
        self.on_request(method, _merged(live, body))
        return self.put(_merged(live, body))

    async def _resource(self, api_version, kind):
        return SimpleNamespace(plural=guess_plural(kind), namespaced=True) if api_version.endswith("v1") else None

    async def _allow(self, *_):
        return True


def _merged(before, patch):
    if not (isinstance(before, dict) and isinstance(patch, dict)):
        return patch
    merged = before | {key: _merged(before.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in merged.items() if value is not None}
