"""The outcome of a resync or a release.

Such an action only stores a request, and the controller carries it out later. Its receipt is the time of the events
that it wrote to the history, and those events name its namespaces. Nothing else is kept: each outcome is worked out
from the namespace's present record. So a failure turns into a success once the controller's own retry works.
"""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db.models import Case, Count, Exists, F, OuterRef, Q, QuerySet, Value, When

from controller.basics.text import pluralize
from controller.components.profiles import NAME as PROFILES
from controller.contract.ownership import Removal
from controller.dispatch.attempts import QUIET_WAITS
from controller.findings import WaitReason
from controller.models import ComponentStatus, Event, Health, Namespace, OwnedObject, Phase, State
from controller.models.history import EventReason
from controller.models.states import MANAGED, WANTED
from nsdash.reading.scope import ScopedQueries
from nsdash.schemas.actions import Outcome, Setback

OUTCOMES = SUCCEEDED, FAILED, BLOCKED, WAITING = ("succeeded", "failed", "blocked", "waiting")
MAX_PROBLEMS = 20
FORM = "(resync|release)-([0-9]{1,17})"
_ASKED = {"resync": EventReason.RESYNC_REQUESTED, "release": EventReason.RELEASED}
_EPOCH = datetime.fromtimestamp(0, UTC)
_TICK = timedelta(microseconds=1)
# A refusal of the API server fails no component, so it counts here once it has lasted a few tries.
_FAILING = Q(claim="") & (Q(state=State.FAILED) | Q(attempts__gte=QUIET_WAITS))


@dataclass(frozen=True)
class Receipt:
    action: str
    at: datetime

    def __str__(self) -> str:
        return f"{self.action}-{(self.at - _EPOCH) // _TICK}"

    @classmethod
    def parse(cls, text: str) -> "Receipt | None":
        match = re.fullmatch(FORM, text)
        return cls(match[1], _EPOCH + int(match[2]) * _TICK) if match else None


def records(queries: ScopedQueries, receipt: Receipt) -> QuerySet[Any]:
    """The namespaces that the action acted on, each annotated with its `outcome`."""
    asked = Event.objects.filter(at=receipt.at, reason=_ASKED[receipt.action])
    outcome = _of_resync() if receipt.action == "resync" else _of_release(queries, receipt, asked)
    acted_on: QuerySet[Any] = queries.namespaces.filter(uid__in=asked.values("namespace")).annotate(outcome=outcome)
    return acted_on


def summary(queries: ScopedQueries, receipt: Receipt) -> Outcome | None:
    """The action's outcome in counts and in words, or None if the principal may see none of its namespaces."""
    concerned = records(queries, receipt)
    counts, with_errors = dict.fromkeys(OUTCOMES, 0), 0
    groups = concerned.values_list("outcome", "shown_health").annotate(count=Count("*"))
    for outcome, health, count in groups.order_by():
        counts[outcome] += count
        if outcome == SUCCEEDED and health == Health.ERROR and receipt.action == "resync":
            with_errors += count
    total = sum(counts.values())
    if not total:
        return None
    troubled = []
    if counts[FAILED] or counts[BLOCKED]:
        troubled = list(concerned.filter(outcome__in=(FAILED, BLOCKED)).order_by("-outcome", "name")[:MAX_PROBLEMS])
    causes = why(queries, receipt, troubled)
    return Outcome(
        receipt=str(receipt),
        action=receipt.action,
        total=total,
        succeeded=counts[SUCCEEDED],
        failed=counts[FAILED],
        blocked=counts[BLOCKED],
        waiting=counts[WAITING],
        with_errors=with_errors,
        message=_in_words(queries, receipt, concerned, counts, with_errors),
        problems=[Setback(name=each.name, outcome=each.outcome, message=causes[each.uid]) for each in troubled],
    )


def why(queries: ScopedQueries, receipt: Receipt, found: list[Any]) -> dict[str, str]:
    """The cause for each of these records that failed or is blocked, by UID. They must come from `records`."""
    troubled = [record for record in found if record.outcome in (FAILED, BLOCKED)]
    if not troubled:
        return {}
    statuses = ComponentStatus.objects.filter(namespace__in=[record.uid for record in troubled]).order_by("-component")
    failures = {each.namespace_id: each for each in statuses.filter(_FAILING).defer("details")}
    held_back = dict(statuses.filter(reason=WaitReason.WRITES_BLOCKED).values_list("namespace", "message"))
    causes = {}
    for record in troubled:
        if record.outcome == FAILED and (status := failures.get(record.uid)):
            causes[record.uid] = f"{status.component}: {status.reason}. {status.message}"
        elif receipt.action == "resync":
            causes[record.uid] = held_back.get(record.uid, _why_unchecked(record, receipt))
        else:
            causes[record.uid] = _why_it_stays(queries, receipt, record)
    return causes


