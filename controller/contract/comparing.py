"""Compares a manifest with a live object of any kind, without making requests.

The API server does not store a manifest as written. It rewrites `2048Mi` as `2Gi` and fills in defaults, even inside
lists. No list of such rules could be complete. So after each write nsdash remembers the *form* of the server's
response, and from then on compares the live object's form with the remembered form.

A form maps dotted paths, such as `spec.hard.pods`, to an object's values. It has only the paths that the manifest sets,
including labels and annotations, and a list counts as one value. Fields that others add are therefore ignored.

Guard rails (NetworkPolicy, ResourceQuota, LimitRange) are compared strictly, because an added field can weaken them.
Their form has everything under each top-level field that the manifest sets. Every object of a TenantProfile is compared
strictly too.
"""

import copy
import json
from collections.abc import Collection, Iterable
from typing import Any

from controller.basics.digests import digest
from controller.basics.text import storable
from controller.contract.wanted import Content
from controller.kube.paths import Manifest
from controller.kube.quantities import amount
from controller.kube.reader import Reader

Form = dict[str, Any]  # By dotted path.

# Maps each kind to the fields that the server may default to any value, which `surely_differing` ignores.
GUARD_RAILS = {
    "NetworkPolicy": (),  # Its defaults decide what is let in, so `_with_policy_defaults` spells them out.
    "ResourceQuota": (),
    "LimitRange": ("default", "defaultRequest"),
}
_RBAC_ROLE_KINDS = ("Role", "ClusterRole")  # The server adds no defaults to a rule, so an added field is a real change.
MAX_VALUE_LENGTH, MAX_PATHS = 300, 10
# The fields whose old values may appear in history. They hold only names, selectors and amounts.
_SHOWN_OF_ANY_KIND = ("metadata.labels", "spec.replicas")
_SHOWN = {
    "ResourceQuota": ("spec.hard", "spec.scopes", "spec.scopeSelector"),
    "LimitRange": ("spec.limits",),
    "NetworkPolicy": ("spec.podSelector", "spec.policyTypes", "spec.ingress", "spec.egress"),
    "PodDisruptionBudget": ("spec.selector", "spec.minAvailable", "spec.maxUnavailable"),
    "ServiceAccount": ("secrets", "imagePullSecrets"),
    "Role": ("rules",),
    "ClusterRole": ("rules", "aggregationRule"),
    "RoleBinding": ("roleRef", "subjects"),
    "ClusterRoleBinding": ("roleRef", "subjects"),
    "FissionTenant": ("spec.namespace",),
}


def form_of(actual: Manifest, wanted: Content) -> Form:
    """Return the form of `actual`. An empty list counts as unset, because the server drops empty lists."""
    form: Form = {}
    for name, value in wanted.fields.items():
        shape = actual.get(name) if _is_strict(wanted, name) else value
        _collect_values(form, name, actual.get(name), shape)
    return form


def wanted_form(wanted: Content) -> Form:
    """Return the form that the object would have if the server stored the manifest unchanged."""
    return form_of(wanted.fields, wanted)


def hashed(form: Form) -> dict[str, str]:
    """Hash each value for storage. The hashes are short, and still show which paths differ."""
    return {storable(path): digest(value, 8) for path, value in form.items()}


def differing(one: dict[str, Any], other: dict[str, Any]) -> list[str]:
    return sorted(path for path in one.keys() | other.keys() if one.get(path) != other.get(path))


def surely_differing(actual: Form, wanted: Content) -> list[str]:
    """Return the paths that differ by more than the server's usual defaults and rewritten quantities.

    Use this when nsdash may not write the object, and so has no response from the server to compare with.
    """
    form = wanted_form(wanted)
    if wanted.kind == "NetworkPolicy":
        form, actual = _with_policy_defaults(form), _with_policy_defaults(actual)
    defaults = GUARD_RAILS.get(wanted.kind)
    may_be_added = () if wanted.kind in _RBAC_ROLE_KINDS else defaults
    paths = []
    for path in differing(form, actual):
        if _is_equivalent(form.get(path), actual.get(path), may_be_added):
            continue
        field = path.rpartition(".")[2]
        # A path that the manifest does not set matters only in a guard rail, and only if it is not a default.
        if path in form or (defaults is not None and field not in defaults):
            paths.append(path)
    return paths


def describe(paths: Collection[str], actual: Form, wanted: Content) -> str:
    """Describe the old values at these paths, for history. A value that `may_show` forbids is left out."""
    parts = []
    form = wanted_form(wanted)
    for path in paths:
        value = _as_json(actual, path, form)
        parts.append(f"{path} was {value}" if may_show(wanted.kind, path, value) else f"{path} differed")
    return _joined(parts)


def describe_drift(paths: Collection[str], actual: Form, wanted: Form, kind: str) -> str:
    """Describe the present and the wanted values at these paths. A value that `may_show` forbids is left out."""
    parts = []
    for path in paths:
        present, right = _as_json(actual, path, wanted), _as_json(wanted, path, actual)
        part = f"{path} is {_or_unset(present)}" if may_show(kind, path, present) else f"{path} has another value"
        parts.append(f"{part}, and should be {_or_unset(right)}" if may_show(kind, path, right) else part)
    return _joined(parts)


