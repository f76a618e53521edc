"""Puts causes into words. Every line passes through `escape_markup`, except the link, which nsdash makes itself."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from urllib.parse import urlencode

from controller.basics.text import format_duration, headline, pluralize, short_list, utc
from controller.config import Config
from controller.database.db import chunks
from controller.findings import Fix
from controller.fission.control_plane import ControlPlane
from controller.fission.services import ServiceName
from controller.kube.kinds import Availability
from controller.lifecycle import holds
from controller.models import Cluster, Event, Health, Namespace, Phase, StoredFinding, history
from controller.models.records import depending_on
from controller.models.states import MANAGED
from controller.notifications.escaping import escape_markup
from controller.notifications.problems import Cause, CauseType

MOST_TENANTS, MOST_IN_A_SUMMARY, MOST_CAUSES = 20, 5, 10

Starts = Mapping[str | None, datetime]  # By UID, or under None for a cause that is no one tenant's.


@dataclass(frozen=True)
class Message:
    tone: str  # error, warning or over.
    title: str
    body: str


class Tenant(NamedTuple):
    name: str
    uid: str
    owner: str
    phase: str
    health: str

    def __str__(self) -> str:
        return f"{self.name} ({self.owner})" if self.owner else self.name


class Wording:
    """Make one in the transaction that stores its messages."""

    def __init__(self, config: Config, stale: str) -> None:
        self._config, self._stale, self._cluster = config, stale, Cluster.load()
        self._plane = ControlPlane.from_stored(self._cluster.control_plane)

    def begun(self, cause: Cause, starts: Starts) -> Message:
        tenants = self._tenants(cause, starts)
        what, fix = self._explained(cause, tenants)
        lines = [what, *_who(tenants, MOST_TENANTS), f"Since {utc(min(starts.values()))}.", _fix_line(fix)]
        if cause.type == CauseType.FINDING:
            lines += _last_change(tenants[0], starts[tenants[0].uid])
        return self._message(cause.severity, _title(cause, tenants), lines, self._link(cause, tenants))

    def over(self, cause: Cause, starts: Starts, ended_at: datetime, *, others: int) -> Message:
        """The message for a cause that has ended. `others` is the number of tenants that still have it."""
        tenants, since = self._tenants(cause, starts), min(starts.values())
        lines = [f"It ended at {utc(ended_at)}, after {format_duration((ended_at - since).total_seconds())}."]
        lines += _who(tenants, MOST_TENANTS)
        if others:
            lines.append(f"It goes on in {pluralize(others, 'other tenant')}.")
        if cause.type == CauseType.FINDING:
            lines += self._caveats(tenants)
        elif cause.type == CauseType.OUTAGE and not self._plane.state(ServiceName(cause.name)):
            lines.append("That service has not recovered: it is no longer installed.")
        link = self._link(cause, tenants) if len(tenants) == 1 else self._link(None, [])
        return self._message("over", f"Over: {_title(cause, tenants, past=True)}", lines, link)

    def summary(self, causes: Mapping[Cause, Starts]) -> Message:
        worst_first = sorted(
            causes, key=lambda each: (each.severity, each.type != CauseType.OUTAGE, -len(causes[each]))
        )
        lines = ["These were there before notifications began. Each one's end will be announced."]
        for cause in worst_first[:MOST_CAUSES]:
            tenants = self._tenants(cause, causes[cause])
            fix = _fix_line(self._explained(cause, tenants)[1])
            lines += ["", f"{_title(cause, tenants)}.", *_who(tenants, MOST_IN_A_SUMMARY), fix]
        if rest := worst_first[MOST_CAUSES:]:
            lines += ["", f"Also: {short_list((cause.name for cause in rest), MOST_TENANTS)}."]
        title = f"Summary of {pluralize(len(causes), 'existing problem')}"
        return self._message(worst_first[0].severity, title, [*lines, ""], self._link(None, []))

    def _message(self, tone: str, title: str, lines: Sequence[str], link: str) -> Message:
        cluster = self._config.cluster_name or self._cluster.context or "nsdash"
        return Message(tone, escape_markup(f"{cluster}: {title}"), "\n".join([*map(escape_markup, lines), link]))

    def _tenants(self, cause: Cause, starts: Starts) -> list[Tenant]:
        rows = Namespace.objects.values_list(*Tenant._fields)
        if cause.type == CauseType.OUTAGE:
            return sorted(Tenant(*row) for row in rows.filter(depending_on([ServiceName(cause.name)])))
        return sorted(Tenant(*row) for uids in chunks(filter(None, starts)) for row in rows.filter(uid__in=uids))

    def _explained(self, cause: Cause, tenants: Sequence[Tenant]) -> tuple[str, Fix]:
        """What is wrong and how to fix it, with the first tenant as the example."""
        if cause.type == CauseType.STALE:
            return f"nsdash cannot tell what is broken. {headline(self._stale)}", Fix(command="nsdash doctor")
        if cause.type == CauseType.OUTAGE:
            outage = self._plane.outage(ServiceName(cause.name))
            return outage.message, Fix.of(outage.fix)
        first = tenants[0]
        lead = f"In {first.name}, for example: " if len(tenants) > 1 else ""
        if cause.type == CauseType.HOLD:
            record = Namespace.objects.get(pk=first.uid)
            hold = next(each for each in holds.of(record) if each.reason == cause.name)
            leaving = Namespace.objects.filter(
                uid__in=[each.uid for each in tenants[:MOST_TENANTS]], phase=Phase.LEAVING
            )
            cancel = holds.how_to_cancel(cause.name, sorted(leaving.values_list("name", flat=True)), self._config)
            release = "To go ahead, release it on the dashboard or with nsdash release."
            return lead + hold.message, Fix(f"{release} {cancel.advice}", cancel.command)
        own = StoredFinding.objects.filter(namespace=first.uid, severity=cause.severity, reason=cause.name)
        example, count = own.earliest("since", "pk"), own.count()
        more = f" and {count - 1:,} more" if count > 1 else ""
        return f"{lead}{example.object}{more}: {headline(example.message)}", example.whole_fix

    def _caveats(self, tenants: Sequence[Tenant]) -> list[str]:
        """A finding that is gone does not always mean a tenant that works."""
        groups = {
            "No longer managed": [each.name for each in tenants if each.phase not in MANAGED],
            "Still in error for another cause": [each.name for each in tenants if each.health == Health.ERROR],
            "It may only be hidden, since nsdash cannot read": [
                kind for kind, state in self._cluster.availability.items() if state == Availability.UNREADABLE
            ],
        }
        return [f"{what}: {short_list(names, MOST_TENANTS)}." for what, names in groups.items() if names]

    def _link(self, cause: Cause | None, tenants: Sequence[Tenant]) -> str:
        """A link to the dashboard, or a command if the dashboard's address is not configured."""
        page, command = "/", "nsdash status"
        if cause and cause.type in (CauseType.FINDING, CauseType.HOLD):
            filters = {"reason": cause.name, "severity": cause.severity}
            page = f"/namespaces/?{urlencode(filters if cause.type == CauseType.FINDING else {'hold': cause.name})}"
            if len(tenants) == 1:
                page, command = f"/namespaces/{tenants[0].name}/", f"nsdash status {tenants[0].name}"
        return self._config.dashboard_url + page if self._config.dashboard_url else f"See: {command}"


