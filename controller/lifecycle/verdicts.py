"""Reads from the database what nsdash says of tenants, in words that their own teams may see."""

import re
from collections import defaultdict
from collections.abc import Sequence

from controller.components.executor import EXECUTORS
from controller.components.router import Router
from controller.components.triggers import Triggers
from controller.fission.control_plane import ControlPlane, from_bits
from controller.fission.judges.function_verdicts import FunctionState
from controller.models import ComponentStatus, Health, Namespace, StoredFinding
from controller.models.states import MANAGED
from controller.tenant_status.content import PublicFinding, Verdict

_HIDDEN_MESSAGE = "The finding concerns another namespace too."
_HIDDEN_FIX = "The fix concerns another namespace. Ask the team that runs nsdash."


def load_verdicts(records: Sequence[Namespace], plane: ControlPlane) -> dict[str, Verdict]:
    """Return each tenant's verdict by its UID. It includes the outages of Fission that the tenant depends on."""
    names = {record.uid: record.name for record in records}
    findings = defaultdict(list)
    for row in StoredFinding.objects.filter(namespace__in=names):
        findings[row.namespace_id].append(_public(row, names[row.namespace_id]))
    starting = _starting([record.uid for record in records if record.health == Health.OK and record.depends_on])
    verdicts = {}
    for record in records:
        outages = _outages(record, plane)
        verdicts[record.uid] = Verdict(
            phase=record.phase,
            health=Health.ERROR if outages else record.health,
            served=record.served,
            is_current=record.observed_generation >= record.generation,
            findings=[*outages, *findings[record.uid]],
            starting=sorted(starting[record.uid]),
        )
    return verdicts


def _public(row: StoredFinding, tenant: str) -> PublicFinding:
    message, fix = row.message, row.fix
    if row.other not in ("", tenant):
        message = row.redacted or _HIDDEN_MESSAGE
        # A fix has no redacted form. The router's names only this tenant's objects, but a user's component may differ.
        if row.component != Router.name and re.search(rf"(?<![\w-]){re.escape(row.other)}(?![\w-])", fix):
            fix = _HIDDEN_FIX
    return PublicFinding(row.severity, row.reason, row.object, message, fix, row.since)


def _outages(record: Namespace, plane: ControlPlane) -> list[PublicFinding]:
    found = []
    for service in from_bits(record.depends_on) if record.phase in MANAGED else ():
        if plane.is_down(service):
            outage, since = plane.outage(service), plane.down_since(service)
            found.append(
                PublicFinding(
                    outage.severity, str(outage.reason), outage.object, outage.message, str(outage.fix), since
                )
            )
    return found


def _starting(uids: list[str]) -> defaultdict[str, list[str]]:
    """The titles of the functions and triggers that are starting, by their tenant's UID."""
    titles = defaultdict(list)
    statuses = ComponentStatus.objects.filter(
        namespace__in=uids, component__in=[*EXECUTORS, Triggers.name], details__isnull=False
    )
    for uid, details in statuses.values_list("namespace", "details"):
        for each in (*(details or {}).get("functions", ()), *(details or {}).get("triggers", ())):
            if each["state"] == FunctionState.STARTING:
                titles[uid].append(f"{each.get('kind', 'Function')}/{each['name']}")
    return titles
