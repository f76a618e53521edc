"""The request bodies of the actions: which namespaces are selected, and on what terms."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, TypeVar

from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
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

from controller.basics.text import short_list
from controller.config.environment import NAMESPACE_NAME
from controller.lifecycle import actions
from controller.models import Namespace, Phase
from nsdash.reading import ScopedQueries

Name = Annotated[str, StringConstraints(pattern=f"^{NAMESPACE_NAME.pattern}$")]
Uid = Annotated[str, StringConstraints(pattern="^[-a-zA-Z0-9]{1,64}$")]
SELECTORS = ("names", "namespaces", "uids", "phase", "all")
HOW_TO_SELECT_ALL = 'To act on every namespace, send {"all": true}. Nothing was done.'
EPOCH = datetime.fromtimestamp(0, UTC)
CLOCK_SKEW = timedelta(minutes=1)
_PAUSE_EXAMPLE: dict[str, Any] = {"reason": "Maintenance", "expires_in": 900}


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
        default=None,
        max_length=20_000,
        description="These namespaces by UID, which never matches a later namespace of the same name.",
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
            raise PydanticCustomError(
                "null_selector", f"`{nulls[0]}` is null, which selects nothing. {HOW_TO_SELECT_ALL}"
            )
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
                    raise HttpError(404, f"nsdash has no record of {short_list(sorted(unknown))}. Nothing was done.")
                records = records.filter(**among)
        if self.names and self.uids is None:  # A name means the namespace that has it now, not a deleted namesake.
            records = records.exclude(gone=True, name__in=queries.namespaces.filter(gone=False).values("name"))
        return records


class WithReason(BaseModel):
    model_config = ConfigDict(json_schema_extra={"examples": [{"reason": "Moved out"}]})

    reason: str = Field(
        default="", max_length=actions.LONGEST_REASON, description="All who may see the namespace can read it."
    )


class ReleaseTerms(WithReason):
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


class PauseTerms(WithReason):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [_PAUSE_EXAMPLE]})

    expires_in: float | None = Field(
        default=None, gt=0, le=3650 * 86400, description="Seconds until it resumes by itself."
    )

    def as_pause(self, actor: str) -> actions.Pause:
        return actions.Pause(
            actor, self.reason, timezone.now() + timedelta(seconds=self.expires_in) if self.expires_in else None
        )


class PauseSelection(Selection, PauseTerms):
    model_config = ConfigDict(json_schema_extra={"examples": [{"phase": "failed", **_PAUSE_EXAMPLE}]})


class SilenceSelection(Selection):
    model_config = ConfigDict(json_schema_extra={"examples": [{"phase": "failed", **_PAUSE_EXAMPLE}]})

    finding: str = Field(default="", max_length=100, description="Only this reason, such as FunctionNotFound.")
    reason: str = Field(max_length=actions.LONGEST_REASON, description="All who may see the namespace can read it.")
    expires_in: float = Field(gt=0, description="Seconds until it ends by itself. At most 90 days.")


class UnsilenceSelection(Selection):
    finding: str = Field(default="", max_length=100, description="Only the silences of this reason.")


S = TypeVar("S", bound=Selection)


def selection_of(request: HttpRequest, selection: S | None, kind: type[S]) -> S:
    """The request's selection, where no body means every namespace.

    Ninja reads a null body as no body, and ignores the query string. Either is probably a mistake, so it is refused.
    """
    if selection is None and request.body:
        raise HttpError(422, f"The body selects nothing. {HOW_TO_SELECT_ALL}")
    selection = selection or kind()
    if request.GET and selection.everything and not selection.all:
        raise HttpError(422, f"Select namespaces in the body, not in the address. {HOW_TO_SELECT_ALL}")
    return selection