def _title(cause: Cause, tenants: Sequence[Tenant], *, past: bool = False) -> str:
    verb = "was" if past else "is"
    where = tenants[0].name if len(tenants) == 1 else pluralize(len(tenants), "tenant")
    if cause.type == CauseType.STALE:
        return f"nsdash {verb} stale"
    if cause.type == CauseType.OUTAGE:
        return f"Fission's {cause.name} {verb} down for {where} (FissionUnavailable)"
    if cause.type == CauseType.HOLD:
        return f"A removal {verb} held in {where} ({cause.name})"
    return f"{cause.name} in {where}" + (" (warning)" if cause.severity == Health.WARNING else "")


def _who(tenants: Collection[Tenant], most: int) -> list[str]:
    lines = [f"Tenants: {short_list(map(str, tenants), most)}."] if tenants else []
    if len(tenants) > most and (owners := sorted({each.owner for each in tenants} - {""})):
        lines.append(f"Owners: {short_list(owners, most)}.")
    return lines


def _fix_line(fix: Fix) -> str:
    advice = fix.advice.replace("`", "'")
    if escape_markup(fix.command) != fix.command:  # Escaping would change the command, so that it no longer runs.
        return (
            f"Fix: {advice.rstrip('.')}. The tenant's page has the command."
            if advice
            else "Fix: See the tenant's page."
        )
    return f"Fix: {Fix(advice, fix.command)}"


def _last_change(tenant: Tenant, since: datetime) -> list[str]:
    change = history.changes_before(Event.objects.filter(namespace=tenant.uid), since).first()
    return [f"Just before, in {tenant.name}: {headline(change.message)}"] if change else []
