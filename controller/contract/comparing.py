"""Compares a manifest with an object of any kind. It sends nothing.

The server does not store a manifest as it is written. It rewrites `2048Mi` as `2Gi`, and fills in defaults,
in the items of lists too. No list of such rules could be complete, so nsdash keeps none. After a write it
notes the *form* of the server's own answer, and from then on compares that with the form of the object.

An object's form is its value at each path that nsdash answers for. Those are the paths that the manifest
sets, labels and annotations included, and a list is one value. So fields that others add are left alone.
Guard rails are stricter, since adding to one opens it: their form has all that is under each top-level
field that the manifest sets. So are all objects of a TenantProfile.
"""

import copy
import json
import re
from collections.abc import Collection, Iterable
from decimal import Decimal
from typing import Any

from controller.basics.digests import digest
from controller.basics.text import storable
from controller.contract.wanted import Content
from controller.kube.paths import Manifest
from controller.kube.reader import Reader

Form = dict[str, Any]  # By dotted path.

# Each with the fields that the server may fill in with any value. Only `surely_differing` needs those.
GUARD_RAILS = {
    "NetworkPolicy": (),  # Its defaults decide what is let in, so `_with_policy_defaults` spells them out.
    "ResourceQuota": (),
    "LimitRange": ("default", "defaultRequest"),
}
_WITH_RULES = ("Role", "ClusterRole")  # The server adds nothing to a rule, and an addition may well narrow it.
LONGEST_VALUE, MOST_PATHS = 300, 10
# The fields whose old values the history may have. They hold only names, selectors and amounts.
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

_QUANTITY = re.compile(r"([0-9]{0,30}\.?[0-9]{1,30})(m|k|[MGTPE]|[KMGTPE]i|)")
_UNITS = {"m": Decimal("0.001"), "": Decimal(1), "k": Decimal(1000), "Ki": Decimal(1024)}
for _power, _letter in enumerate("MGTPE", 2):
    _UNITS |= {_letter: Decimal(1000**_power), f"{_letter}i": Decimal(1024**_power)}


def form_of(actual: Manifest, wanted: Content) -> Form:
    """An empty list counts as no value, since the server drops one."""
    form: Form = {}
    for name, value in wanted.fields.items():
        _note_values(form, name, actual.get(name), actual.get(name) if _is_strict(wanted, name) else value)
    return form


def wanted_form(wanted: Content) -> Form:
    """The form that the object would have if the server changed nothing."""
    return form_of(wanted.fields, wanted)


def hashed(form: Form) -> dict[str, str]:
    """What is stored of a form. It tells which paths differ, in a bounded size for each."""
    return {storable(path): digest(value, 8) for path, value in form.items()}


def differing(one: dict[str, Any], other: dict[str, Any]) -> list[str]:
    return sorted(path for path in one.keys() | other.keys() if one.get(path) != other.get(path))


def surely_differing(actual: Form, wanted: Content) -> list[str]:
    """For where nsdash may not write, and so has no answer of the server's: it allows for the usual rewriting."""
    form = wanted_form(wanted)
    if wanted.kind == "NetworkPolicy":
        form, actual = _with_policy_defaults(form), _with_policy_defaults(actual)
    defaults = GUARD_RAILS.get(wanted.kind)
    may_be_added = () if wanted.kind in _WITH_RULES else defaults
    return [
        path
        for path in differing(form, actual)
        if not _may_become(form.get(path), actual.get(path), may_be_added)
        and (path in form or (defaults is not None and path.rpartition(".")[2] not in defaults))
    ]


def describe(paths: Collection[str], actual: Form, wanted: Content) -> str:
    """What was there, for the history. Where `may_show` forbids the value, it only names the path."""
    parts = []
    form = {} if actual.keys() >= set(paths) else wanted_form(wanted)  # Needed only to word an absent value.
    for path in paths:
        nothing: object = [] if isinstance(form.get(path), list) else None
        value = json.dumps(actual.get(path, nothing))[:LONGEST_VALUE]
        parts.append(f"{path} was {value}" if may_show(wanted.kind, path, value) else f"{path} differed")
    if len(parts) > MOST_PATHS:
        parts[MOST_PATHS:] = [f"and {len(parts) - MOST_PATHS} more"]
    return storable("; ".join(parts))


def may_show(kind: str, path: str, value: str) -> bool:
    """`value` is JSON. Any field that is not listed may hold a credential, since a profile can have any kind."""
    if kind == "Secret":
        return False
    shown = (*_SHOWN_OF_ANY_KIND, *_SHOWN.get(kind, ()))
    return value in ("null", "[]", "true", "false") or any(f"{path}.".startswith(f"{each}.") for each in shown)


def no_longer_set(earlier: Iterable[str], actual: Manifest, wanted: Content) -> Form:
    """Labels, annotations and top-level fields that a profile set at these paths, and that none sets now.

    They are still nsdash's, so they go. Otherwise a tenant would keep parts of the tier that it has left.
    """
    if not wanted.profile:
        return {}
    left: Form = {}
    for path in earlier:
        steps = _outermost(path)
        if _at(wanted.fields, steps) is None and (value := _at(actual, steps)) is not None:
            left[".".join(steps)] = value
    return left


def patch_for(actual: Manifest, wanted: Content, dropped: Iterable[str] = ()) -> Manifest:
    """A JSON merge patch."""
    patch = {
        name: _with_removals(value, actual.get(name)) if _is_strict(wanted, name) else value
        for name, value in wanted.fields.items()
    }
    for path in dropped:
        patch = _with_value(patch, _outermost(path), None)
    return patch


def _with_policy_defaults(form: Form) -> Form:
    filled = copy.deepcopy(form)
    filled.setdefault("spec.policyTypes", ["Ingress", "Egress"] if "spec.egress" in form else ["Ingress"])
    for rule in (*filled.get("spec.ingress", ()), *filled.get("spec.egress", ())):
        for port in Reader(rule).each("ports") if isinstance(rule, dict) else ():
            port.raw.setdefault("protocol", "TCP")
    return filled


def _with_value(holder: Manifest, steps: list[str], value: Any) -> Manifest:
    """A copy."""
    first, *rest = steps
    return holder | {first: _with_value(holder.get(first, {}), rest, value) if rest else value}


def _outermost(path: str) -> list[str]:
    """The steps to a path's label or annotation, whose key may have dots, or else to its top-level field."""
    return path.split(".", 2) if path.startswith("metadata.") else [path.partition(".")[0]]


def _at(value: Any, steps: list[str]) -> Any:
    for step in steps:
        value = value.get(step) if isinstance(value, dict) else None
    return value


def _is_strict(wanted: Content, field: str) -> bool:
    return field != "metadata" and (wanted.kind in GUARD_RAILS or bool(wanted.profile))


def _note_values(form: Form, path: str, actual: Any, shape: Any) -> None:
    """Add the actual value at each path that ends in `shape`."""
    if not isinstance(shape, dict):
        if actual is not None and actual != []:
            form[path] = actual
    elif isinstance(actual, dict):
        for key, inner in shape.items():
            _note_values(form, f"{path}.{key}", actual.get(key), inner)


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
