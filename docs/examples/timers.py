"""Judging one more kind: its type, and its judge."""

from typing import Self

from controller.components import Component, Context, Finding, Fix, Kind, KubeObject, Reader, Result


class Schedule(KubeObject):
    kind = Kind("fission.io/v1", "TimeTrigger", "timetriggers", crd=True, alias="Schedule")

    cron: str

    @classmethod
    def read(cls, raw: Reader) -> Self:
        return cls(cron=raw.text("spec.cron"))


class Timers(Component):
    name = "timers"
    reads = (Schedule,)

    async def attach(self, context: Context) -> Result:
        findings = []
        for each in context.snapshot.all(Schedule):
            if each.cron == "@every 1s":
                fix = Fix("Run it less often", f"kubectl edit -n {each.namespace} timetrigger/{each.name}")
                findings.append(Finding("warning", "TooOften", each.title, "It runs every second.", fix))
        return Result(findings)

    async def detach(self, context: Context) -> None:
        pass
