"""Compares a manifest with an object of any kind. It sends nothing.

The server does not store a manifest as it is written. It rewrites `2048Mi` as `2Gi`, and fills in defaults,
in the items of lists too. No list of such rules could be complete, so nsdash keeps none. After a write it
notes the *form* of the server's own answer, and from then on compares that with the form of the object.

An object's form is its value at each path that nsdash answers for. Those are the paths that the manifest
sets, labels and annotations included, and a list is one value. So fields that others add are left alone.
Guard rails are stricter, since adding to one opens it: their form has all that is under each top-level
field that the manifest sets. So are all objects of a TenantProfile.
"""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

from controller.basics.digests import digest
from controller.basics.text import storable
from controller.kube.kinds import MANAGED_BY, profile_of
from controller.kube.paths import Manifest

Form = dict[str, Any]  # By dotted path.

# Each with the fields that the server fills in. Only `surely_differing` needs those.
GUARD_RAILS = {
    "NetworkPolicy": ("policyTypes", "protocol"),
    "ResourceQuota": (),
    "LimitRange": ("default", "defaultRequest"),
}
LONGEST_VALUE, MOST_PATHS = 300, 10

_QUANTITY = re.compile(r"([0-9]{0,30}\.?[0-9]{1,30})(m|k|[MGTPE]|[KMGTPE]i|)")
_UNITS = {"m": Decimal("0.001"), "": Decimal(1), "k": Decimal(1000), "Ki": Decimal(1024)}
for _power, _letter in enumerate("MGTPE", 2):
    _UNITS |= {_letter: Decimal(1000**_power), f"{_letter}i": Decimal(1024**_power)}


def wanted_fields(manifest: Manifest) -> Manifest:
    """The part of a manifest that nsdash keeps in order."""
    fields = {
        name: value for name, value in manifest.items() if name not in ("apiVersion", "kind", "metadata", "status")
    }
    metadata = {}
    for part in ("labels", "annotations"):
        if given := manifest["metadata"].get(part):
            metadata[part] = {key: value for key, value in given.items() if key != MANAGED_BY}
    if metadata:
        fields["metadata"] = metadata
    if is_secret(manifest) and (texts := fields.pop("stringData", None)):  # The server moves it to `data`.
        encoded = {key: base64.b64encode(text.encode()).decode() for key, text in texts.items()}
        fields["data"] = (fields.get("data") or {}) | encoded
    return fields


def is_secret(manifest: Manifest) -> bool:
    return (manifest["apiVersion"], manifest["kind"]) == ("v1", "Secret")


def form_of(actual: Manifest, manifest: Manifest) -> Form:
    """An empty list counts as no value, since the server drops one."""
    paths: Form = {}
    for name, wanted in wanted_fields(manifest).items():
        shape = actual.get(name) if _is_strict(manifest, name) else wanted
        paths.update(_values(name, actual.get(name), shape))
    return {path: value for path, value in paths.items() if value not in (None, [])}


def wanted_form(manifest: Manifest) -> Form:
    """The form that the object would have if the server changed nothing."""
    return form_of(wanted_fields(manifest), manifest)


def hashed(form: Form) -> dict[str, str]:
    """What is stored of a form. It tells which paths differ, in a bounded size for each."""
    return {storable(path): digest(value, 8) for path, value in form.items()}


def differing(one: dict[str, Any], other: dict[str, Any]) -> list[str]:
    return sorted(path for path in one.keys() | other.keys() if one.get(path) != other.get(path))


def surely_differing(actual: Form, manifest: Manifest) -> list[str]:
    """For where nsdash may not write, and so has no answer of the server's: it allows for the usual rewriting."""
    wanted = wanted_form(manifest)
    defaults = GUARD_RAILS.get(manifest["kind"])
    return [
        path
        for path in differing(wanted, actual)
        if not _may_become(wanted.get(path), actual.get(path), defaults)
        and (path in wanted or (defaults is not None and path.rpartition(".")[2] not in defaults))
    ]


