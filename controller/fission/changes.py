"""What differs between two projections of one of Fission's objects, in words that may be kept.

Only the fields listed here are ever compared, so a package's contents and the values of variables cannot reach the
history. A projection does not have them in the first place.
"""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from controller.basics.text import storable
from controller.fission.archives import archive_id, safe_url
from controller.fission.needs import FunctionAlias
from controller.fission.objects import Environment, Function, HTTPTrigger, Package, Reference
from controller.fission.triggers import CanaryConfig, KubernetesWatchTrigger, MessageQueueTrigger, TimeTrigger
from controller.kube.kinds import KubeObject

LONGEST_VALUE = 300
A_MOMENT = timedelta(seconds=2)

Spec = dict[str, str]


class Difference(NamedTuple):
    field: str
    old: str
    new: str

    def __str__(self) -> str:
        return f"{self.field} was {self.old or 'unset'}, and is {self.new or 'unset'}"


def spec_of(seen: KubeObject) -> Spec:
    """Each value as short text. One that is not set is empty."""
    return {field: storable(value, LONGEST_VALUE) for field, value in _SPECS[type(seen)](seen).items()}


def differences(old: KubeObject, new: KubeObject) -> list[Difference]:
    before, after = spec_of(old), spec_of(new)
    return [Difference(field, before[field], after[field]) for field in before if before[field] != after[field]]


def has_another_spec(old: KubeObject, new: KubeObject) -> bool:
    """Also in fields that are not kept. A deletion raises the generation too, and on older CRDs a status."""
    if isinstance(old, Package) and isinstance(new, Package) and _code(old) != _code(new):
        return True
    return new.spec_generation != old.spec_generation and (old.deleting, _status(old)) == (new.deleting, _status(new))


def author(old: KubeObject, new: KubeObject, changed: Iterable[Difference], now: datetime) -> str:
    """The field manager that made the change, or "" if that is not certain.

    The server dates each manager's last write to the second, and keeps no trace of one that only removed fields.
    """
    wrote = [manager for manager, time in new.writers.items() if old.writers.get(manager) != time]
    if not wrote and any(each.new for each in changed):  # It may have written twice in one second.
        wrote = [manager for manager, time in new.writers.items() if time >= (now - A_MOMENT).isoformat()]
    return wrote[0] if len(wrote) == 1 else ""


def _code(package: Package) -> object:
    return package.contents, package.archive_keys


def _status(seen: KubeObject) -> object:
    if isinstance(seen, Package):
        return seen.status, seen.updated, seen.log, seen.unmarked
    return [getattr(seen, field, None) for field in ("status", "mark", "refusal", "seen")]


def _named(seen: KubeObject, *references: Reference) -> str:
    return ", ".join(
        each.name if each.namespace in ("", seen.namespace) else f"{each.namespace}/{each.name}" for each in references
    )


_SPECS: dict[type[KubeObject], Callable[[Any], dict[str, object]]] = {
    Environment: lambda seen: {"image": seen.image, "builder": seen.builder_image, "poolsize": seen.poolsize},
    Function: lambda seen: {
        "environment": _named(seen, seen.environment),
        "package": _named(seen, seen.package),
        "executor": seen.executor,
        "minScale": seen.min_scale,
        "specializationTimeout": seen.startup,
        "images": ", ".join(seen.images),
        "configmaps": _named(seen, *seen.config_maps),
        "secrets": _named(seen, *seen.secrets),
    },
    Package: lambda seen: {
        "environment": _named(seen, seen.environment),
        "archives": ", ".join(archive_id(url) or safe_url(url) for url in seen.urls),
        "image": seen.image,
    },
    HTTPTrigger: lambda seen: {
        "host": seen.host,
        "relativeurl": "" if seen.prefix else seen.path,
        "prefix": seen.path if seen.prefix else "",
        "methods": ", ".join(seen.methods),
        "function": ", ".join(seen.functions),
        "alias": seen.alias,
        "version": seen.version,
        "ingress": "".join(seen.ingress or ()),
    },
    TimeTrigger: lambda seen: {"function": seen.function, "cron": seen.source},
    KubernetesWatchTrigger: lambda seen: {
        "function": seen.function,
        "type": seen.source,
        "namespace": seen.watched_namespace,
    },
    MessageQueueTrigger: lambda seen: {
        "function": seen.function,
        "topic": seen.source,
        "mqtkind": "keda" if seen.keda else "fission",
    },
    CanaryConfig: lambda seen: {
        "trigger": seen.trigger,
        "oldfunction": seen.old_function,
        "newfunction": seen.new_function,
        "weightincrement": seen.increment,
        "duration": seen.interval,
    },
    FunctionAlias: lambda seen: {"function": seen.function, "versions": ", ".join(seen.versions)},
}
FOLLOWED = {each.kind.name: each for each in _SPECS}
