"""What a release would do, for the API and the command line."""

from collections import defaultdict

from django.db.models import QuerySet

from controller.models import Namespace, Phase
from nsdash.actions.perform import RELEASED_ALREADY, describe_global_block, describe_skipped, is_refusal
from nsdash.reading import ScopedQueries, confirmations, namespaces, plan
from nsdash.reading.ending_routes import EndingRoutes
from nsdash.schemas.actions import Releasable, ReleasePreview
from nsdash.schemas.namespaces import Change, NamespaceRow


def preview_release(queries: ScopedQueries, records: QuerySet[Namespace]) -> ReleasePreview:
    """It covers the same namespaces as the dashboard's confirmation of a release."""
    # The selection is fixed first, since more namespaces may come to match it between the queries below.
    records = queries.namespaces.filter(uid__in=list(records.values_list("uid", flat=True)))
    confirmation = confirmations.of(queries, "release", records)
    affected = queries.namespaces.filter(uid__in=confirmation.uids)
    breaks = {row.name: row.breaks for row in confirmation.rows}
    for name, routes in confirmation.ending:
        if routes.inherited or routes.not_compared:
            breaks[name] = f"{_who_inherits(routes)} {breaks[name]}"
    planned = defaultdict(list)
    for change in plan.rows(queries, affected):
        planned[change.namespace].append(change)
    items = [
        Releasable(**dict(row), breaks=breaks[row.name], changes=_unblocked_by_release(row, planned[row.name]))
        for row in namespaces.rows(queries, list(affected.order_by("name")))
    ]
    others = [record for record in records.order_by("first_seen") if record.name not in breaks]
    skipped = {record.name: _why_no_release(record) for record in others}
    stale = (
        f"nsdash is stale, so this is the last state that it saw. {queries.stale_reason}" if queries.is_stale else ""
    )
    return ReleasePreview(
        at=confirmation.at.isoformat(),
        cluster=queries.cluster_name,
        count=len(items),
        items=items,
        skipped=skipped,
        refused=is_refusal(skipped, RELEASED_ALREADY),
        message=" ".join(describe_skipped(skipped)),
        caveat=f"{describe_global_block()} {stale}".strip(),
    )


def _who_inherits(routes: EndingRoutes) -> str:
    return " ".join([routes.summary, *(f"{each.host}{each.path[:100]}: {each.then}" for each in routes.inherited)])


def _unblocked_by_release(namespace: NamespaceRow, changes: list[Change]) -> list[Change]:
    """The planned changes that a release would let go ahead. A pause hides which those are, so then all count."""
    if namespace.phase == Phase.LEAVING:
        return changes
    blockers = {"pause", "observe", *(hold.reason for hold in namespace.holds)}
    return [change for change in changes if change.blocked_by in blockers]


def _why_no_release(record: Namespace) -> str:
    if record.phase in (Phase.REMOVING, Phase.TERMINATING, Phase.REMOVED):
        return f"already {record.phase}"
    return "already released" if record.released else "not leaving"
