"""One line of the history."""

from typing import Any

from pydantic import BaseModel

from nsdash.schemas.common import Time, described


class Event(BaseModel):
    id: int = described("Later events have higher IDs.")
    at: Time = described("When it happened.")
    actor: str = described("The account or token that asked for it, or nsdash for the controller.")
    reason: str = described("One word for what happened, such as Repaired.")
    message: str = described("What happened, for people.")
    phase: str = described("The phase that it entered, if any.")
    data: dict[str, Any] | None = described("The facts of the message. Its keys depend on the reason.")


class ClusterEvent(Event):
    namespace: str | None = described("Null if it concerns all of nsdash.")
    uid: str | None = described("The UID of that namespace, which tells apart two namespaces of one name.")
