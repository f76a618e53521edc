"""The components that run: nsdash's own, and those that NSDASH_COMPONENTS names."""

import re
from collections.abc import Iterable
from functools import cache

from django.utils.module_loading import import_string

from controller.basics.errors import StartupError
from controller.basics.text import one_line
from controller.components.accounts import Accounts
from controller.components.buildermgr import Environments, Packages
from controller.components.executor import Container, NewDeploy, PoolManager
from controller.components.profiles import Profiles
from controller.components.router import Router
from controller.components.storagesvc import Storage
from controller.components.tenancy import Tenancy
from controller.components.triggers import Triggers
from controller.config import Config
from controller.contract.component import Component
from controller.fission.kinds import UnknownDefinition
from controller.fission.objects import FissionTenant, Function
from controller.fission.related_objects import RouterPolicy
from controller.fission.workloads import FissionPod, FissionService
from controller.kube.kinds import Kind, KubeObject
from controller.kube.objects import ClusterRole, ClusterRoleBinding, KubeNamespace, RoleBinding, ServiceAccount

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
    Triggers,
    Profiles,
)
# What the lifecycle itself reads: to onboard, to prove access, to detect Fission, and to hold a removal.
ALWAYS_READ: tuple[type[KubeObject], ...] = (
    KubeNamespace,
    ServiceAccount,
    RoleBinding,
    ClusterRole,
    ClusterRoleBinding,
    FissionService,
    FissionPod,
    RouterPolicy,
    UnknownDefinition,
    FissionTenant,
    Function,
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
    _check_kinds(component, components.values())
    components[component.name] = component


def kinds_read(components: Iterable[Component], config: Config | None = None) -> list[type[KubeObject]]:
    """Each gets one watch. Given the settings, those that they leave off are left out."""
    kinds = dict.fromkeys([*ALWAYS_READ, *(kind for component in components for kind in component.reads)])
    return [each for each in kinds if not (config and each.kind.only_with) or getattr(config, each.kind.only_with)]


def _check_kinds(component: Component, others: Iterable[Component]) -> None:
    for each in component.reads:
        if not isinstance(getattr(each, "kind", None), Kind):
            raise TypeError(f"{each.__name__} needs a `kind`")
    names = [each.kind.name for each in kinds_read([*others, component])]
    for name in names:
        if names.count(name) > 1 or "/" in name:
            raise ValueError(f"the name {name} is taken by another kind; give its Kind an `alias` of letters")


def _check_order(components: dict[str, Component], names: Iterable[str], waiting: tuple[str, ...]) -> None:
    for name in names:
        if name in waiting:
            raise StartupError(f"NSDASH_COMPONENTS: detach_after forms a circle: {', '.join(waiting)}.")
        if name in components:
            _check_order(components, components[name].detach_after, (*waiting, name))
