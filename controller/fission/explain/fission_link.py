"""The link for Fission's own services. It is there only while one that is needed is not up, and then comes first."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from controller.fission.control_plane import ServiceState
from controller.fission.explain.facts import Check
from controller.fission.install import Served
from controller.fission.judges import dependencies
from controller.fission.judges.function_verdicts import FunctionState, Workloads
from controller.fission.judges.functions import judge_function
from controller.fission.objects import Executor, Function, Package
from controller.fission.services import ServiceName
from controller.fission.view import TenantView

NAME = "fission"


def for_router(view: TenantView) -> list[Check]:
    return _link(view, {ServiceName.ROUTER})


def for_functions(view: TenantView, functions: Sequence[Function], through: Iterable[ServiceName]) -> list[Check]:
    needed, workloads = {ServiceName.ROUTER, *through}, Workloads(view)
    if view.served == Served.NO:
        needed |= dependencies.of_tenant(view)
    for function in functions:
        needed |= dependencies.of_state(function)
        serving = judge_function(view, function, workloads).state == FunctionState.SERVING
        if not serving or (function.executor == Executor.POOLMGR and not view.install.router_finds_pods_of(view.name)):
            needed.add(ServiceName.EXECUTOR)
        if not serving and (package := view.follow(Package, function.package)):
            needed |= dependencies.of_package(package)
    if (link := _link(view, needed)) or not functions:
        return link
    if pooled := all(function.executor == Executor.POOLMGR for function in functions):
        doubt = "This function's warm pods go on answering, and a request that needs another pod fails."
    else:
        doubt = "This function's pods are running, but it answers only while the router remembers their address."
    return [
        replace(each, ok=each.ok or pooled, message=f"{each.message} {doubt}", verified=False)
        for each in _link(view, {ServiceName.EXECUTOR})
    ]


def _link(view: TenantView, needed: set[ServiceName]) -> list[Check]:
    plane = view.control_plane
    if down := [name for name in plane.down if name in needed]:
        return [Check.failed(NAME, plane.outage(down[0]))]
    if restarting := [name for name in sorted(needed) if plane.state(name) == ServiceState.RESTARTING]:
        return [Check(NAME, True, f"Fission's {restarting[0]} is restarting.", verified=False)]
    return []
