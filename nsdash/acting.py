"""Does what a person or a program asked, and says what happened. The pages, the admin and the API share it."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from django.db.models import QuerySet

from controller.basics.text import counted, some
from controller.lifecycle import actions
from controller.lifecycle.actions import Done, Pause
from controller.models import Cluster, Namespace, Phase
from controller.models.states import MANAGED
from nsdash.reading import Lens, confirmations, namespaces, plan, receipts
from nsdash.rows import Row

# Reasons to leave a namespace alone that only mean that the action was repeated. Any other reason is a refusal.
RELEASED_ALREADY = ("already released", f"already {Phase.REMOVING}", actions.IS_REMOVED)
RESUMED_ALREADY = ("no pause of its own",)


@dataclass(frozen=True)
class Report:
    message: str
    in_full: bool  # All that was asked for was done, or is on its way.
    generations: Mapping[str, int] = field(default_factory=dict)
    skipped: Mapping[str, str] = field(default_factory=dict)
    receipt: receipts.Receipt | None = None  # For following what the controller still has to do.
    refused: bool = False  # Some of what was asked for will not happen, and was not so already.


def resync(lens: Lens, records: QuerySet[Namespace], *, by_name: bool = False) -> Report:
    """Nothing is checked in a namespace that is being removed, which is a refusal if it was asked for `by_name`."""
    done = actions.resync(records, lens.principal.name)
    going = records.exclude(phase__in=(*MANAGED, Phase.REMOVED)).order_by("name")
    unchecked = list(going.values_list("name", flat=True)) if by_name else []
    caveat = f"Being removed, so nothing is checked there: {some(unchecked)}." if unchecked else ""
    report = _report(done, "Resync requested for", "resynced", caveat, receipts.Receipt("resync", done.at))
    return replace(report, refused=report.refused or bool(unchecked))


def preview_release(lens: Lens, records: QuerySet[Namespace]) -> Row:
    """All that a release of these would do. It concerns the same namespaces as the question on a page."""
    records = lens.namespaces.filter(uid__in=list(records.values_list("uid", flat=True)))  # More may match meanwhile.
    question = confirmations.of(lens, "release", records)
    concerned = lens.namespaces.filter(uid__in=question["uids"].split(","))
    breaks = {row["name"]: row["breaks"] for row in question["rows"]}
    planned = defaultdict(list)
    for change in plan.rows(lens, concerned):
        planned[change["namespace"]].append(change)
    items = [
        row | {"breaks": breaks[row["name"]], "changes": _let_through(row, planned[row["name"]])}
        for row in namespaces.rows(lens, list(concerned.order_by("name")))
    ]
    others = [record for record in records.order_by("first_seen") if record.name not in breaks]
    skipped = {record.name: _why_no_release(record) for record in others}
    stale = f"nsdash is stale, so this is the last state that it saw. {lens.stale}" if lens.stale else ""
    return {
        "at": question["at"],
        "cluster": lens.cluster_name,
        "count": len(items),
        "items": items,
        "skipped": skipped,
        "refused": _is_refusal(skipped, RELEASED_ALREADY),
        "message": " ".join(_left_alone(skipped)),
        "caveat": f"{_what_still_blocks_all()} {stale}".strip(),
    }


def _let_through(namespace: Row, changes: list[Row]) -> list[Row]:
    """Of a tenant's planned changes, those that a release frees. A pause hides which they are, so then all count."""
    if namespace["phase"] == Phase.LEAVING:
        return changes
    blockers = {"pause", "observe", *(hold["reason"] for hold in namespace["holds"])}
    return [change for change in changes if change["blocked_by"] in blockers]


def _why_no_release(record: Namespace) -> str:
    if record.phase in (Phase.REMOVING, Phase.TERMINATING, Phase.REMOVED):
        return f"already {record.phase}"
    return "already released" if record.released else "not leaving"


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
    return _report(done, "Released", "released", " ".join(caveats), receipt, repeats=RELEASED_ALREADY)


def pause(lens: Lens, records: QuerySet[Namespace], asked: Pause) -> Report:
    done = actions.pause(records, asked)
    replaced = some(sorted(set(done.replaced.values())))
    note = f"It replaces the pause by {replaced} on {some(sorted(done.replaced))}." if replaced else ""
    return _report(done, "Paused", "paused", note)


def resume(lens: Lens, records: QuerySet[Namespace]) -> Report:
    done = actions.resume(records, lens.principal.name)
    report = _report(done, "Resumed", "resumed", _what_still_blocks_all(), repeats=RESUMED_ALREADY)
    return replace(report, refused=report.refused or Cluster.load().paused)


def pause_all(lens: Lens, asked: Pause) -> Report:
    before = actions.pause_all(asked)
    if why_not := asked.why_not(before):
        return Report(f"Nothing was changed: all of nsdash is {why_not}.", False, _generations(lens), refused=True)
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


def _report(
    done: Done,
    did: str,
    participle: str,
    caveat: str = "",
    receipt: receipts.Receipt | None = None,
    repeats: Collection[str] = (),
) -> Report:
    """With a `caveat` it does not count as done in full, so a page keeps the note until it is dismissed."""
    count = len(done.generations)
    sentences = [f"{did} {counted(count, 'namespace')}." if count else f"Nothing was {participle}."]
    sentences += _left_alone(done.skipped)
    if not count and not done.skipped:
        sentences.append("No namespace matches, or they no longer exist.")
    in_full = bool(count) and not done.skipped and not caveat
    message = " ".join([*sentences, caveat]).strip()
    refused = _is_refusal(done.skipped, repeats)
    return Report(message, in_full, done.generations, done.skipped, receipt if count else None, refused)


def _is_refusal(skipped: Mapping[str, str], repeats: Collection[str]) -> bool:
    return any(why not in repeats for why in skipped.values())


def _left_alone(skipped: Mapping[str, str]) -> list[str]:
    by_cause = defaultdict(list)
    for name, why in sorted(skipped.items()):
        by_cause[why].append(name)
    return [f"Left alone ({why}): {some(names)}." for why, names in by_cause.items()]