def describe(paths: Iterable[str], actual: Form, manifest: Manifest) -> str:
    """What was there, for the history. A Secret's values are never shown."""
    wanted, parts = wanted_form(manifest), []
    for path in paths:
        nothing: object = [] if isinstance(wanted.get(path), list) else None
        value = json.dumps(actual.get(path, nothing))[:LONGEST_VALUE]
        parts.append(f"{path} differed" if is_secret(manifest) else f"{path} was {value}")
    if len(parts) > MOST_PATHS:
        parts[MOST_PATHS:] = [f"and {len(parts) - MOST_PATHS} more"]
    return storable("; ".join(parts))


def no_longer_set(earlier: Iterable[str], actual: Manifest, manifest: Manifest) -> Form:
    """Labels, annotations and top-level fields that a profile set at these paths, and that none sets now.

    They are still nsdash's, so they go. Otherwise a tenant would keep parts of the tier that it has left.
    """
    if not profile_of(manifest):
        return {}
    left: Form = {}
    for path in earlier:
        steps = _outermost(path)
        if _at(manifest, steps) is None and (value := _at(actual, steps)) is not None:
            left[".".join(steps)] = value
    return left


def patch_for(actual: Manifest, manifest: Manifest, dropped: Iterable[str] = ()) -> Manifest:
    """A JSON merge patch. Its version makes sure that the object still has our label."""
    patch = wanted_fields(manifest)
    for name in patch:
        if _is_strict(manifest, name):
            patch[name] = _with_removals(patch[name], actual.get(name))
    for *parents, last in map(_outermost, dropped):
        holder = patch
        for parent in parents:
            holder = holder.setdefault(parent, {})
        holder[last] = None
    version = {"resourceVersion": actual["metadata"]["resourceVersion"]}
    return patch | {"metadata": patch.get("metadata", {}) | version}


def _outermost(path: str) -> list[str]:
    """The steps to a path's label or annotation, whose key may have dots, or else to its top-level field."""
    return path.split(".", 2) if path.startswith("metadata.") else [path.partition(".")[0]]


def _at(value: Any, steps: list[str]) -> Any:
    for step in steps:
        value = value.get(step) if isinstance(value, dict) else None
    return value


def _is_strict(manifest: Manifest, field: str) -> bool:
    return field != "metadata" and (manifest["kind"] in GUARD_RAILS or bool(profile_of(manifest)))


def _values(path: str, actual: Any, shape: Any) -> Iterator[tuple[str, Any]]:
    """The actual value at each path that ends in `shape`."""
    if not isinstance(shape, dict):
        yield path, actual
        return
    for key, inner in shape.items():
        yield from _values(f"{path}.{key}", actual.get(key) if isinstance(actual, dict) else None, inner)


def _with_removals(wanted: Any, actual: Any) -> Any:
    """In a merge patch a null deletes a field. The server then fills its defaults in again."""
    if not (isinstance(wanted, dict) and isinstance(actual, dict)):
        return wanted
    removals = dict.fromkeys(actual.keys() - wanted.keys())
    return removals | {key: _with_removals(value, actual.get(key)) for key, value in wanted.items()}


def _may_become(wanted: Any, actual: Any, defaults: tuple[str, ...] | None) -> bool:
    """`defaults` are the only keys that may have been added. With None, any may."""
    if isinstance(wanted, dict) and isinstance(actual, dict):
        if defaults is not None and actual.keys() - wanted.keys() - set(defaults):
            return False
        return all(_may_become(value, actual.get(key), defaults) for key, value in wanted.items())
    if isinstance(wanted, list) and isinstance(actual, list):
        return len(wanted) == len(actual) and all(
            _may_become(*pair, defaults) for pair in zip(wanted, actual, strict=True)
        )
    if actual is None:
        return not wanted  # The server omits most empty values.
    return bool(wanted == actual) or (amount(wanted) is not None and amount(wanted) == amount(actual))


def amount(value: Any) -> Decimal | None:
    """Of a quantity such as `500m` or `2Gi`."""
    match = _QUANTITY.fullmatch(str(value))
    return Decimal(match[1]) * _UNITS[match[2]] if match else None
