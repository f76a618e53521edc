"""What a release would do, what an action answers at once, and what came of it later."""

from pydantic import BaseModel

from nsdash.schemas.common import described
from nsdash.schemas.namespaces import Change, NamespaceRow


class Releasable(NamespaceRow):
    breaks: str = described("What the release means for its functions and routes, or for its objects.")
    changes: list[Change] = described("What nsdash would then do. Under a pause, also what waits only for that to end.")


class ReleasePreview(BaseModel):
    at: str = described("When this was worked out. Send it to /release as `confirmed_at`, with the items' `uids`.")
    cluster: str = described("The name of the cluster.")
    count: int = described("How many namespaces would be released.")
    items: list[Releasable] = described("All of them, by name. This list has no pages.")
    skipped: dict[str, str] = described("The selected namespaces that have nothing to release, and why.")
    refused: bool = described("True if a skipped namespace is not simply one that was released before.")
    message: str = described("`skipped` in words. Empty if there is none.")
    caveat: str = described("Why nothing would happen yet, in any namespace. Otherwise empty.")


class ActionAnswer(BaseModel):
    cluster: str = described("The name of the cluster.")
    message: str = described("What happened and, if nothing did, why.")
    receipt: str | None = described(
        "Null unless a resync or release acted on a namespace. GET /receipts/{receipt} has its outcome."
    )
    refused: bool = described("Some of what was asked for will not happen. Repeating a finished action is no refusal.")


class Accepted(ActionAnswer):
    generation: int = described("What the namespace's observed_generation must reach.")


class AcceptedMany(ActionAnswer):
    count: int = described("How many namespaces it acted on.")
    generations: dict[str, int] = described("What each namespace's observed_generation must reach.")
    skipped: dict[str, str] = described("The namespaces that it left alone, and why.")


class Setback(BaseModel):
    name: str = described("The name of the namespace.")
    outcome: str = described("failed or blocked.")
    message: str = described("The cause.")


class Outcome(BaseModel):
    receipt: str = described("The receipt, as the action returned it.")
    action: str = described("resync or release.")
    total: int = described("How many namespaces it acted on, of those that the caller may see.")
    succeeded: int = described("Every component has checked it again or, for a release, it is removed.")
    failed: int = described("A component failed, or the API server does not answer. nsdash keeps retrying.")
    blocked: int = described("A pause, --observe or a change of phase keeps it from being done.")
    waiting: int = described("It is not finished yet. Poll until this is 0.")
    with_errors: int = described("How many of those that succeeded still have the health error.")
    message: str = described("These counts in words.")
    problems: list[Setback] = described("The first 20 that failed or are blocked. /namespaces?receipt= lists them all.")

    @property
    def finished(self) -> int:
        return self.total - self.waiting
