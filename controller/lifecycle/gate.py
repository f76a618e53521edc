"""The one gate that every removal goes through, whatever caused it.

Two things come to the gate: a tenant that has lost its label, and an object that nothing wants any more in a tenant
that stays. Each waits out the grace period, and is cancelled if its cause ends. The gate never looks at what caused
them, only at how many tenants are affected now: those that are waiting, those that are held, and those that lost
something in the last ten minutes. Past `NSDASH_REMOVAL_HOLD`, all that are waiting are held until a person releases
them. What a person released is not counted.

The gate is shut by default. Workers delete only the objects that are marked `ALLOWED` or `RELEASED`, and detach only
from tenants that are `removing`. So a race or a crash can delay a removal, but cannot cause one.

Two things need no gate: cleaning up after a namespace that is deleted, and restarting a removal that it has allowed.

Only the leader calls these functions, each inside a transaction.
"""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta

from django.db.models import Case, Q, QuerySet, Value, When

from controller.basics.text import format_duration, short_list
from controller.config import Config
from controller.contract.ownership import UNHELD, Removal
from controller.database import signals
from controller.database.db import chunks
from controller.findings import HoldReason
from controller.lifecycle import holds, owned, phases, queue, records
from controller.models import Namespace, OwnedObject, Phase, history
from controller.models.history import EventReason, NewEvent
from controller.models.states import MANAGED, WANTED

LOSS_WINDOW = timedelta(minutes=10)
# An object that is still there this long after it was allowed to go must wait and be counted again.
ALLOWED_FOR = timedelta(minutes=1)
BATCH = 500


def has_work() -> bool:
    """True if anything is at the gate. This needs no transaction, so an idle leader does not open one every tick."""
    return _objects(Removal.WAITING, Removal.ALLOWED).exists() or _tenants_in_grace().exists()


def hold_if_many(config: Config, now: datetime) -> None:
    """Hold every waiting removal if more than `NSDASH_REMOVAL_HOLD` tenants are affected."""
    limit = config.removal_hold
    waiting = _objects(Removal.WAITING).filter(namespace__phase__in=WANTED)
    not_held = _unreleased(config).exclude(holds.MANUAL)
    if not limit or not (waiting.exists() or not_held.exists()):
        return
    if len(affected(config, now)) > limit:
        message = f"More than {limit} namespaces were leaving or losing objects at once."
        _hold_tenants(not_held, holds.Hold(HoldReason.MASS_REMOVAL, message), now)
        reason = Case(
            When(profile="", then=Value(HoldReason.COMPONENT_REMOVAL)), default=Value(HoldReason.PROFILE_REMOVAL)
        )
        _hold_objects(waiting, reason, config, now)


def affected(config: Config, now: datetime) -> set[str]:
    """The UIDs of the tenants that count towards `NSDASH_REMOVAL_HOLD`."""
    with_objects = _objects(Removal.WAITING, Removal.HELD).filter(namespace__phase__in=WANTED)
    return {
        *with_objects.values_list("namespace", flat=True).distinct(),
        *_unreleased(config).values_list("uid", flat=True),
        *Namespace.objects.filter(removal_allowed_at__gt=now - LOSS_WINDOW).values_list("uid", flat=True),
    }


def hold_everything(config: Config, now: datetime) -> list[Namespace]:
    """Hold every pending removal, because the database was restored or replaced.

    Returns the tenants whose removal had already started, and is now stopped.
    """
    stopped = list(Namespace.objects.filter(phase=Phase.REMOVING))
    events = [phases.stop_removal(record, now, holds.RESTORED) for record in stopped]
    records.save(stopped, [*events, *records.reset_statuses({record: {} for record in stopped}, now)], now)
    leaving = Namespace.objects.filter(phase=Phase.LEAVING)
    leaving.update(released=False)
    _hold_tenants(leaving, holds.Hold(HoldReason.DATABASE_RESTORED, holds.RESTORED), now)
    # Include rows with no UID: an nsdash with the previous database may have created their objects.
    going = OwnedObject.objects.filter(removal__in=UNHELD)
    _hold_objects(going.filter(namespace__phase__in=MANAGED), Value(HoldReason.DATABASE_RESTORED), config, now)
    return stopped


