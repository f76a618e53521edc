"""Passes each action to the controller, and describes its result in words."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from django.db.models import QuerySet

from controller.basics.text import pluralize, short_list
from controller.lifecycle import actions
from controller.lifecycle.actions import Affected, Pause
from controller.models import Cluster, Namespace, Phase
from controller.models.states import MANAGED
from nsdash.reading import ScopedQueries, receipts

# Reasons to leave a namespace alone that only mean that the action was repeated. Any other reason is a refusal.
RELEASED_ALREADY = ("already released", f"already {Phase.REMOVING}", actions.IS_REMOVED)
RESUMED_ALREADY = ("no pause of its own",)


@dataclass(frozen=True)
class ActionResult:
    message: str
    in_full: bool  # All that was asked for was done, or is on its way.
    generations: Mapping[str, int] = field(default_factory=dict)
    skipped: Mapping[str, str] = field(default_factory=dict)
    receipt: receipts.Receipt | None = None  # For following what the controller still has to do.
    refused: bool = False  # Some of what was asked for will not happen, and was not so already.


def resync(queries: ScopedQueries, records: QuerySet[Namespace], *, by_name: bool = False) -> ActionResult:
    """Request a resync.

    A namespace that is being removed is not checked, which is a refusal if it was selected `by_name`.
    """
    done = actions.resync(records, queries.principal.name)
    going = records.exclude(phase__in=(*MANAGED, Phase.REMOVED)).order_by("name")
    unchecked = list(going.values_list("name", flat=True)) if by_name else []
    caveat = f"Being removed, so nothing is checked there: {short_list(unchecked)}." if unchecked else ""
    result = _result(done, "Resync requested for", "resynced", caveat, receipts.Receipt("resync", done.at))
    return replace(result, refused=result.refused or bool(unchecked))


def release(
    queries: ScopedQueries, records: QuerySet[Namespace], confirmed_at: datetime | None = None, reason: str = ""
) -> ActionResult:
    done = actions.release(records, queries.principal.name, confirmed_at, reason)
    receipt = receipts.Receipt("release", done.at)
    blocked = list(receipts.records(queries, receipt).filter(outcome=receipts.BLOCKED).order_by("name"))
    by_cause = defaultdict(list)
    for record, cause in zip(blocked, receipts.why(queries, receipt, blocked).values(), strict=True):
        by_cause[cause].append(record.name)
    caveats = [f"Not removed yet: {short_list(names)}. {cause}" for cause, names in by_cause.items()]
    if queries.is_stale and done.generations:
        caveats.append("No removal starts while nsdash is stale.")
    return _result(done, "Released", "released", " ".join(caveats), receipt, repeats=RELEASED_ALREADY)


def pause(queries: ScopedQueries, records: QuerySet[Namespace], asked: Pause) -> ActionResult:
    done = actions.pause(records, asked)
    replaced = short_list(sorted(set(done.replaced.values())))
    note = f"It replaces the pause by {replaced} on {short_list(sorted(done.replaced))}." if replaced else ""
    return _result(done, "Paused", "paused", note)


def resume(queries: ScopedQueries, records: QuerySet[Namespace]) -> ActionResult:
    done = actions.resume(records, queries.principal.name)
    result = _result(done, "Resumed", "resumed", describe_global_block(), repeats=RESUMED_ALREADY)
    return replace(result, refused=result.refused or Cluster.load().paused)


def pause_all(queries: ScopedQueries, asked: Pause) -> ActionResult:
    before = actions.pause_all(asked)
    if why_not := asked.why_not(before):
        return ActionResult(
            f"Nothing was changed: all of nsdash is {why_not}.", False, _generations(queries), refused=True
        )
    replaced = f" It replaces the pause by {before.paused_by}." if before.paused else ""
    return ActionResult(f"Paused all of nsdash.{replaced}", True, _generations(queries))


def resume_all(queries: ScopedQueries, *, own_pauses_too: bool) -> ActionResult:
    paused = queries.namespaces.filter(paused=True)
    resumed = actions.resume(paused, queries.principal.name).generations if own_pauses_too else {}
    sentences = [f"Ended the pause of {pluralize(len(resumed), 'namespace')}."] if resumed else []
    if actions.resume_all(queries.principal.name):
        sentences.insert(0, "Resumed all of nsdash.")
        resumed = _generations(queries)
    acted = bool(sentences)
    if not acted:
        sentences.append("Nothing was resumed, since nsdash as a whole is not paused.")
    if left := list(paused.order_by("name").values_list("name", flat=True)):
        sentences.append(f"Still paused by themselves: {short_list(left)}.")
    return ActionResult(" ".join([*sentences, describe_global_block()]).strip(), acted, resumed)


def describe_global_block() -> str:
    """A sentence on why nsdash writes nothing anywhere, or "" if it may write."""
    cluster = Cluster.load()  # The row that `queries` has cached is from before the action.
    if cluster.paused:
        return f"All of nsdash is still paused by {cluster.paused_by}, so nothing is written until that ends."
    return "nsdash only observes, so nothing is written." if cluster.observe else ""


def _generations(queries: ScopedQueries) -> dict[str, int]:
    return dict(queries.namespaces.exclude(phase=Phase.REMOVED).values_list("name", "generation"))


def _result(
    done: Affected,
    did: str,
    participle: str,
    caveat: str = "",
    receipt: receipts.Receipt | None = None,
    repeats: Collection[str] = (),
) -> ActionResult:
    """A result with a `caveat` does not count as done in full, so a page shows its message until that is dismissed."""
    count = len(done.generations)
    sentences = [f"{did} {pluralize(count, 'namespace')}." if count else f"Nothing was {participle}."]
    sentences += describe_skipped(done.skipped)
    if not count and not done.skipped:
        sentences.append("No namespace matches, or they no longer exist.")
    in_full = bool(count) and not done.skipped and not caveat
    message = " ".join([*sentences, caveat]).strip()
    refused = is_refusal(done.skipped, repeats)
    return ActionResult(message, in_full, done.generations, done.skipped, receipt if count else None, refused)


def is_refusal(skipped: Mapping[str, str], repeats: Collection[str]) -> bool:
    return any(why not in repeats for why in skipped.values())


def describe_skipped(skipped: Mapping[str, str]) -> list[str]:
    by_cause = defaultdict(list)
    for name, why in sorted(skipped.items()):
        by_cause[why].append(name)
    return [f"Left alone ({why}): {short_list(names)}." for why, names in by_cause.items()]
