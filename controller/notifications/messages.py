"""Puts causes into words. Every line passes through `escape_markup`, except the link, which nsdash makes itself."""

from collections.abc import Collection, Iterable, Iterator, Sequence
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
from controller.lifecycle.recent_changes import RecentChanges
from controller.models import Cluster, ComponentStatus, Event, Health, Namespace, Phase, StoredFinding
from controller.models.notifications import EVERYONE
from controller.models.records import depending_on
from controller.models.states import MANAGED
from controller.notifications import taken_routes
from controller.notifications.escaping import escape_markup
from controller.notifications.problems import Cause, CauseType, Problem, Starts
from controller.notifications.taken_routes import Takeover

MOST_TENANTS, MOST_IN_A_SUMMARY, MOST_CAUSES = 20, 5, 10


@dataclass(frozen=True)
class Message:
    audience: str
    tone: str  # error, warning or over.
    title: str
    body: str
    incidents: Sequence[str] = ()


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

    def begun(self, audience: str, starts: Starts, *, after_silence: bool = False) -> Message:
        """The message for some problems of one cause."""
        cause, tenants = _cause_of(starts), _tenants(audience, starts)
        what, fix = self._explained(audience, starts, tenants)
        since = f"Since {utc(min(starts.values()))}." + (" Its silence has ended." if after_silence else "")
        lines = [what, *_who(tenants, MOST_TENANTS), since, _fix_line(fix)]
        if cause.type == CauseType.FINDING:
            lines += _last_change(tenants[0], starts)
        return self._message(audience, cause.severity, _title(cause, tenants), lines, self._link(cause, tenants))

    def over(self, audience: str, starts: Starts, ended_at: datetime, going_on: Iterable[Problem]) -> Message:
        """The message for some problems of one cause that have ended. `going_on` has all that have not."""
        cause, tenants = _cause_of(starts), _tenants(audience, starts)
        lasted = format_duration((ended_at - min(starts.values())).total_seconds())
        lines = [f"It ended at {utc(ended_at)}, after {lasted}.", *_who(tenants, MOST_TENANTS)]
        title = _title(cause, tenants, past=True)
        same = [problem for problem in going_on if problem.cause == cause]
        uids = {problem.uid for problem in starts}
        if beside := sorted({problem.object for problem in same if problem.uid in uids}):
            title += f", only for {short_list(sorted({problem.object for problem in starts}), 1)}"
            lines.append(f"It goes on there for {short_list(beside)}.")
        if others := {problem.uid for problem in same} - uids:
            lines.append(f"It goes on in {pluralize(len(others), 'other tenant')}.")
        if cause.type == CauseType.FINDING:
            lines += self._caveats(audience, cause, tenants)
        elif cause.type == CauseType.OUTAGE and not self._plane.state(ServiceName(cause.name)):
            lines.append("That service has not recovered: it is no longer installed.")
        link = self._link(cause, tenants) if len(tenants) == 1 else self._link(None, [])
        return self._message(audience, "over", f"Over: {title}", lines, link)

    def summary(self, audience: str, causes: Sequence[Starts]) -> Message:
        def rank(starts: Starts) -> tuple[str, bool, int]:
            cause = _cause_of(starts)
            return cause.severity, cause.type != CauseType.OUTAGE, -len({problem.uid for problem in starts})

        worst_first = sorted(causes, key=rank)
        lines = ["These were there before notifications began. Each one's end will be announced."]
        for starts in worst_first[:MOST_CAUSES]:
            tenants = _tenants(audience, starts)
            fix = _fix_line(self._explained(audience, starts, tenants)[1])
            lines += ["", f"{_title(_cause_of(starts), tenants)}.", *_who(tenants, MOST_IN_A_SUMMARY), fix]
        if rest := worst_first[MOST_CAUSES:]:
            lines += ["", f"Also: {short_list((_cause_of(starts).name for starts in rest), MOST_TENANTS)}."]
        title = f"Summary of {pluralize(len(causes), 'existing problem')}"
        return self._message(audience, _cause_of(worst_first[0]).severity, title, [*lines, ""], self._link(None, []))

    def taken(self, takeover: Takeover, audiences: Collection[str]) -> Iterator[Message]:
        """One message for everyone, and one for each of the two owners, which names only its own tenant."""
        names = (takeover.by, takeover.lost_by)
        owner_of = {name: _owner_of(name) for name in names}
        tone = "warning" if takeover.is_expected else "error"
        told = {EVERYONE, *(owner for name, owner in owner_of.items() if name not in takeover.quiet)}
        for audience in sorted(told & set(audiences)):
            seen = [name for name in names if audience in (EVERYONE, owner_of[name])]
            by, lost_by = (name if name in seen else "another tenant" for name in names)
            urls = short_list(f"{route.host}{route.path[:100]}" for route in takeover.routes)
            # The winner's own path may be a wide prefix, which is its tenant's to know.
            what = f"Requests for {urls}" if takeover.by in seen else "Some requests"
            fix = "If that is not meant, restore the HTTPTrigger that had them, or change the path of the other."
            lines = [f"{what} that went to {lost_by} now go to {by}.", f"Since {utc(takeover.at)}.", f"Fix: {fix}"]
            title = f"A URL has passed from {lost_by} to {by} ({taken_routes.REASON})"
            link = self._address(f"/namespaces/{seen[-1]}/", f"nsdash status {seen[-1]}")
            yield self._message(audience, tone, title, lines, link)

    def _message(self, audience: str, tone: str, title: str, lines: Sequence[str], link: str) -> Message:
        cluster = self._config.cluster_name or self._cluster.context or "nsdash"
        body = "\n".join([*map(escape_markup, lines), link])
        return Message(audience, tone, escape_markup(f"{cluster}: {title}"), body)

    def _explained(self, audience: str, starts: Starts, tenants: Sequence[Tenant]) -> tuple[str, Fix]:
        """What is wrong and how to fix it, with the first tenant as the example."""
        cause = _cause_of(starts)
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
        titles = [problem.object for problem in starts if problem.uid == first.uid]
        own = StoredFinding.objects.filter(namespace=first.uid, severity=cause.severity, reason=cause.name)
        example = own.filter(object__in=titles).earliest("since", "pk")
        may_name_the_other = not example.other or audience in (EVERYONE, _owner_of(example.other))
        message = headline(example.message if may_name_the_other else example.redacted)
        more = f" and {len(titles) - 1:,} more" if len(titles) > 1 else ""
        return f"{lead}{example.object}{more}: {message}", example.whole_fix

    def _caveats(self, audience: str, cause: Cause, tenants: Sequence[Tenant]) -> list[str]:
        """A finding that is gone does not always mean a tenant that works."""
        statuses = ComponentStatus.objects.filter(namespace__in=[each.uid for each in tenants[:MOST_TENANTS]])
        ignoring = {
            uid
            for uid, ignored in statuses.filter(ignored__isnull=False).values_list("namespace", "ignored")
            if any(each["reason"] == cause.name for each in ignored or ())
        }
        groups = {
            "No longer managed": [each.name for each in tenants if each.phase not in MANAGED],
            "It may go on under another owner": [
                each.name for each in tenants if audience not in (EVERYONE, each.owner.lower())
            ],
            "It may only be ignored now, by annotation": [each.name for each in tenants if each.uid in ignoring],
            "It may only be hidden, since a component fails": [
                each.name for each in tenants if each.phase == Phase.FAILED
            ],
            "Still in error for another cause": [each.name for each in tenants if each.health == Health.ERROR],
            "It may only be hidden, since nsdash cannot read": [
                kind for kind, state in self._cluster.availability.items() if state == Availability.UNREADABLE
            ],
        }
        return [f"{what}: {short_list(names, MOST_TENANTS)}." for what, names in groups.items() if names]

    def _link(self, cause: Cause | None, tenants: Sequence[Tenant]) -> str:
        page, command = "/", "nsdash status"
        if cause and cause.type in (CauseType.FINDING, CauseType.HOLD):
            filters = {"reason": cause.name, "severity": cause.severity}
            page = f"/namespaces/?{urlencode(filters if cause.type == CauseType.FINDING else {'hold': cause.name})}"
            if len(tenants) == 1:
                page, command = f"/namespaces/{tenants[0].name}/", f"nsdash status {tenants[0].name}"
        return self._address(page, command)

    def _address(self, page: str, command: str) -> str:
        """A link to the dashboard, or a command if the dashboard's address is not configured."""
        return self._config.dashboard_url + page if self._config.dashboard_url else f"See: {command}"