def _as_json(form: Form, path: str, other: Form) -> str:
    """The value at a path. If it is unset where the other form has a list, it is an empty list."""
    nothing: object = [] if isinstance(other.get(path), list) else None
    return json.dumps(form.get(path, nothing))[:MAX_VALUE_LENGTH]


def _or_unset(value: str) -> str:
    return "unset" if value == "null" else value


def _joined(parts: list[str]) -> str:
    rest = [f"and {len(parts) - MAX_PATHS} more"] if len(parts) > MAX_PATHS else []
    return storable("; ".join([*parts[:MAX_PATHS], *rest]))


def may_show(kind: str, path: str, value: str) -> bool:
    """Return whether history may show this JSON value.

    A profile can contain any kind, so any field that is not listed as safe may hold a credential.
    """
    if kind == "Secret":
        return False
    shown = (*_SHOWN_OF_ANY_KIND, *_SHOWN.get(kind, ()))
    return value in ("null", "[]", "true", "false") or any(f"{path}.".startswith(f"{each}.") for each in shown)


def no_longer_set(earlier: Iterable[str], actual: Manifest, wanted: Content) -> Form:
    """Return the labels, annotations and top-level fields that a profile set `earlier` and no longer sets.

    nsdash removes these fields. Otherwise a tenant that moves to another tier would keep parts of the old tier.
    """
    if not wanted.profile:
        return {}
    left: Form = {}
    for path in earlier:
        steps = _removal_steps(path)
        if _value_at(wanted.fields, steps) is None and (value := _value_at(actual, steps)) is not None:
            left[".".join(steps)] = value
    return left


def patch_for(actual: Manifest, wanted: Content, dropped: Iterable[str] = ()) -> Manifest:
    """Return the JSON merge patch that makes `actual` match the manifest and removes the `dropped` paths."""
    patch = {
        name: _with_removals(value, actual.get(name)) if _is_strict(wanted, name) else value
        for name, value in wanted.fields.items()
    }
    for path in dropped:
        patch = _with_value(patch, _removal_steps(path), None)
    return patch


def _with_policy_defaults(form: Form) -> Form:
    filled = copy.deepcopy(form)
    filled.setdefault("spec.policyTypes", ["Ingress", "Egress"] if "spec.egress" in form else ["Ingress"])
    for rule in (*filled.get("spec.ingress", ()), *filled.get("spec.egress", ())):
        for port in Reader(rule).each("ports") if isinstance(rule, dict) else ():
            port.raw.setdefault("protocol", "TCP")
    return filled


def _with_value(holder: Manifest, steps: list[str], value: Any) -> Manifest:
    """Return a copy of `holder` with `value` set at the path `steps`."""
    first, *rest = steps
    return holder | {first: _with_value(holder.get(first, {}), rest, value) if rest else value}


def _removal_steps(path: str) -> list[str]:
    """Return the keys that lead to a path's label, annotation or top-level field. A label's key may have dots."""
    return path.split(".", 2) if path.startswith("metadata.") else [path.partition(".")[0]]


def _value_at(value: Any, steps: list[str]) -> Any:
    for step in steps:
        value = value.get(step) if isinstance(value, dict) else None
    return value


def _is_strict(wanted: Content, field: str) -> bool:
    return field != "metadata" and (wanted.kind in GUARD_RAILS or bool(wanted.profile))


def _collect_values(form: Form, path: str, actual: Any, shape: Any) -> None:
    """Add to `form` the value that `actual` has at each leaf of `shape`."""
    if not isinstance(shape, dict):
        if actual is not None and actual != []:
            form[path] = actual
    elif isinstance(actual, dict):
        for key, inner in shape.items():
            _collect_values(form, f"{path}.{key}", actual.get(key), inner)


def _with_removals(wanted: Any, actual: Any) -> Any:
    """Return `wanted` with a null for each extra key of `actual`.

    In a merge patch a null deletes the field. The server then fills in its defaults again.
    """
    if not (isinstance(wanted, dict) and isinstance(actual, dict)):
        return wanted
    removals = dict.fromkeys(actual.keys() - wanted.keys())
    return removals | {key: _with_removals(value, actual.get(key)) for key, value in wanted.items()}


def _is_equivalent(wanted: Any, actual: Any, defaults: tuple[str, ...] | None) -> bool:
    """Return whether the server could have stored `wanted` as `actual`.

    `defaults` lists the only keys that the server may have added. None allows any key.
    """
    if isinstance(wanted, dict) and isinstance(actual, dict):
        if defaults is not None and actual.keys() - wanted.keys() - set(defaults):
            return False
        return all(_is_equivalent(value, actual.get(key), defaults) for key, value in wanted.items())
    if isinstance(wanted, list) and isinstance(actual, list):
        return len(wanted) == len(actual) and all(
            _is_equivalent(*pair, defaults) for pair in zip(wanted, actual, strict=True)
        )
    if actual is None:
        return not wanted  # The server omits most empty values.
    return bool(wanted == actual) or (amount(wanted) is not None and amount(wanted) == amount(actual))
