"""The actions: resync, release, pause and resume. Each answers 202, because the controller carries it out later."""

from typing import Annotated

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Body, Path, Router, Status
from ninja.errors import HttpError

from controller.lifecycle import actions, holds
from controller.models import Cluster, Namespace, Phase
from nsdash.actions import perform, release_preview
from nsdash.api.auth import OPERATOR, VIEWER, NameInPath, record_of
from nsdash.api.responses import responses
from nsdash.api.selections import PauseSelection, PauseTerms, ReleaseSelection, ReleaseTerms, Selection, selection_of
from nsdash.reading import ScopedQueries, receipts
from nsdash.reading.scope import cluster_name, queries_for
from nsdash.schemas.actions import Accepted, AcceptedMany, ActionAnswer, Outcome, ReleasePreview

router = Router(tags=["Control"], auth=OPERATOR)
ONE, MANY = responses(Accepted, 202), responses(AcceptedMany, 202)

ReceiptInPath = Annotated[str, Path(description="The receipt that a resync or a release returned.")]


def _one(queries: ScopedQueries, name: str) -> QuerySet[Namespace]:
    record = record_of(queries, name)
    if record.phase == Phase.REMOVED:
        raise HttpError(409, f"{name} is removed. Label it to onboard it again.")
    return Namespace.objects.filter(uid=record.uid)


def _releasable(queries: ScopedQueries, selection: Selection) -> QuerySet[Namespace]:
    records = selection.records(queries)
    return records if selection.is_named else records.filter(holds.ANY)


def _answer(result: perform.ActionResult) -> ActionAnswer:
    receipt = str(result.receipt) if result.receipt else None
    return ActionAnswer(
        cluster=cluster_name(Cluster.load()), message=result.message, receipt=receipt, refused=result.refused
    )


def _accepted(records: QuerySet[Namespace], result: perform.ActionResult, *, must_exist: bool = False) -> Status:
    if must_exist and actions.IS_REMOVED in result.skipped.values():
        raise HttpError(409, "The namespace was removed meanwhile. Label it to onboard it again.")
    generation = next(iter(result.generations.values()), None) or records.get().generation
    return Status(202, Accepted(**dict(_answer(result)), generation=generation))


def accepted_many(result: perform.ActionResult) -> Status:
    generations, skipped = dict(result.generations), dict(result.skipped)
    return Status(
        202, AcceptedMany(**dict(_answer(result)), count=len(generations), generations=generations, skipped=skipped)
    )


@router.post("/namespaces/{name}/resync", response=ONE)
def resync(request: HttpRequest, name: NameInPath) -> Status:
    """Have every component look again and prove its access. Its receipt says whether that worked."""
    queries = queries_for(request)
    records = _one(queries, name)
    return _accepted(records, perform.resync(queries, records, by_name=True), must_exist=True)


@router.post("/resync", response=MANY)
def resync_many(request: HttpRequest, selection: Body[Selection | None] = None) -> Status:
    """With no selection, every namespace is resynced."""
    queries, selection = queries_for(request), selection_of(request, selection, Selection)
    return accepted_many(perform.resync(queries, selection.records(queries), by_name=selection.is_named))


@router.post("/namespaces/{name}/release", response=ONE)
def release(request: HttpRequest, name: NameInPath, terms: Body[ReleaseTerms | None] = None) -> Status:
    """Remove a leaving namespace now, whatever its hold or grace period, or prune another's held objects."""
    queries = queries_for(request)
    records = _one(queries, name)
    record = records.get()
    if record.phase not in (Phase.LEAVING, Phase.REMOVING) and not holds.has_held_objects(record):
        raise HttpError(409, f"{name} is {record.phase}, not leaving. Remove its label first.")
    terms = terms or ReleaseTerms()
    return _accepted(records, perform.release(queries, records, terms.confirmed_at, terms.reason))


@router.post("/release", response=MANY)
def release_many(request: HttpRequest, selection: Body[ReleaseSelection | None] = None) -> Status:
    """Unless they are named, only held namespaces are released; others keep their grace period."""
    queries, selection = queries_for(request), selection_of(request, selection, ReleaseSelection)
    return accepted_many(
        perform.release(queries, _releasable(queries, selection), selection.confirmed_at, selection.reason)
    )


@router.post("/release/preview", response=responses(ReleasePreview))
def preview_release(request: HttpRequest, selection: Body[Selection | None] = None) -> ReleasePreview:
    """All that /release would do with this selection. It changes nothing."""
    queries, selection = queries_for(request), selection_of(request, selection, Selection)
    return release_preview.preview_release(queries, _releasable(queries, selection))


@router.post("/namespaces/{name}/pause", response=ONE)
def pause(request: HttpRequest, name: NameInPath, terms: Body[PauseTerms | None] = None) -> Status:
    """Block cluster writes and removal. Judging goes on. Someone else's pause is replaced only by a longer one."""
    queries = queries_for(request)
    records, asked = _one(queries, name), (terms or PauseTerms()).as_pause(queries.principal.name)
    return _accepted(records, perform.pause(queries, records, asked), must_exist=True)


@router.post("/pause", response=MANY)
def pause_many(request: HttpRequest, selection: Body[PauseSelection | None] = None) -> Status:
    """With no selection, all of nsdash is paused, later namespaces too. A limited caller pauses its own."""
    queries, selection = queries_for(request), selection_of(request, selection, PauseSelection)
    records, asked = selection.records(queries), selection.as_pause(queries.principal.name)
    if selection.everything and not queries.principal.limited:
        return accepted_many(perform.pause_all(queries, asked))
    return accepted_many(perform.pause(queries, records, asked))


@router.post("/namespaces/{name}/resume", response=ONE)
def resume(request: HttpRequest, name: NameInPath) -> Status:
    """End its own pause. A pause of all of nsdash stays."""
    queries = queries_for(request)
    records = _one(queries, name)
    return _accepted(records, perform.resume(queries, records))


@router.post("/resume", response=MANY)
def resume_many(request: HttpRequest, selection: Body[Selection | None] = None) -> Status:
    """With no selection, every pause ends."""
    queries, selection = queries_for(request), selection_of(request, selection, Selection)
    records = selection.records(queries)
    if selection.everything and not queries.principal.limited:
        return accepted_many(perform.resume_all(queries, own_pauses_too=True))
    return accepted_many(perform.resume(queries, records))


@router.post("/resume/global", response=MANY)
def resume_global(request: HttpRequest) -> Status:
    """End only the pause of all of nsdash. Namespaces' own pauses stay."""
    queries = queries_for(request)
    if queries.principal.limited:
        raise HttpError(403, "This needs a token or an account that sees every namespace.")
    return accepted_many(perform.resume_all(queries, own_pauses_too=False))


@router.get("/receipts/{receipt}", response=responses(Outcome), auth=VIEWER)
def get_outcome(request: HttpRequest, receipt: ReceiptInPath) -> Outcome:
    """What has come of a resync or a release, as things stand now."""
    parsed = receipts.Receipt.parse(receipt)
    if parsed and (outcome := receipts.summary(queries_for(request), parsed)):
        return outcome
    raise HttpError(404, "nsdash has no record of that action.")
