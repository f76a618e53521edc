"""Judges one tenant in one call, as its components would over a round. It needs no record, and writes nothing."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from controller.components.catalog import BUILT_IN
from controller.components.judge import Judge
from controller.components.tenancy import Tenancy
from controller.findings import Finding, Result, Unchecked, soonest
from controller.fission.ignoring import without_ignored
from controller.fission.judges.tenancy import judge_tenancy
from controller.fission.objects import FissionTenant
from controller.fission.view import TenantView

JUDGES: tuple[Judge, ...] = tuple(component() for component in BUILT_IN if issubclass(component, Judge))


@dataclass(frozen=True)
class Judgement:
    results: Mapping[str, Result]  # By component.

    @property
    def findings(self) -> list[tuple[str, Finding]]:
        """Each with its component, errors first."""
        found = [(name, finding) for name, result in self.results.items() for finding in result.findings]
        return sorted(found, key=lambda each: (each[1].severity != "error", each[0]))

    @property
    def ignored(self) -> list[Finding]:
        return [finding for result in self.results.values() for finding in result.ignored]

    @property
    def unchecked(self) -> list[Unchecked]:
        return list(dict.fromkeys(each for result in self.results.values() for each in result.unchecked))

    @property
    def recheck_in(self) -> float | None:
        return soonest(result.recheck_in for result in self.results.values())


def judge_tenant(view: TenantView, judges: Iterable[Judge] = JUDGES) -> Judgement:
    results = {Tenancy.name: judge_tenancy(view, view.all(FissionTenant))}
    results |= {judge.name: judge.judge(view) for judge in judges}
    return Judgement({name: without_ignored(view, result) for name, result in results.items()})
