"""Workflows, from Fission's main branch. nsdash follows only the functions that they name, and none of their runs."""

from collections.abc import Iterator
from typing import Self

from controller.basics.text import pluralize, storable
from controller.fission.conditions import FissionCondition, read_condition
from controller.fission.function_refs import FunctionRef, read_function_refs
from controller.fission.objects import FISSION
from controller.fission.services import ServiceName
from controller.fission.triggers import NonHTTPTrigger
from controller.kube.kinds import Kind
from controller.kube.reader import Reader, safe_text


class Workflow(NonHTTPTrigger):
    kind = Kind(FISSION, "Workflow", "workflows", crd=True, journaled=True)
    known_conditions = ("Validated",)

    tasks: list[FunctionRef]
    mark: FissionCondition | None = None

    @classmethod
    def read_fields(cls, raw: Reader) -> Self:
        tasks = list(_tasks(raw, "spec.states", "spec.states"))
        return cls(tasks=tasks, mark=read_condition(raw, "Validated"))

    @property
    def service(self) -> ServiceName:
        return ServiceName.WORKFLOW

    @property
    def event_source(self) -> str:
        return pluralize(len(self.tasks), "task")

    def function_refs(self) -> list[FunctionRef]:
        return self.tasks

    def history_fields(self) -> dict[str, object]:
        return {"functions": ", ".join(sorted({each.name for each in self.tasks}))}


def _tasks(raw: Reader, path: str, field: str, *, in_a_branch: bool = False) -> Iterator[FunctionRef]:
    """Fission allows no branch within a branch."""
    for name, fields in raw.mapping(path).items():
        if not isinstance(fields, dict):
            continue
        state, where = Reader(fields, raw.invalid), f"{field}.{storable(safe_text('state', name), 64)}"
        yield from read_function_refs(state, "function", f"{where}.function")
        for index, branch in enumerate(() if in_a_branch else state.each("branches")):
            yield from _tasks(branch, "states", f"{where}.branches[{index}].states", in_a_branch=True)
