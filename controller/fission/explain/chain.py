"""The links that every way of invoking a function shares, in order."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from controller.config import Mode
from controller.findings import Fix
from controller.fission.explain import fission_link, tenant_links, traffic_link
from controller.fission.explain.facts import Check, Facts
from controller.fission.explain.function_links import function_links
from controller.fission.function_refs import FunctionRef
from controller.fission.install import Served
from controller.fission.judges.function_verdicts import FunctionState, Link, Workloads
from controller.fission.judges.functions import judge_function
from controller.fission.judges.unknown_conditions import unknown_conditions
from controller.fission.objects import Environment, Executor, FissionObject, Function, Package
from controller.fission.services import ServiceName
from controller.fission.view import TenantView


def chain(
    facts: Facts,
    namespace: str,
    trigger_links: Sequence[Check],
    refs: Sequence[FunctionRef],
    *,
    trigger: FissionObject | None = None,
    routed: bool = False,
    through: Iterable[ServiceName] = (),
    component: str = "router",
) -> list[Check]:
    """All the links from a trigger to the pods of the functions that it invokes.

    `trigger_links` are the checks of the trigger itself. `through` is the services of Fission that the trigger
    needs, and `component` is the component of nsdash that reviews their access. `routed` says that the router has
    a route for the trigger, whether or not the namespace is served.
    """
    view, standing = facts.view(namespace), facts.standing(namespace)
    functions = [function for ref in refs for function in view.pins.behind(ref)]
    tenancy = [tenant_links.label(view, standing), tenant_links.served(view)]
    if routed and view.served == Served.NO and _answer_while_unserved(view, functions):
        note = "The router has this route all the same, and the function can answer without Fission's help."
        tenancy = [each if each.ok else replace(each, ok=True, message=f"{each.message} {note}") for each in tenancy]
    fission, functions_own = fission_link.for_functions(view, functions, through), list(function_links(view, refs))
    if fission:  # A warm pod is of no use while Fission cannot hand it a request.
        functions_own = [
            replace(each, verified=False) if each.ok and each.name == Link.WORKLOAD else each for each in functions_own
        ]
    return [
        *fission,
        *trigger_links,
        *tenancy,
        tenant_links.access(standing, {component, *_components(view, functions)}),
        *functions_own,
        *_unknown_conditions(view, trigger, functions),
        *traffic_link.for_functions(facts, view, [each.name for each in functions]),
    ]


def _unknown_conditions(view: TenantView, trigger: FissionObject | None, functions: list[Function]) -> list[Check]:
    objects: list[FissionObject | None] = [trigger]
    for each in functions:
        objects.append(view.get(Function, each.name))
        objects += [view.follow(Package, each.package), view.follow(Environment, each.environment)]
    own = {each.title: each for each in objects if each and each.namespace == view.name}
    return [
        Check("conditions", True, each.message, Fix.of(each.fix), verified=False)
        for each in unknown_conditions(own.values())
    ]


def _components(view: TenantView, functions: list[Function]) -> Iterator[str]:
    """The components of nsdash that review the access which these functions need."""
    for function in functions:
        yield f"executor.{function.executor}"
        if (package := view.follow(Package, function.package)) and package.needs_buildermgr:
            yield from ("buildermgr.packages", "buildermgr.environments")


def _answer_while_unserved(view: TenantView, functions: list[Function]) -> bool:
    """A Deployment that is left over still answers. In cluster mode the executor even starts a container's."""
    workloads = Workloads(view)

    def answers(function: Function) -> bool:
        if function.executor == Executor.POOLMGR:
            return False
        if function.executor == Executor.CONTAINER and view.install.mode == Mode.CLUSTER:
            return True
        return judge_function(view, function, workloads).state == FunctionState.SERVING

    return bool(functions) and all(map(answers, functions))
