"""What an action answers at once, and what came of it later."""

from pydantic import BaseModel

from nsdash.api.schemas.common import about


class Said(BaseModel):
    message: str = about("What happened and, if nothing did, why.")
    receipt: str | None = about("Of a resync or release that acted on some. GET /receipts/{receipt} has its outcome.")


class Accepted(Said):
    generation: int = about("What the namespace's observed_generation must reach.")


class AcceptedMany(Said):
    count: int = about("How many namespaces it acted on.")
    generations: dict[str, int] = about("What each namespace's observed_generation must reach.")
    skipped: dict[str, str] = about("The namespaces that it left alone, and why.")


class Setback(BaseModel):
    name: str = about("Of the namespace.")
    outcome: str = about("failed or blocked.")
    message: str = about("The cause.")


class Outcome(BaseModel):
    receipt: str = about("As the action gave it.")
    action: str = about("resync or release.")
    total: int = about("How many namespaces it acted on, of those that the caller may see.")
    succeeded: int = about("Every component has checked it again or, for a release, it is removed.")
    failed: int = about("A component failed, or the API server does not answer. nsdash keeps retrying.")
    blocked: int = about("A pause, --observe or a change of phase keeps it from being done.")
    waiting: int = about("It is not finished yet. Poll until this is 0.")
    with_errors: int = about("How many of those that succeeded still have the health error.")
    message: str = about("All of that in words.")
    problems: list[Setback] = about("The first 20 that failed or are blocked. /namespaces?receipt= lists them all.")
