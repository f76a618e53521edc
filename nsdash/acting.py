"""Does what a person or a program asked, and says what happened. The pages, the admin and the API share it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import QuerySet

from controller.basics.text import counted, some
from controller.lifecycle import actions
from controller.lifecycle.actions import Done, Pause
from controller.models import Cluster, Namespace, Phase
from nsdash.reading import Lens, receipts


@dataclass(frozen=True)
class Report:
    message: str
    in_full: bool  # All that was asked for was done, or is on its way.
    generations: Mapping[str, int] = field(default_factory=dict)
    skipped: Mapping[str, str] = field(default_factory=dict)
    receipt: receipts.Receipt | None = None  # For following what the controller still has to do.


def resync(lens: Lens, records: QuerySet[Namespace]) -> Report:
    done = actions.resync(records, lens.principal.name)
    return _report(done, "Resync requested for", "resynced", receipt=receipts.Receipt("resync", done.at))


def release(lens: Lens, records: QuerySet[Namespace], confirmed_at: datetime | None = None, reason: str = "") -> Report:
    done = actions.release(records, lens.principal.name, confirmed_at, reason)
    receipt = receipts.Receipt("release", done.at)
    blocked = list(receipts.records(lens, receipt).filter(outcome=receipts.BLOCKED).order_by("name"))
    by_cause = defaultdict(list)
    for record, cause in zip(blocked, receipts.why(lens, receipt, blocked).values(), strict=True):
        by_cause[cause].append(record.name)
    caveats = [f"Not removed yet: {some(names)}. {cause}" for cause, names in by_cause.items()]
    if lens.stale and done.generations:
        caveats.append("No removal starts while nsdash is stale.")
    return _report(done, "Released", "released", " ".join(caveats), receipt)


def pause(lens: Lens, records: QuerySet[Namespace], asked: Pause) -> Report:
    done = actions.pause(records, asked)
    replaced = some(sorted(set(done.replaced.values())))
    note = f"It replaces the pause by {replaced} on {some(sorted(done.replaced))}." if replaced else ""
    return _report(done, "Paused", "paused", note)


def resume(lens: Lens, records: QuerySet[Namespace]) -> Report:
    done = actions.resume(records, lens.principal.name)
    return _report(done, "Resumed", "resumed", _what_still_blocks_all())


def pause_all(lens: Lens, asked: Pause) -> Report:
    before = actions.pause_all(asked)
    if why_not := asked.why_not(before):
        return Report(f"Nothing was changed: all of nsdash is {why_not}.", False, _generations(lens))
    replaced = f" It replaces the pause by {before.paused_by}." if before.paused else ""
    return Report(f"Paused all of nsdash.{replaced}", True, _generations(lens))


def resume_all(lens: Lens, *, own_pauses_too: bool) -> Report:
    paused = lens.namespaces.filter(paused=True)
    resumed = actions.resume(paused, lens.principal.name).generations if own_pauses_too else {}
    sentences = [f"Ended the pause of {counted(len(resumed), 'namespace')}."] if resumed else []
    if actions.resume_all(lens.principal.name):
        sentences.insert(0, "Resumed all of nsdash.")
        resumed = _generations(lens)
    acted = bool(sentences)
    if not acted:
        sentences.append("Nothing was resumed, since nsdash as a whole is not paused.")
    if left := list(paused.order_by("name").values_list("name", flat=True)):
        sentences.append(f"Still paused by themselves: {some(left)}.")
    return Report(" ".join([*sentences, _what_still_blocks_all()]).strip(), acted, resumed)


def _what_still_blocks_all() -> str:
    cluster = Cluster.load()  # Not the lens's, which is from before the action.
    if cluster.paused:
        return f"All of nsdash is still paused by {cluster.paused_by}, so nothing is written until that ends."
    return "nsdash only observes, so nothing is written." if cluster.observe else ""


def _generations(lens: Lens) -> dict[str, int]:
    return dict(lens.namespaces.exclude(phase=Phase.REMOVED).values_list("name", "generation"))


def _report(done: Done, did: str, participle: str, caveat: str = "", receipt: receipts.Receipt | None = None) -> Report:
    """With a `caveat` it does not count as done in full, so a page keeps the note until it is dismissed."""
    count = len(done.generations)
    sentences = [f"{did} {counted(count, 'namespace')}." if count else f"Nothing was {participle}."]
    by_cause = defaultdict(list)
    for name, why in sorted(done.skipped.items()):
        by_cause[why].append(name)
    sentences += [f"Left alone ({why}): {some(names)}." for why, names in by_cause.items()]
    if not count and not done.skipped:
        sentences.append("No namespace matches, or they no longer exist.")
    in_full = bool(count) and not done.skipped and not caveat
    message = " ".join([*sentences, caveat]).strip()
    return Report(message, in_full, done.generations, done.skipped, receipt if count else None)
