"""The actions: resync, release, pause and resume. Each answers 202, because the controller carries it out later."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, TypeVar

from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from ninja import Body, Path, Router, Status
from ninja.errors import HttpError
from pydantic import (
    AliasChoices,
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticCustomError

from controller.basics.text import some
from controller.config.environment import NAMESPACE_NAME
from controller.lifecycle import actions, holds
from controller.models import Namespace, Phase
from nsdash.actions import perform, release_preview
from nsdash.api.auth import OPERATOR, VIEWER, NameInPath, record_of
from nsdash.api.responses import responses
from nsdash.reading import ScopedQueries, receipts
from nsdash.reading.scope import queries_for
from nsdash.schemas.actions import Accepted, AcceptedMany, ActionAnswer, Outcome, ReleasePreview

router = Router(tags=["Control"], auth=OPERATOR)
ONE, MANY = responses(Accepted, 202), responses(AcceptedMany, 202)

Name = Annotated[str, StringConstraints(pattern=f"^{NAMESPACE_NAME.pattern}$")]
Uid = Annotated[str, StringConstraints(pattern="^[-a-zA-Z0-9]{1,64}$")]
ReceiptInPath = Annotated[str, Path(description="As a resync or a release gave it.")]

SELECTORS = ("names", "namespaces", "uids", "phase", "all")
SAY_ALL = 'To act on every namespace, send {"all": true}. Nothing was done.'
EPOCH = datetime.fromtimestamp(0, UTC)
CLOCK_SKEW = timedelta(minutes=1)
_TERMS: dict[str, Any] = {"reason": "Maintenance", "expires_in": 900}


class Selection(BaseModel):
    """Namespaces by name, UID or phase. With none of those, all of them. A null never means all."""

    # A misspelt field must not come to mean "all".
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"phase": "failed"}]})

    names: list[Name] | None = Field(
        default=None,
        max_length=10_000,
        validation_alias=AliasChoices("names", "namespaces"),
        description="These namespaces. If one is unknown, nothing is done.",
    )
    uids: list[Uid] | None = Field(
        default=None, max_length=20_000, description="The same by UID, which a later namespace of one's name lacks."
    )
    phase: Phase | None = Field(default=None, description="Those in this phase.")
    all: bool | None = Field(default=None, description="True for every namespace, in place of `names` or `phase`.")

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, body: Any) -> Any:
        """Go and jq write an empty list as null, so a null counts as left out only beside a real selector."""
        if not isinstance(body, dict):
            return body
        nulls = [name for name in SELECTORS if name in body and body[name] is None]
        kept = {name: value for name, value in body.items() if name not in nulls}
        if nulls and not any(name in kept for name in SELECTORS):
            raise PydanticCustomError("null_selector", f"`{nulls[0]}` is null, which selects nothing. {SAY_ALL}")
        return kept

    @property
    def everything(self) -> bool:
        return self.names is None and self.uids is None and self.phase is None

    @property
    def is_named(self) -> bool:
        return bool(self.names or self.uids)

    def records(self, queries: ScopedQueries) -> QuerySet[Namespace]:
        if self.all is not None and self.all != self.everything:
            raise HttpError(422, "Give either `all` as true, or `names`, `uids` or `phase`.")
        records = queries.namespaces.filter(phase=self.phase) if self.phase else queries.namespaces
        if self.everything:
            return records.exclude(phase=Phase.REMOVED)
        for column, wanted in (("name", self.names), ("uid", self.uids)):
            if wanted is not None:
                among = {f"{column}__in": wanted}
                if unknown := set(wanted) - set(queries.namespaces.filter(**among).values_list(column, flat=True)):
                    raise HttpError(404, f"nsdash has no record of {some(sorted(unknown))}. Nothing was done.")
                records = records.filter(**among)
        if self.names and self.uids is None:  # A name means the namespace that has it now, not a deleted namesake.
            records = records.exclude(gone=True, name__in=queries.namespaces.filter(gone=False).values("name"))
        return records


class Justified(BaseModel):
    model_config = ConfigDict(json_schema_extra={"examples": [{"reason": "Moved out"}]})

    reason: str = Field(
        default="", max_length=actions.LONGEST_REASON, description="All who may see the namespace can read it."
    )


class ReleaseTerms(Justified):
    confirmed_at: AwareDatetime | None = Field(
        default=None,
        description="The `at` of a preview. A namespace that has begun to leave or was held since is left alone.",
    )

    @field_validator("confirmed_at")
    @classmethod
    def _has_passed(cls, moment: datetime | None) -> datetime:
        """Refuse a null or a future time, since either would release namespaces that were held after the preview."""
        if moment is None or not EPOCH < moment < timezone.now() + CLOCK_SKEW:
            raise PydanticCustomError("not_a_past_time", "Give the `at` of a preview, or leave it out.")
        return moment


class ReleaseSelection(Selection, ReleaseTerms):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"phase": "failed", "reason": "Moved"}]})


class PauseTerms(Justified):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [_TERMS]})

    expires_in: float | None = Field(
        default=None, gt=0, le=3650 * 86400, description="Seconds until it resumes by itself."
    )

    def asked(self, actor: str) -> actions.Pause:
        return actions.Pause(
            actor, self.reason, timezone.now() + timedelta(seconds=self.expires_in) if self.expires_in else None
        )


class PauseSelection(Selection, PauseTerms):
    model_config = ConfigDict(json_schema_extra={"examples": [{"phase": "failed", **_TERMS}]})


S = TypeVar("S", bound=Selection)


def _given(request: HttpRequest, selection: S | None, kind: type[S]) -> S:
    """The request's selection, where no body means every namespace.

    Ninja reads a null body as no body, and ignores the query string. Either is probably a mistake, so it is refused.
    """
    if selection is None and request.body:
        raise HttpError(422, f"The body selects nothing. {SAY_ALL}")
    selection = selection or kind()
    if request.GET and selection.everything and not selection.all:
        raise HttpError(422, f"Select namespaces in the body, not in the address. {SAY_ALL}")
    return selection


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
    return ActionAnswer(message=result.message, receipt=receipt, refused=result.refused)


def _accepted(records: QuerySet[Namespace], result: perform.ActionResult, *, must_exist: bool = False) -> Status:
    if must_exist and actions.IS_REMOVED in result.skipped.values():
        raise HttpError(409, "The namespace was removed meanwhile. Label it to onboard it again.")
    generation = next(iter(result.generations.values()), None) or records.get().generation
    return Status(202, Accepted(**dict(_answer(result)), generation=generation))


def _accepted_many(result: perform.ActionResult) -> Status:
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
    queries, selection = queries_for(request), _given(request, selection, Selection)
    return _accepted_many(perform.resync(queries, selection.records(queries), by_name=selection.is_named))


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
    queries, selection = queries_for(request), _given(request, selection, ReleaseSelection)
    return _accepted_many(
        perform.release(queries, _releasable(queries, selection), selection.confirmed_at, selection.reason)
    )


@router.post("/release/preview", response=responses(ReleasePreview))
def preview_release(request: HttpRequest, selection: Body[Selection | None] = None) -> ReleasePreview:
    """All that /release would do with this selection. It changes nothing."""
    queries, selection = queries_for(request), _given(request, selection, Selection)
    return release_preview.preview_release(queries, _releasable(queries, selection))


@router.post("/namespaces/{name}/pause", response=ONE)
def pause(request: HttpRequest, name: NameInPath, terms: Body[PauseTerms | None] = None) -> Status:
    """Block cluster writes and removal. Judging goes on. Someone else's pause is replaced only by a longer one."""
    queries = queries_for(request)
    records, asked = _one(queries, name), (terms or PauseTerms()).asked(queries.principal.name)
    return _accepted(records, perform.pause(queries, records, asked), must_exist=True)


