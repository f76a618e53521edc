"""Asking for something to be done. Each answer is a 202: the controller does it next."""

from datetime import timedelta
from typing import Annotated, Any, TypeVar

from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from ninja import Body, Router, Status
from ninja.errors import HttpError
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, StringConstraints, model_validator
from pydantic_core import PydanticCustomError

from controller.basics.text import some
from controller.config.environment import NAMESPACE_NAME
from controller.lifecycle import actions
from controller.models import Namespace, Phase
from nsdash.api.auth import OPERATOR, lens_of, record_of
from nsdash.api.schemas import Accepted, AcceptedMany, answers
from nsdash.reading import Lens

router = Router(tags=["Control"], auth=OPERATOR)
ONE, MANY = answers(Accepted, 202), answers(AcceptedMany, 202)

Name = Annotated[str, StringConstraints(pattern=f"^{NAMESPACE_NAME.pattern}$")]

SELECTORS = ("names", "namespaces", "phase", "all")
SAY_ALL = 'To act on every namespace, send {"all": true}. Nothing was done.'


class Selection(BaseModel):
    """Namespaces by name or by phase. With neither, all of them. A null never means all."""

    model_config = ConfigDict(extra="forbid")  # A misspelt field must not come to mean "all".

    names: list[Name] | None = Field(
        default=None, max_length=10_000, validation_alias=AliasChoices("names", "namespaces")
    )
    phase: Phase | None = None
    all: bool | None = None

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
        return self.names is None and self.phase is None

    def records(self, lens: Lens) -> QuerySet[Namespace]:
        if self.all is not None and self.all != self.everything:
            raise HttpError(422, "Give either `all` as true, or `names` or `phase`.")
        records = lens.namespaces.filter(phase=self.phase) if self.phase else lens.namespaces
        if self.names is None:
            return records
        known = lens.namespaces.filter(name__in=self.names).values_list("name", flat=True)
        if unknown := set(self.names) - set(known):
            raise HttpError(404, f"nsdash has no record of {some(sorted(unknown))}. Nothing was done.")
        return records.filter(name__in=self.names)


class PauseTerms(BaseModel):
    model_config = ConfigDict(extra="forbid")

    reason: str = Field(default="", max_length=500)
    expires_in: float | None = Field(
        default=None, gt=0, le=3650 * 86400, description="Seconds until it resumes by itself."
    )

    def asked(self, actor: str) -> actions.Pause:
        return actions.Pause(
            actor, self.reason, timezone.now() + timedelta(seconds=self.expires_in) if self.expires_in else None
        )


class PauseSelection(Selection, PauseTerms):
    pass


S = TypeVar("S", bound=Selection)


def _given(request: HttpRequest, selection: S | None, kind: type[S]) -> S:
    """Ninja reads a null body as no body, and ignores the query. Neither may come to mean all."""
    if selection is None and request.body:
        raise HttpError(422, f"The body selects nothing. {SAY_ALL}")
    selection = selection or kind()
    if request.GET and selection.everything and not selection.all:
        raise HttpError(422, f"Select namespaces in the body, not in the address. {SAY_ALL}")
    return selection


def _one(request: HttpRequest, name: str) -> tuple[QuerySet[Namespace], str]:
    lens = lens_of(request)
    record = record_of(lens, name)
    if record.phase == Phase.REMOVED:
        raise HttpError(409, f"{name} is removed. Label it to onboard it again.")
    return Namespace.objects.filter(uid=record.uid), lens.principal.name


def _accepted(records: QuerySet[Namespace], generations: dict[str, int], *, must_act: bool = False) -> Status:
    if must_act and not generations:
        raise HttpError(409, "It was removed meanwhile. Label it to onboard it again.")
    return Status(202, {"generation": next(iter(generations.values()), None) or records.get().generation})


def _accepted_many(generations: dict[str, int]) -> Status:
    return Status(202, {"count": len(generations), "generations": generations})


@router.post("/namespaces/{name}/resync", response=ONE)
def resync(request: HttpRequest, name: str) -> Status:
    """Done when the namespace's `observed_generation` reaches the one returned."""
    records, actor = _one(request, name)
    return _accepted(records, actions.resync(records, actor), must_act=True)


@router.post("/resync", response=MANY)
def resync_many(request: HttpRequest, selection: Body[Selection | None] = None) -> Status:
    lens, selection = lens_of(request), _given(request, selection, Selection)
    return _accepted_many(actions.resync(selection.records(lens), lens.principal.name))


@router.post("/namespaces/{name}/release", response=ONE)
def release(request: HttpRequest, name: str) -> Status:
    """Remove a leaving namespace now, whatever its hold or grace period."""
    records, actor = _one(request, name)
    if (phase := records.get().phase) not in (Phase.LEAVING, Phase.REMOVING):
        raise HttpError(409, f"{name} is {phase}, not leaving. Remove its label first.")
    return _accepted(records, actions.release(records, actor))


@router.post("/release", response=MANY)
def release_many(request: HttpRequest, selection: Body[Selection | None] = None) -> Status:
    """Unless they are named, only held namespaces are released; others keep their grace period."""
    lens, selection = lens_of(request), _given(request, selection, Selection)
    records = selection.records(lens)
    return _accepted_many(
        actions.release(records if selection.names else records.exclude(hold=""), lens.principal.name)
    )


@router.post("/namespaces/{name}/pause", response=ONE)
def pause(request: HttpRequest, name: str, terms: Body[PauseTerms | None] = None) -> Status:
    """Block cluster writes and removal. Judging goes on."""
    records, actor = _one(request, name)
    return _accepted(records, actions.pause(records, (terms or PauseTerms()).asked(actor)), must_act=True)


@router.post("/pause", response=MANY)
def pause_many(request: HttpRequest, selection: Body[PauseSelection | None] = None) -> Status:
    """With no selection, all of nsdash is paused, later namespaces too. A limited caller pauses its own."""
    lens, selection = lens_of(request), _given(request, selection, PauseSelection)
    records, asked = selection.records(lens), selection.asked(lens.principal.name)
    if not selection.everything or lens.principal.limited:
        return _accepted_many(actions.pause(records, asked))
    actions.pause_all(asked)
    return _accepted_many(_generations(records))


@router.post("/namespaces/{name}/resume", response=ONE)
def resume(request: HttpRequest, name: str) -> Status:
    records, actor = _one(request, name)
    return _accepted(records, actions.resume(records, actor))


@router.post("/resume", response=MANY)
def resume_many(request: HttpRequest, selection: Body[Selection | None] = None) -> Status:
    """With no selection, every pause ends."""
    lens, selection = lens_of(request), _given(request, selection, Selection)
    records, actor = selection.records(lens), lens.principal.name
    resumed = actions.resume(records, actor)
    if selection.everything and not lens.principal.limited and actions.resume_all(actor):
        resumed = _generations(records)
    return _accepted_many(resumed)


def _generations(records: QuerySet[Namespace]) -> dict[str, int]:
    return dict(records.exclude(phase=Phase.REMOVED).values_list("name", "generation"))
