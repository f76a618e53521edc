"""The components that run: nsdash's own, and those that NSDASH_COMPONENTS names."""

import re
from collections.abc import Iterable
from functools import cache

from django.utils.module_loading import import_string

from controller.components.accounts import Accounts
from controller.components.buildermgr import Environments, Packages
from controller.components.contract import Component
from controller.components.executor import Container, NewDeploy, PoolManager
from controller.components.router import Router
from controller.components.storagesvc import Storage
from controller.components.tenancy import Tenancy
from controller.errors import StartupError
from controller.text import one_line

BUILT_IN: tuple[type[Component], ...] = (
    Accounts,
    Tenancy,
    PoolManager,
    NewDeploy,
    Container,
    Environments,
    Packages,
    Router,
    Storage,
)


@cache
def load(extra: tuple[str, ...]) -> dict[str, Component]:
    components: dict[str, Component] = {}
    for source in (*BUILT_IN, *extra):
        try:
            register(components, import_string(source.replace(":", ".")) if isinstance(source, str) else source)
        except Exception as error:
            raise StartupError(f"NSDASH_COMPONENTS: cannot register {source}: {one_line(error)}.") from None
    _check_order(components, components, ())
    return components


def register(components: dict[str, Component], kind: object) -> None:
    if not (isinstance(kind, type) and issubclass(kind, Component)):
        raise TypeError("it is not a subclass of controller.components.Component")
    if missing := sorted(kind.__abstractmethods__):
        raise TypeError(f"it must implement {' and '.join(missing)}")
    component = kind()
    if not re.fullmatch(r"[a-z0-9][-a-z0-9_.]{0,99}", getattr(component, "name", "")):
        raise ValueError("it needs a `name` of lower-case letters, digits, dots and hyphens")
    if component.name in components:
        raise ValueError(f"the name {component.name} is taken")
    components[component.name] = component


def _check_order(components: dict[str, Component], names: Iterable[str], waiting: tuple[str, ...]) -> None:
    for name in names:
        if name in waiting:
            raise StartupError(f"NSDASH_COMPONENTS: detach_after forms a circle: {', '.join(waiting)}.")
        if name in components:
            _check_order(components, components[name].detach_after, (*waiting, name))
