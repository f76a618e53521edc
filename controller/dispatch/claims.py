"""The queue of due work, which is the namespace table.

Duplicates merge, the higher priority and the earlier time go first, and a claimed namespace goes
to nobody else until its answer is stored or its claim expires.
"""

from datetime import datetime, timedelta
from uuid import uuid4

from django.db.models import QuerySet

from controller import signals
from controller.config import Config
from controller.db import chunks, writing
from controller.dispatch.jobs import Job
from controller.dispatch.snapshots import load_snapshots, load_statuses
from controller.models import Cluster, ComponentStatus, Lease, Namespace, Phase, Priority

BATCH = 32
DURATION = timedelta(seconds=15)


def due(now: datetime) -> QuerySet[Namespace]:
    return Namespace.objects.filter(due_at__lte=now, claim="").order_by("priority", "due_at")


def claim(config: Config, now: datetime) -> list[Job]:
    token = uuid4().hex
    with writing():
        records = list(due(now)[:BATCH])
        if not records or not (cluster := Cluster.load()).synced:
            return []
        Namespace.objects.filter(uid__in=[record.uid for record in records]).update(
            claim=token, claim_until=now + DURATION, due_at=None, dirty=False, priority=Priority.SWEEP
        )
        if len(records) == BATCH:
            signals.wake_workers()
    # Read after the claim: whatever changes from here on makes the namespace due again.
    statuses = load_statuses([record.uid for record in records if record.judged_generation])
    snapshots = load_snapshots(records, cluster, config, now)
    return [
        Job(record, statuses[record.uid], snapshot, token, _read_only(record, cluster, config))
        for record, snapshot in zip(records, snapshots, strict=True)
    ]


def renew(running: list[tuple[str, str]], now: datetime) -> None:
    """Keep the claims of slow components that are still running here, each given as a UID and a token."""
    with writing():
        for chunk in chunks(set(running)):
            uids, tokens = zip(*chunk, strict=True)
            ComponentStatus.objects.filter(namespace__in=uids, claim__in=tokens).update(due_at=now + DURATION)


def give_back(claimed: QuerySet[Namespace], now: datetime) -> None:
    claimed.update(claim="", claim_until=None, dirty=True, due_at=now, priority=Priority.NEW)


def abandon(tokens: list[str] | None, now: datetime) -> None:
    """Free the claims of a worker that is stopping, or with None, those of every worker."""
    records, statuses = Namespace.objects.exclude(claim=""), ComponentStatus.objects.exclude(claim="")
    if tokens is not None:
        records, statuses = records.filter(claim__in=tokens), statuses.filter(claim__in=tokens)
    with writing():
        give_back(records, now)
        Namespace.objects.filter(uid__in=statuses.values("namespace")).update(due_at=now)
        statuses.update(claim="", due_at=now)


def take_over(now: datetime) -> None:
    """For a process that knows itself to be the only one: wait for nothing that a dead one held."""
    abandon(None, now)
    Lease.objects.update(holder="", expires_at=None)
    Cluster.objects.update(synced=False, problem="")


def _read_only(record: Namespace, cluster: Cluster, config: Config) -> str:
    if config.observe or cluster.observe:
        return "nsdash is only observing"
    if not record.gone and (record.paused or cluster.paused):
        return "it is paused"
    return "it is leaving" if record.phase == Phase.LEAVING else ""