def _has(condition: Q, **fields: str) -> Exists:
    return Exists(ComponentStatus.objects.filter(condition, namespace=OuterRef("pk"), **fields))


def _of_resync() -> Case:
    return Case(
        When(~Q(phase__in=MANAGED), then=Value(BLOCKED)),
        When(judged_generation__lt=F("resync_generation"), then=Value(WAITING)),  # Its statuses are from before.
        When(_has(_FAILING), then=Value(FAILED)),
        When(observed_generation__lt=F("resync_generation"), then=Value(WAITING)),
        When(_has(Q(attempts__gt=0)), then=Value(WAITING)),
        When(_has(Q(reason=WaitReason.WRITES_BLOCKED)), then=Value(BLOCKED)),
        default=Value(SUCCEEDED),
    )


def _of_release(queries: ScopedQueries, receipt: Receipt, asked: QuerySet[Event]) -> Case:
    """The outcome of a release, which either removes the tenant or frees objects that were held in it."""
    of_objects = Q(uid__in=asked.filter(data__has_key="objects").values("namespace"))
    was_removed = Exists(Event.objects.filter(namespace=OuterRef("pk"), reason=EventReason.REMOVED, at__gt=receipt.at))
    cancelled = ~of_objects & (Q(phase__in=WANTED) | Q(phase=Phase.LEAVING, released=False))
    may_write = not (queries.cluster.paused or queries.cluster.observe)
    of_bindings = Q(uid__in=asked.filter(data__has_key="bindings").values("namespace"))
    undone = _has(_FAILING | Q(reason=WaitReason.WRITES_BLOCKED), component=PROFILES)
    are_granted = Q(observed_generation=F("generation")) & ~Q(undone)
    are_deleted = ~Q(Exists(OwnedObject.objects.filter(namespace=OuterRef("pk"), removal=Removal.RELEASED)))
    return Case(
        When(Q(was_removed) | (of_objects & are_deleted & (~of_bindings | are_granted)), then=Value(SUCCEEDED)),
        When(cancelled | Q(phase=Phase.TERMINATING) | Q(paused=True), then=Value(BLOCKED)),
        When(~Q(phase=Phase.LEAVING) & Q(_has(_FAILING)), then=Value(FAILED if may_write else BLOCKED)),
        default=Value(WAITING if may_write else BLOCKED),
    )


def _why_unchecked(record: Namespace, receipt: Receipt) -> str:
    if record.phase_since > receipt.at:
        return f"It has been {record.phase} since after that resync."
    return f"It is {record.phase}, so nothing was checked."


def _why_it_stays(queries: ScopedQueries, receipt: Receipt, record: Namespace) -> str:
    if record.phase == Phase.TERMINATING:
        return "Kubernetes is deleting it, and nsdash finishes when that has."
    cancelled = record.phase in WANTED or (record.phase == Phase.LEAVING and not record.released)
    of_objects = record.events.filter(at=receipt.at, reason=EventReason.RELEASED, data__has_key="objects").exists()
    if cancelled and not of_objects:
        return "Its label came back, which cancelled the removal."
    if queries.cluster.observe:
        return "nsdash only observes, so it stays until nsdash may write."
    then = "goes ahead" if of_objects else "is removed"
    if record.paused:
        return f"It is paused by {record.paused_by}, and {then} when that ends."
    return f"All of nsdash is paused by {queries.cluster.paused_by}. It {then} when that ends."


def _in_words(
    queries: ScopedQueries, receipt: Receipt, concerned: QuerySet[Any], counts: dict[str, int], errors: int
) -> str:
    total, verb = sum(counts.values()), "Resynced" if receipt.action == "resync" else "Removed"
    if Event.objects.filter(at=receipt.at, reason=EventReason.RELEASED, data__has_key="objects").exists():
        verb = "Finished the release of"  # Some of them stay, and lose only objects.
    if total == 1:
        name = concerned.values_list("name", flat=True).first()
        outcome = next(outcome for outcome, count in counts.items() if count)
        one = f"The {receipt.action} of {name}"
        said = {SUCCEEDED: f"{verb} {name}.", FAILED: f"{one} failed.", BLOCKED: f"{one} is blocked."}
        sentences = [said.get(outcome, f"{one} is under way."), "It still has errors." if errors else ""]
    else:
        rest = ", ".join(f"{counts[each]:,} {each}" for each in (FAILED, BLOCKED, WAITING) if counts[each])
        sentences = [f"{verb} {counts[SUCCEEDED]:,} of {total:,}{f'; {rest}' if rest else ''}."]
        if errors:
            sentences.append(f"{pluralize(errors, 'namespace')} still {'has' if errors == 1 else 'have'} errors.")
    if counts[FAILED]:
        sentences.append("nsdash keeps retrying.")
    elif queries.is_stale:
        sentences.append(f"nsdash is stale: {queries.stale_reason}")
    return " ".join(filter(None, sentences))
