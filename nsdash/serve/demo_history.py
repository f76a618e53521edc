"""Gives the demo's tenants a made-up day of traffic, as if nsdash had been reading it."""

import random
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime

from controller.database import db
from controller.fission.traffic.counts import Counts, total
from controller.fission.traffic.series import DAY, HOUR, MINUTE
from controller.models import FleetSeries, FunctionTraffic, Namespace
from controller.sandbox import sample_traffic
from controller.traffic import totals


def fill_in(stopping: threading.Event) -> None:
    """Call it before the router exists, since from then on another thread writes these rows."""
    tenants = Namespace.objects.filter(name__in=sample_traffic.ORDINARY)
    while not stopping.wait(0.2):
        if tenants.count() == len(sample_traffic.ORDINARY):
            with db.writing():
                _store(time.time())
            break
    db.recover()


def _store(now: float) -> None:
    uids, chance = dict(Namespace.objects.values_list("name", "uid")), random.SystemRandom()
    functions: dict[tuple[str, str], FunctionTraffic] = {}
    for start, seconds in _steps(now):
        began, ended = (datetime.fromtimestamp(at, UTC) for at in (start, start + seconds - 1))
        by_uid: defaultdict[str, Counts] = defaultdict(Counts)
        for each in sample_traffic.requests(chance, start, seconds, now):
            if uid := uids.get(each.tenant):
                counts = _counts(each, chance)
                row = functions.setdefault((uid, each.function), FunctionTraffic(namespace_id=uid, name=each.function))
                row.add(counts, began)
                by_uid[uid].add(counts)
        totals.add_to_tenants(by_uid, began)
        db.upsert(list(filter(None, [totals.with_reading(total(by_uid.values()), began, ended)])), "id")
    db.upsert(list(functions.values()), "namespace", "name")
    yesterday = datetime.fromtimestamp(now - DAY, UTC)
    FleetSeries.objects.update(since=yesterday)
    Namespace.objects.update(first_seen=yesterday)


def _steps(now: float) -> Iterator[tuple[int, int]]:
    """The start and the length of each: whole hours, and then the minutes that the charts of the last hour show."""
    by_the_minute = int((now - HOUR) // HOUR * HOUR)
    yield from ((start, HOUR) for start in range(by_the_minute - DAY + 2 * HOUR, by_the_minute, HOUR))
    yield from ((start, MINUTE) for start in range(by_the_minute, int(now), MINUTE))


def _counts(requests: sample_traffic.Requests, chance: random.Random) -> Counts:
    times, seconds = requests.times, requests.times * requests.seconds
    if requests.status >= 500:
        return Counts(times, failed=times, seconds=seconds, failed_seconds=seconds, status=requests.status)
    return Counts(times, succeeded=times, seconds=seconds, cold_starts=int(times / 2000 + chance.random() * 1.1))
