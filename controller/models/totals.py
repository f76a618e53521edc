"""Adds this process's counts to the totals that every process shares."""

from controller.basics import counters
from controller.database.db import upsert, writing
from controller.models.cluster import Counter


def flush() -> None:
    amounts = counters.unsaved()
    if not amounts:
        return
    with writing():
        totals = {(row.name, row.labels): row.value for row in Counter.objects.all()}
        rows = [
            Counter(name=name, labels=labels, value=totals.get((name, labels), 0) + amount)
            for (name, labels), amount in amounts.items()
        ]
        upsert(rows, "name", "labels")
    counters.mark_saved(amounts)