@router.post("/pause", response=MANY)
def pause_many(request: HttpRequest, selection: Body[PauseSelection | None] = None) -> Status:
    """With no selection, all of nsdash is paused, later namespaces too. A limited caller pauses its own."""
    queries, selection = queries_for(request), _given(request, selection, PauseSelection)
    records, asked = selection.records(queries), selection.asked(queries.principal.name)
    if selection.everything and not queries.principal.limited:
        return _accepted_many(perform.pause_all(queries, asked))
    return _accepted_many(perform.pause(queries, records, asked))


@router.post("/namespaces/{name}/resume", response=ONE)
def resume(request: HttpRequest, name: NameInPath) -> Status:
    """End its own pause. A pause of all of nsdash stays."""
    queries = queries_for(request)
    records = _one(queries, name)
    return _accepted(records, perform.resume(queries, records))


@router.post("/resume", response=MANY)
def resume_many(request: HttpRequest, selection: Body[Selection | None] = None) -> Status:
    """With no selection, every pause ends."""
    queries, selection = queries_for(request), _given(request, selection, Selection)
    records = selection.records(queries)
    if selection.everything and not queries.principal.limited:
        return _accepted_many(perform.resume_all(queries, own_pauses_too=True))
    return _accepted_many(perform.resume(queries, records))


@router.post("/resume/global", response=MANY)
def resume_global(request: HttpRequest) -> Status:
    """End only the pause of all of nsdash. Namespaces' own pauses stay."""
    queries = queries_for(request)
    if queries.principal.limited:
        raise HttpError(403, "This needs a token or an account that sees every namespace.")
    return _accepted_many(perform.resume_all(queries, own_pauses_too=False))


@router.get("/receipts/{receipt}", response=responses(Outcome), auth=VIEWER)
def get_outcome(request: HttpRequest, receipt: ReceiptInPath) -> Outcome:
    """What has come of a resync or a release, as things stand now."""
    parsed = receipts.Receipt.parse(receipt)
    if parsed and (outcome := receipts.summary(queries_for(request), parsed)):
        return outcome
    raise HttpError(404, "nsdash has no record of that action.")
