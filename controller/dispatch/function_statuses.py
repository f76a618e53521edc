"""Keeps the table of all functions in line with what the executors' components report."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from typing import Any

from controller.components.executor import EXECUTORS
from controller.models import ComponentStatus, FunctionStatus, Namespace

_COPIED = ("name", "executor", "state", "environment", "image")


def would_change(status: ComponentStatus, details: dict[str, Any] | None) -> bool:
    """Most changes to the details are of an address or a message, which are not copied."""

    def copied(of: dict[str, Any] | None) -> list[object]:
        return [[row.get(field) for field in (*_COPIED, "created")] for row in (of or {}).get("functions", ())]

    return status.component in EXECUTORS and copied(status.details) != copied(details)


def replace(changed: Iterable[ComponentStatus], removed: Collection[Namespace]) -> None:
    """`changed` are the statuses for which `would_change` was true, and `removed` the tenants that now have none."""
    tenants, rows = defaultdict(list), []
    for status in changed:
        tenants[status.component.removeprefix("executor.")].append(status.namespace_id)
        rows += [_row(status, each) for each in (status.details or {}).get("functions", ())]
    for executor, uids in tenants.items():
        FunctionStatus.objects.filter(namespace__in=uids, executor=executor).delete()
    FunctionStatus.objects.bulk_create(rows)
    if removed:
        FunctionStatus.objects.filter(namespace__in=removed).delete()


def _row(status: ComponentStatus, details: dict[str, Any]) -> FunctionStatus:
    created_at = datetime.fromtimestamp(details["created"], UTC)
    return FunctionStatus(namespace_id=status.namespace_id, created_at=created_at, **{f: details[f] for f in _COPIED})
