"""Keeps the executor's last error about each object whose workload is unavailable, for its finding to quote.

When Kubernetes refuses a Deployment or a Service, only the executor's log says why. The log is read only while some
tenant has such a finding. An error is kept until that finding ends, since the log soon moves on.
"""

from collections.abc import Callable, Mapping
from datetime import datetime

from controller.components.executor import EXECUTORS
from controller.database.db import Transaction, upsert
from controller.findings import Reason
from controller.fission.traffic.executor_log import LoggedError, ObjectKey, quotable
from controller.lifecycle import queue, records
from controller.models import ExecutorError, Namespace, StoredFinding
from controller.models.states import MANAGED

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
        error = quotable(logged[key].text) if key in logged else ""
        if error and not ((uid, title) in stored and stored[uid, title].error == error):
            changed.append(ExecutorError(namespace_id=uid, object=title, error=error))
    ended = [row.pk for key, row in stored.items() if key not in unavailable]
    if not (changed or ended):
        return
    tenants = {row.namespace_id for row in changed}
    with transaction():
        ExecutorError.objects.filter(pk__in=ended).delete()
        upsert(changed, "namespace", "object")
        concerned = Namespace.objects.filter(uid__in=tenants, phase__in=MANAGED)
        records.request_components(concerned, EXECUTORS, now, queue.priority_for(tenants))
