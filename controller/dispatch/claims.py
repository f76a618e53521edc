"""Takes due namespaces from the queue, and hands claims back. The rules are in `lifecycle.queue`."""

from datetime import datetime
from uuid import uuid4

from django.db.models import QuerySet

from controller.config import Config
from controller.database import signals
from controller.database.db import chunks, upsert, writing
from controller.dispatch.jobs import Job
from controller.lifecycle import queue
from controller.lifecycle.records import load_statuses
from controller.lifecycle.snapshots import load_snapshots
from controller.models import Cluster, ComponentStatus, Lease, Namespace, Phase, Receiver

BATCH = 32


def due(now: datetime) -> QuerySet[Namespace]:
    return Namespace.objects.filter(due_at__lte=now, claim="").order_by("priority", "due_at")


def claim(config: Config, now: datetime) -> list[Job]:
    """Claim a batch of due namespaces under one token, and return a job for each."""
    token = uuid4().hex
    with writing():
        records = list(due(now)[:BATCH])
        if not records:
            return []
        cluster = Cluster.load()
        if not cluster.synced or cluster.lease_has_lapsed(now):
            return []
        rounds = [queue.claim(record, token, now) for record in records]
        upsert(records, "uid")
        if len(records) == BATCH:
            signals.wake_workers()
    statuses = load_statuses(records)
    jobs = []
    for record, snapshot, started in zip(records, load_snapshots(records, cluster, config, now), rounds, strict=True):
        stopped, is_leaving = _why_stopped(record, cluster, config), record.phase == Phase.LEAVING
        read_only = stopped or ("it is leaving" if is_leaving else "")
        # A hold can last for days, and the tenant's pods run on meanwhile.
        repairs = is_leaving and bool(record.holds) and not stopped
        jobs.append(Job(record, statuses[record.uid], snapshot, started, read_only, repairs))
    return jobs


def renew(running: list[tuple[str, str]], now: datetime) -> None:
    """Extend the claims of slow components that still run here. `running` has (namespace UID, token) pairs."""
    with writing():
        for chunk in chunks(set(running)):
            uids, tokens = zip(*chunk, strict=True)
            ComponentStatus.objects.filter(namespace__in=uids, claim__in=tokens).update(
                due_at=now + queue.CLAIM_DURATION
            )


def release(claimed: QuerySet[Namespace], now: datetime) -> None:
    """Put claimed namespaces back in the queue. Call this in a transaction."""
    records = list(claimed)
    for record in records:
        queue.release_claim(record, now)
    upsert(records, "uid")


def abandon(tokens: list[str] | None, now: datetime) -> None:
    """Release the claims that have these tokens, as a stopping worker does. With None, release every claim."""
    records, statuses = Namespace.objects.exclude(claim=""), ComponentStatus.objects.exclude(claim="")
    if tokens is not None:
        records, statuses = records.filter(claim__in=tokens), statuses.filter(claim__in=tokens)
    with writing():
        release(records, now)
        Namespace.objects.filter(uid__in=statuses.values("namespace")).exclude(due_at__lte=now).update(due_at=now)
        statuses.update(claim="", due_at=now)


def free_after_restart(now: datetime) -> None:
    """Release a dead process's claims and lease now. Call this only if no other worker can be running."""
    abandon(None, now)
    Lease.objects.update(holder="", expires_at=None)
    Receiver.objects.update(claim="", claim_until=None, retry_at=None)
    Cluster.objects.update(synced=False, problem="")


def _why_stopped(record: Namespace, cluster: Cluster, config: Config) -> str:
    if config.observe or cluster.observe or record.is_only_observed:
        return "nsdash is only observing"
    if not record.gone and (record.paused or cluster.paused):
        return "it is paused"
    return ""
