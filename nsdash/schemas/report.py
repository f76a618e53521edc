"""The report: what each tenant used, and how long it was in error."""

from pydantic import BaseModel

from nsdash.schemas.common import Time, described


class ReportRow(BaseModel):
    tenant: str = described("The namespace's name. One that was deleted and made again has two rows.")
    owner: str = described("Its owner now. Empty if it has none.")
    functions: int = described("How many functions it has now.")
    requests: int | None = described("How many requests nsdash counted. Null if it has never read any traffic.")
    failed: int | None = described("How many of those ended in 5xx.")
    seconds_in_error: int = described(
        "For how long its health was error, by a fault of its own or an outage of Fission."
    )
    last_request_at: Time | None = described("When nsdash last saw a request, or null if it has seen none.")
    since: Time = described("The start of the report, which is that of a day in UTC.")
