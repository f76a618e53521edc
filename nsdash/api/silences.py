"""Silences, which stop messages and alerts for a while."""

from django.http import HttpRequest
from ninja import Body, Query, Router, Status
from ninja.errors import HttpError

from controller.basics.text import storable
from nsdash.actions import silencing
from nsdash.api.auth import OPERATOR
from nsdash.api.control import MANY, accepted_many
from nsdash.api.responses import Paging, responses
from nsdash.api.selections import SilenceSelection, UnsilenceSelection, selection_of
from nsdash.reading import silences
from nsdash.reading.scope import queries_for
from nsdash.schemas.common import Page, Silence

router = Router(tags=["Silences"])


@router.get("/silences", response=responses(Page[Silence]))
def list_silences(request: HttpRequest, paging: Query[Paging]) -> Page[Silence]:
    """Those that have not expired, the first to expire first."""
    queries = queries_for(request)
    return paging.page(silences.visible(queries), lambda rows: [silences.show(queries, row) for row in rows])


@router.post("/silence", response=MANY, auth=OPERATOR)
def silence(request: HttpRequest, selection: Body[SilenceSelection]) -> Status:
    """Stop messages and alerts. `all` also covers later namespaces and Fission itself, unless the caller is limited."""
    queries = queries_for(request)
    if selection.everything and not selection.all:
        raise HttpError(422, 'Give `names`, or {"all": true}. Nothing was done.')
    records = selection.records(queries)
    is_general = selection.everything and not queries.principal.limited
    try:
        result = silencing.silence(
            queries, None if is_general else records, selection.finding, selection.reason, selection.expires_in
        )
    except ValueError as error:
        raise HttpError(422, str(error)) from None
    return accepted_many(result)


@router.post("/unsilence", response=MANY, auth=OPERATOR)
def unsilence(request: HttpRequest, selection: Body[UnsilenceSelection | None] = None) -> Status:
    """End silences, whoever made them. With no selection, all end. What is still wrong is then announced."""
    queries, selection = queries_for(request), selection_of(request, selection, UnsilenceSelection)
    records, chosen = selection.records(queries), silences.may_end(queries)
    if not selection.everything:
        chosen = chosen.filter(namespace__in=records.values("uid"))
    if finding := selection.finding.strip():
        chosen = chosen.filter(finding__iexact=storable(finding))
    return accepted_many(silencing.unsilence(queries, chosen))
