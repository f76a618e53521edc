"""What several schemas share: times, pages, pauses and silences."""

from datetime import datetime
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, Field, PlainSerializer, WithJsonSchema

from controller.basics.text import rfc3339

T = TypeVar("T")


def described(description: str) -> Any:
    """A required field with this description in the OpenAPI document."""
    return Field(description=description)


Time = Annotated[datetime, PlainSerializer(rfc3339), WithJsonSchema({"type": "string", "format": "date-time"})]


class Page(BaseModel, Generic[T]):
    count: int = described("How many match, on all pages.")
    items: list[T] = described("The items on this page.")


class Pause(BaseModel):
    by: str = described("The account or token that paused it.")
    reason: str = described(
        "The reason that was given. A limited caller does not see the reason for a pause of all of nsdash."
    )
    until: Time | None = described("When it resumes by itself, or null if it does not.")


class Silence(BaseModel):
    id: int = described("Its number.")
    namespace: str | None = described("The namespace that it covers, or null for all.")
    finding: str = described("The one reason that it covers, such as FunctionNotFound. Empty for all.")
    by: str = described("The account or token that made it.")
    reason: str = described("Why. A limited caller does not see the reason for a silence of all namespaces.")
    until: Time = described("When it expires.")
