"""What a release would do, what an action answers at once, and what came of it later."""

from pydantic import BaseModel

from nsdash.api.schemas.common import about
from nsdash.api.schemas.namespaces import Change, NamespaceRow


class Releasable(NamespaceRow):
    breaks: str = about("What the release means for its functions and routes, or for its objects.")
    changes: list[Change] = about("What nsdash would then do. Under a pause, also what waits only for that to end.")


class ReleasePreview(BaseModel):
    at: str = about("When this was worked out. Send it to /release as `confirmed_at`, with the items' `uids`.")
    cluster: str = about("The name of the cluster.")
    count: int = about("How many namespaces would be released.")
    items: list[Releasable] = about("All of them, by name. This list has no pages.")
    skipped: dict[str, str] = about("The selected namespaces that have nothing to release, and why.")
    refused: bool = about("Some of those were not released before either.")
    message: str = about("`skipped` in words. Empty if there is none.")
    caveat: str = about("Why nothing would happen yet, in any namespace. Otherwise empty.")


class Said(BaseModel):
    message: str = about("What happened and, if nothing did, why.")
    receipt: str | None = about("Of a resync or release that acted on some. GET /receipts/{receipt} has its outcome.")
    refused: bool = about("Some of what was asked for will not happen. Repeating a finished action is no refusal.")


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
