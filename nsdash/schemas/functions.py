"""The list of all tenants' functions."""

from pydantic import BaseModel

from nsdash.schemas.common import Time, described


class Traffic(BaseModel):
    requests: int = described("How many requests it got in the last hour.")
    failed: int = described("How many of those ended in 5xx.")
    refused: int = described("How many of those got 429.")
    cold_starts: int = described("How many pods were started for it in the last hour.")
    mean_seconds: float | None = described("The mean time until an answer began, or null if it got no request.")
    last_request_at: Time | None = described("When nsdash last saw a request, or null if it has seen none.")


class FunctionRow(BaseModel):
    namespace: str = described("The namespace of the Function.")
    name: str = described("The name of the Function.")
    executor: str = described("poolmgr, newdeploy or container.")
    environment: str = described("Its Environment, as `namespace/name` if that is elsewhere. Empty for a container.")
    image: str = described("Its Environment's runtime image, or a container function's own. Empty if not known.")
    state: str = described("serving, idle, starting, broken or unknown. It is unknown while nsdash is stale.")
    traffic: Traffic | None = described("What its requests got, or null while traffic cannot be read.")