def _cause_of(starts: Starts) -> Cause:
    return next(iter(starts)).cause


def _tenants(audience: str, starts: Starts) -> list[Tenant]:
    rows, cause = Namespace.objects.values_list(*Tenant._fields), _cause_of(starts)
    if cause.type == CauseType.OUTAGE:
        hit = rows.filter(depending_on([ServiceName(cause.name)]))
        return sorted(Tenant(*row) for row in (hit if audience == EVERYONE else hit.filter(owner__iexact=audience)))
    uids = {problem.uid for problem in starts if problem.uid}
    return sorted(Tenant(*row) for chunk in chunks(uids) for row in rows.filter(uid__in=chunk))


def _owner_of(name: str) -> str:
    """The audience of the namespace's owner. One with no owner is only everyone's."""
    newest = Namespace.objects.filter(name=name).order_by("gone", "-first_seen").first()
    return newest.owner.lower() if newest else EVERYONE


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


def _last_change(tenant: Tenant, starts: Starts) -> list[str]:
    since, title = min((at, each.object) for each, at in starts.items() if each.uid == tenant.uid)
    change = Event.objects.filter(pk__in=RecentChanges(tenant.uid, tenant.name).before(since, title, 1)).first()
    return [f"Just before, in {tenant.name}: {headline(change.message)}"] if change else []