def let_objects_through(config: Config, now: datetime, *, may_write: bool, knows_profiles: bool) -> None:
    """Allow the deletion of objects whose grace period is over.

    An object's grace period runs only while nsdash could delete it, and restarts after a pause.
    """
    at_the_gate = _objects(Removal.WAITING, Removal.ALLOWED)
    deletable = at_the_gate.filter(namespace__phase__in=WANTED, namespace__paused=False)
    if not knows_profiles:
        deletable = deletable.filter(profile="")
    if not may_write:
        deletable = deletable.none()
    expired = Q(removal=Removal.ALLOWED, remove_at__lt=now - ALLOWED_FOR)
    blocked = ~Q(pk__in=deletable.values("pk")) & Q(remove_at__isnull=False)
    at_the_gate.filter(expired | blocked).update(removal=Removal.WAITING, remove_at=None)

    waiting = deletable.filter(removal=Removal.WAITING)
    _start_grace(waiting.filter(remove_at=None), config, now)
    hold_if_many(config, now)
    past_grace = waiting.filter(remove_at__lte=now)
    if uids := set(past_grace.values_list("namespace", flat=True)):
        past_grace.update(removal=Removal.ALLOWED, remove_at=now)
        for chunk in chunks(uids):
            records.request_all(
                Namespace.objects.filter(uid__in=chunk), now, queue.priority_for(uids), removal_allowed_at=now
            )


def let_tenants_through(config: Config, now: datetime) -> list[Namespace]:
    """Start offboarding one batch of the tenants whose grace period is over, and return them."""
    hold_if_many(config, now)
    batch = list(_tenants_in_grace().filter(remove_at__lte=now, paused=False)[:BATCH])
    events = []
    for record in batch:
        if config.removal_grace and not record.released:
            record.removal_allowed_at = now
        why = "A person forced the removal." if record.released else "The grace period is over."
        events.append(phases.start_removal(record, now, why))
    records.save(batch, [*events, *records.reset_statuses({record: {} for record in batch}, now)], now)
    return batch


def _objects(*removals: Removal) -> QuerySet[OwnedObject]:
    """Return the rows in these states. A row with no UID is left out until a round finds that its object exists."""
    return OwnedObject.objects.filter(removal__in=removals).exclude(uid="")


def _unreleased(config: Config) -> QuerySet[Namespace]:
    """With no grace period, offboarding is neither held nor counted."""
    leaving = Namespace.objects.filter(phase=Phase.LEAVING, released=False)
    return leaving if config.removal_grace else leaving.none()


def _tenants_in_grace() -> QuerySet[Namespace]:
    return Namespace.objects.filter(phase=Phase.LEAVING, holds__isnull=True)


def _start_grace(rows: QuerySet[OwnedObject], config: Config, now: datetime) -> None:
    titles = defaultdict(list)
    for row in rows.order_by("kind", "name"):
        titles[row.namespace_id].append(str(row))
    if not titles:
        return
    rows.update(remove_at=now + timedelta(seconds=config.removal_grace))
    if config.removal_grace:
        history.record(_no_longer_wanted(uid, each, config, now) for uid, each in titles.items())
        signals.notify_browsers()


def _no_longer_wanted(uid: str, titles: Collection[str], config: Config, now: datetime) -> NewEvent:
    grace = format_duration(config.removal_grace)
    message = f"Nothing wants {short_list(titles)} any more. Removal starts in {grace} unless that changes."
    return NewEvent(
        uid, now, EventReason.NO_LONGER_WANTED, message, {"objects": list(titles)}, topic=short_list(titles)
    )


def _hold_tenants(tenants: QuerySet[Namespace], hold: holds.Hold, now: datetime) -> None:
    for batch in chunks(list(tenants)):
        records.save(batch, [event for record in batch for event in holds.add_manual_hold(record, hold, now)], now)


def _hold_objects(rows: QuerySet[OwnedObject], reason: Case | Value, config: Config, now: datetime) -> None:
    uids = set(rows.values_list("namespace", flat=True))
    rows.update(removal=Removal.HELD, remove_at=None, hold=reason)
    owned.describe_holds(uids, config, now)
    for chunk in chunks(uids):
        records.request_all(Namespace.objects.filter(uid__in=chunk), now, queue.priority_for(uids))
