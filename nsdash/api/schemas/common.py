"""What several answers share: times, pages, refusals, fixes and pauses."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Annotated, Any, Generic, TypeVar

from django.db.models import QuerySet
from ninja import Schema
from pydantic import BaseModel, Field, PlainSerializer, WithJsonSchema

from controller.basics.text import rfc3339

T = TypeVar("T")


def about(description: str) -> Any:
    return Field(description=description)


Time = Annotated[datetime, PlainSerializer(rfc3339), WithJsonSchema({"type": "string", "format": "date-time"})]


class Problem(BaseModel):
    detail: Any = about("Why it was refused: a sentence or, for a 422, a list with `loc` and `msg` for each mistake.")


REFUSALS = frozenset({400, 401, 403, 404, 408, 409, 411, 413, 414, 422, 429, 503})


def answers(schema: Any, status: int = 200) -> dict[Any, Any]:
    """One refusal stands for all, since Ninja builds a model for each status at every start."""
    return {status: schema, min(REFUSALS): Problem}


class Paging(Schema):
    limit: int = Field(100, ge=1, le=1000, description="The most items to give.")
    offset: int = Field(0, ge=0, le=2**31 - 1, description="How many items to skip.")

    def page(
        self, source: QuerySet | Sequence[Any], describe: Callable[[list[Any]], list[Any]] = list
    ) -> dict[str, Any]:
        count = source.count() if isinstance(source, QuerySet) else len(source)
        return {"count": count, "items": describe(list(source[self.offset : self.offset + self.limit]))}


class Page(BaseModel, Generic[T]):
    count: int = about("How many match, on all pages.")
    items: list[T] = about("This page of them.")


class Pause(BaseModel):
    by: str = about("The account or token that paused it.")
    reason: str = about("As they gave it. A limited caller does not see the reason for a pause of all of nsdash.")
    until: Time | None = about("When it resumes by itself, or null if it does not.")


class WithFix(BaseModel):
    fix: str = about("The advice and the command, on one line.")
    advice: str = about("What to do, in words. Empty if the command says it all.")
    command: str = about("It can be run as it stands. Empty if there is none.")


class Unchecked(WithFix):
    what: str = about("What nsdash could not look at, such as a kind of object.")
    message: str = about("Why not, and what that may hide.")


class Fault(WithFix):
    severity: str = about("error or warning.")
    reason: str = about("One word for the cause, such as PackageBuildFailed.")
    object: str = about("The object at fault, such as HTTPTrigger/hello.")
    message: str = about("What is wrong, for people. Further lines may hold a log.")
