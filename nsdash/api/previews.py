"""Previews, which change nothing: of specs before they are applied, of an offboarding, and of Fission's Helm values."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from django.http import HttpRequest
from ninja import Body, Router
from ninja.errors import HttpError
from pydantic import BaseModel, Field, field_validator

from controller.config.environment import NAMESPACE_NAME
from controller.fission.routes.table import TooMuchWork
from controller.models.states import MANAGED
from controller.specs.parsing import DEEPEST
from controller.specs.prediction import Change
from controller.specs.spec import (
    KNOWN_KINDS,
    MOST_SPECS,
    Spec,
    is_of_an_unknown_kind,
    strip_manifest,
)
from nsdash.api.auth import NameInPath, record_of
from nsdash.api.responses import responses
from nsdash.reading import fission_values, offboarding, spec_check
from nsdash.reading.scope import ScopedQueries, queries_for
from nsdash.schemas.checks import Checked
from nsdash.schemas.previews import FissionValues, Offboarding

router = Router(tags=["Looking ahead"])
_EXAMPLE: dict[str, Any] = {"kind": "TimeTrigger", "metadata": {"name": "nightly"}, "spec": {"cron": "@daily"}}


class ConcurrencyLimiter:
    """Comparing routes can take seconds, so only a few previews run at once. That leaves threads for other requests."""

    TOTAL, PER_CALLER = 4, 2

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers: list[str] = []

    @contextmanager
    def slot(self, caller: str) -> Iterator[None]:
        with self._lock:
            if self._callers.count(caller) >= self.PER_CALLER or len(self._callers) >= self.TOTAL:
                raise HttpError(429, "Too many checks and previews are running. Try again in a moment.")
            self._callers.append(caller)
        try:
            yield
        finally:
            with self._lock:
                self._callers.remove(caller)


limiter = ConcurrencyLimiter()


class Document(BaseModel):
    manifest: dict[str, Any] = Field(
        description=f"One object, of a kind among {', '.join(KNOWN_KINDS)}. Other kinds of Fission are not judged."
    )
    file: str = Field("", max_length=4096, description="The answer repeats it in this object's findings.")
    line: int = Field(1, ge=1, lt=2**31, description="The answer repeats it in this object's findings.")

    @field_validator("manifest")
    @classmethod
    def _is_known(cls, manifest: dict[str, Any]) -> dict[str, Any]:
        if manifest.get("kind") not in KNOWN_KINDS and not is_of_an_unknown_kind(manifest):
            raise ValueError(f"its kind is not one of {', '.join(KNOWN_KINDS)}")
        if _is_deeper(manifest, DEEPEST):
            raise ValueError(f"it is over {DEEPEST} levels deep")
        return strip_manifest(manifest)


class Documents(BaseModel):
    model_config = {"json_schema_extra": {"examples": [{"objects": [{"manifest": _EXAMPLE, "file": "a.yaml"}]}]}}

    objects: Annotated[list[Document], Field(min_length=1, max_length=MOST_SPECS, description="What would be applied.")]
    prune: bool = Field(False, description="As if Fission's objects that these lack were deleted.")

    def as_change(self, namespace: str) -> Change:
        return Change([Spec(each.manifest, each.file, each.line) for each in self.objects], namespace, self.prune)


class DocumentsAnywhere(Documents):
    objects: Annotated[list[Document], Field(max_length=MOST_SPECS, description="What would be applied.")]
    namespace: str = Field(
        "", pattern=f"^({NAMESPACE_NAME.pattern})?$", description="Where. By default, each in the one that it names."
    )


def _is_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    return levels == 0 or any(
        _is_deeper(each, levels - 1) for each in (value.values() if isinstance(value, dict) else value)
    )


# Generated clients name their methods after the operation IDs, so these do not follow the module's name.
@router.post("/namespaces/{name}/check", response=responses(Checked), operation_id="nsdash_api_ahead_check_specs")
def check_specs(request: HttpRequest, name: NameInPath, documents: Body[Documents]) -> Checked:
    """Judge objects as if they were applied. It changes nothing, so a viewer may ask."""
    queries = queries_for(request)
    if queries.view_of(name) is None:
        raise HttpError(404, "nsdash knows no such namespace, or this token may not see it.")
    return _checked(queries, documents.as_change(name))


@router.post("/check", response=responses(Checked))
def check_anywhere(request: HttpRequest, documents: Body[DocumentsAnywhere]) -> Checked:
    """The same for any number of namespaces, also ones that the objects create, and for TenantProfiles."""
    return _checked(queries_for(request), documents.as_change(documents.namespace))


def _checked(queries: ScopedQueries, change: Change) -> Checked:
    try:
        with limiter.slot(queries.principal.name):
            return spec_check.check(queries, change)
    except TooMuchWork:
        raise HttpError(422, "These routes overlap too many others to compare. Check fewer at a time.") from None


@router.get(
    "/namespaces/{name}/offboarding",
    response=responses(Offboarding),
    operation_id="nsdash_api_ahead_preview_offboarding",
)
def preview_offboarding(request: HttpRequest, name: NameInPath) -> Offboarding:
    """What removing its label would delete, leave and hand to other tenants."""
    queries = queries_for(request)
    record, view = record_of(queries, name), queries.view_of(name)
    if record.phase not in MANAGED or view is None:
        raise HttpError(409, f"{name} is {record.phase}, so there is no offboarding left to preview.")
    with limiter.slot(queries.principal.name):
        return offboarding.of(queries, record, view)


@router.get("/fission-values", response=responses(FissionValues), operation_id="nsdash_api_ahead_get_fission_values")
def get_fission_values(request: HttpRequest) -> FissionValues:
    """The whole of Fission's Helm value additionalFissionNamespaces, and how the install differs from it."""
    queries = queries_for(request)
    if queries.principal.limited:  # A list of only its own tenants would take all others out of Fission.
        raise HttpError(403, "This needs a token or an account that sees every namespace.")
    return fission_values.of(queries)
