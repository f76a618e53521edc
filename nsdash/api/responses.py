"""What the API's operations share: their declared responses, and paging."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from django.db.models import QuerySet
from ninja import Schema
from pydantic import BaseModel, Field

from nsdash.schemas.common import Page, described

T = TypeVar("T")
ERROR_STATUSES = frozenset({400, 401, 403, 404, 408, 409, 411, 413, 414, 422, 429, 503})


class Problem(BaseModel):
    detail: Any = described(
        "Why it was refused: a sentence or, for a 422, a list with `loc` and `msg` for each mistake."
    )


def responses(schema: Any, status: int = 200) -> dict[Any, Any]:
    """An operation's `response` argument.

    It declares one error status, and `Api.get_openapi_schema` copies that to the others. Ninja builds a model for
    each declared status of each operation whenever a process starts.
    """
    return {status: schema, min(ERROR_STATUSES): Problem}


class Paging(Schema):
    limit: int = Field(100, ge=1, le=1000, description="The most items to give.")
    offset: int = Field(0, ge=0, le=2**31 - 1, description="How many items to skip.")

    def page(self, source: QuerySet | Sequence[Any], convert: Callable[[list[Any]], list[T]] = list) -> Page[T]:
        """The requested slice of `source`. Only that slice is passed to `convert`."""
        count = source.count() if isinstance(source, QuerySet) else len(source)
        return Page(count=count, items=convert(list(source[self.offset : self.offset + self.limit])))
