"""Merges history that repeats, so that something which flaps adds a few rows and not thousands.

Within a window, a namespace's first rows of each sort are kept as they are. Each further one replaces
the one before it, and says how many it stands for. So the newest row always tells the present state.
Rows are of one sort if their reason and message are the same or, with a far larger allowance, their
reason alone. The counting is each process's own and is lost with it, which costs only a few more rows.
"""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from controller.db import save_all
from controller.models import Event

WINDOW = timedelta(minutes=10)
SAME_MESSAGE, SAME_REASON = 10, 100

Sort = tuple[str | None, str, str | None]  # A namespace's UID, a reason, and a message or None for any.


@dataclass(slots=True)
class _Run:
    began: datetime
    count: int = 0
    merged_since: datetime | None = None
    last_stored: str = ""


_runs: OrderedDict[Sort, _Run] = OrderedDict()  # Oldest first.
_lock = threading.Lock()


def save(events: Sequence[Event]) -> None:
    """Store the controller's own history, in order. Call it inside `writing`."""
    unsaved: list[Event] = []
    for event in events:
        with _lock:
            replaced = _merge(event)
        if replaced:
            save_all(unsaved)
            unsaved = []
            same = Event.objects.filter(namespace=event.namespace_id, reason=event.reason, message=replaced)
            Event.objects.filter(pk__in=same.order_by("-pk").values("pk")[:1]).delete()
        unsaved.append(event)
    save_all(unsaved)


def _merge(event: Event) -> str:
    """Count the event. If it is to replace a row, reword it and return that row's message."""
    while _runs and abs(event.at - next(iter(_runs.values())).began) > WINDOW:
        _runs.popitem(last=False)
    # A change of phase is the record of the lifecycle, so it gets only the larger allowance.
    sorts: list[tuple[str | None, int]] = [] if event.phase else [(event.message, SAME_MESSAGE)]
    for message, allowance in (*sorts, (None, SAME_REASON)):
        run = _runs.setdefault((event.namespace_id, event.reason, message), _Run(event.at))
        run.count += 1
        if run.count == allowance:
            run.merged_since, run.last_stored = event.at, event.message
        elif run.merged_since:
            since = f"{run.merged_since.astimezone(UTC):%H:%M:%S} UTC"
            event.message += f" (The last of {run.count - allowance + 1:,} like it since {since}.)"
            replaced, run.last_stored = run.last_stored, event.message
            return replaced
    return ""
