"""The route table as it is stored, apart from the database."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(slots=True)
class RouteRow:
    """One HTTPTrigger and its place in the table. The model `Route` has the same fields, and describes them."""

    namespace: str
    trigger: str
    host: str
    path: str
    prefix: bool
    methods: list[str]
    functions: list[str]
    created: int
    rank: int
    bucket: str
    live: bool
    checked: bool
    problem: str = ""
    detail: str = ""
    winner_namespace: str = ""
    winner_trigger: str = ""
    partial: bool = False

    @property
    def title(self) -> str:
        return f"HTTPTrigger {self.namespace}/{self.trigger}"


@dataclass(frozen=True)
class Routes:
    """What the table holds of one namespace's triggers."""

    stored: int = 0
    live: int = 0
    unchecked: int = 0
    with_problems: Sequence[RouteRow] = ()
