"""Keeps the executor's last error about each object whose workload is unavailable, for its finding to quote.

When Kubernetes refuses a Deployment or a Service, only the executor's log says why. The log is read only while some
tenant has such a finding. An error is kept until that finding ends, since the log soon moves on.
"""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta

from controller.components.executor import EXECUTORS
from controller.database.db import Transaction, upsert
from controller.findings import Reason
from controller.fission.traffic.executor_log import LoggedError, ObjectKey, quotable
from controller.lifecycle import queue, records
from controller.models import ExecutorError, Namespace, StoredFinding
from controller.models.states import MANAGED

REPEAT_AFTER = timedelta(seconds=5)
_REASONS = (Reason.POOL_UNAVAILABLE, Reason.WORKLOAD_UNAVAILABLE)

ReadErrors = Callable[[], Mapping[ObjectKey, LoggedError]]


def update(read_errors: ReadErrors, transaction: Transaction, now: datetime) -> None:
    findings = StoredFinding.objects.filter(reason__in=_REASONS, severity="error", namespace__phase__in=MANAGED)
    unavailable = {
        (uid, title): (tenant, title)
        for uid, tenant, title in findings.values_list("namespace", "namespace__name", "object")
    }
    stored = {(row.namespace_id, row.object): row for row in ExecutorError.objects.all()}
    logged = read_errors() if unavailable else {}
    changed = []
    for (uid, title), key in unavailable.items():
        if key in logged:
            error, at = quotable(logged[key].text), datetime.fromtimestamp(logged[key].at, UTC)
            row = stored.get((uid, title))
            # A repeat is stored only now and then, so that an object which was made again gets it too.
            if row is None or row.error != error or at - row.logged_at > REPEAT_AFTER:
                changed.append(ExecutorError(namespace_id=uid, object=title, error=error, logged_at=at))
    ended = [row.pk for key, row in stored.items() if key not in unavailable]
    if not (changed or ended):
        return
    tenants = {row.namespace_id for row in changed}
    with transaction():
        ExecutorError.objects.filter(pk__in=ended).delete()
        upsert(changed, "namespace", "object")
        concerned = Namespace.objects.filter(uid__in=tenants, phase__in=MANAGED)
        records.request_components(concerned, EXECUTORS, now, queue.priority_for(tenants))
