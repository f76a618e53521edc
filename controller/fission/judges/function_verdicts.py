"""The verdict on one function, and an index of the workloads that decide it."""

from collections import defaultdict
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import TypeVar

from controller.findings import Finding, Reason, Result, Unchecked
from controller.fission.judges import stale_tokens
from controller.fission.judges.readiness import Readiness, Stage
from controller.fission.objects import Function
from controller.fission.view import TenantView
from controller.fission.workloads import Workload
from controller.kube.kinds import KubeObject

W = TypeVar("W", bound=Workload)


class FunctionState(StrEnum):
    SERVING = "serving"
    IDLE = "idle"
    STARTING = "starting"
    BROKEN = "broken"
    UNKNOWN = "unknown"


class Link(StrEnum):
    """What a function needs, in order."""

    FUNCTION = "function"
    ENVIRONMENT = "environment"
    PACKAGE = "package"
    WORKLOAD = "workload"


@dataclass(frozen=True)
class FunctionVerdict:
    state: FunctionState
    message: str
    link: Link = Link.WORKLOAD  # The link that decided the state. The links before it are in order.
    address: str = ""
    findings: tuple[Finding, ...] = ()
    recheck_in: float | None = None
    unchecked: tuple[Unchecked, ...] = ()


def broken(link: Link, *findings: Finding) -> FunctionVerdict:
    return FunctionVerdict(FunctionState.BROKEN, findings[0].message, link, findings=findings)


def with_stuck_rollout(verdict: FunctionVerdict, subject: KubeObject, stuck: Readiness | None) -> FunctionVerdict:
    """Add a warning if the function answers only from old pods, because the newest ones are stuck."""
    if stuck is None:
        return verdict
    message = f"The newest pods do not come up, so older ones may go on serving old code: {stuck.cause}."
    finding = Finding("warning", Reason.ROLLOUT_STUCK, subject.title, message, stuck.fix)
    return replace(verdict, findings=(*verdict.findings, finding))


def not_ready(state: Readiness, reason: Reason, subject: KubeObject, effect: str) -> FunctionVerdict:
    if state.stage == Stage.BROKEN:
        return broken(Link.WORKLOAD, Finding("error", reason, subject.title, f"{effect}: {state.cause}.", state.fix))
    cause = state.cause if state.cause.startswith("nsdash") else state.cause[0].upper() + state.cause[1:]
    return FunctionVerdict(FunctionState(state.stage), f"{cause}.", recheck_in=state.recheck_in)


class Workloads:
    """A tenant's workloads by their owner's UID and version, so that judging its functions takes one pass over them."""

    def __init__(self, view: TenantView) -> None:
        self._view = view
        self._indexes: dict[tuple[type[Workload], str], dict[tuple[str, str], list]] = {}

    def of(self, kind: type[W], owner: KubeObject, executor: str) -> list[W]:
        home = self._view.install.function_namespace_of(self._view.config, owner.namespace)
        if (kind, home) not in self._indexes:
            self._indexes[kind, home] = self._by_owner(kind, home)
        key = (owner.uid, owner.version if isinstance(owner, Function) else "")
        return [each for each in self._indexes[kind, home].get(key, ()) if each.executor == executor]

    @cached_property
    def stale_tokens(self) -> dict[str, Result]:
        """The StaleToken result of each of the tenant's pools that has one, by the UID of its Environment."""
        return stale_tokens.of_pools(self._view)

    def _by_owner(self, kind: type[W], home: str) -> dict[tuple[str, str], list[W]]:
        index = defaultdict(list)
        for each in self._view.all(kind, home):
            for key in {(each.function, each.version), (each.environment, "")}:
                index[key].append(each)
        return index
