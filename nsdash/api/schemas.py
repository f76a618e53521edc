"""The shapes of the API's answers. Fields may be added, and never removed."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Generic, TypeVar

from django.db.models import QuerySet
from ninja import Schema
from pydantic import BaseModel, Field, PlainSerializer, WithJsonSchema

from controller.models import Health, Phase, State

T = TypeVar("T")


def rfc3339(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


Time = Annotated[datetime, PlainSerializer(rfc3339), WithJsonSchema({"type": "string", "format": "date-time"})]


class Problem(BaseModel):
    detail: Any


REFUSALS = frozenset({400, 401, 403, 404, 408, 409, 411, 413, 414, 422, 429, 503})


def answers(schema: Any, status: int = 200) -> dict[Any, Any]:
    return {status: schema, REFUSALS: Problem}


class Paging(Schema):
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=2**31 - 1)

    def page(
        self, source: QuerySet | Sequence[Any], describe: Callable[[list[Any]], list[Any]] = list
    ) -> dict[str, Any]:
        count = source.count() if isinstance(source, QuerySet) else len(source)
        return {"count": count, "items": describe(list(source[self.offset : self.offset + self.limit]))}


class Page(BaseModel, Generic[T]):
    count: int
    items: list[T]


class Pause(BaseModel):
    by: str
    reason: str
    until: Time | None


class Hold(BaseModel):
    reason: str
    message: str


class WithFix(BaseModel):
    fix: str = Field(description="The advice and the command, on one line.")
    advice: str
    command: str = Field(description="It can be run as it stands. Empty if there is none.")


class Unchecked(WithFix):
    what: str
    message: str


class NamespaceRow(BaseModel):
    name: str
    uid: str
    phase: Phase
    phase_since: Time
    health: Health
    served: str = Field(description="Whether Fission handles the namespace: yes, no or unknown.")
    generation: int
    observed_generation: int
    reasons: list[str] = Field(description="Of its findings, worst first.")
    pause: Pause | None
    hold: Hold | None = Field(description="The first of `holds`, with the messages of all.")
    holds: list[Hold]
    remove_at: Time | None = Field(description="When the grace period ends.")


class Component(BaseModel):
    name: str
    state: State
    reason: str
    message: str
    attempts: int = Field(description="Failures in a row.")
    running: bool = Field(description="It is slow, and has not answered yet.")
    next_retry: Time | None
    details: dict[str, Any] | None


class Fault(WithFix):
    severity: str
    reason: str
    object: str
    message: str


class Finding(Fault):
    component: str


class Function(BaseModel):
    name: str
    executor: str
    state: str = Field(description="serving, idle, starting, broken or unknown.")
    address: str
    message: str


class Trigger(BaseModel):
    kind: str = Field(description="TimeTrigger, KubernetesWatchTrigger, MessageQueueTrigger or CanaryConfig.")
    name: str
    function: str
    source: str = Field(description="Its schedule, topic, kind of object or HTTPTrigger.")
    state: str = Field(description="ready, starting, broken, finished or unknown.")
    message: str


class Build(BaseModel):
    name: str
    environment: str
    status: str
    updated: Time


class Termination(BaseModel):
    since: Time
    seconds: float
    blockers: list[str]


class NamespaceDetail(NamespaceRow):
    components: list[Component]
    findings: list[Finding]
    unchecked: list[Unchecked]
    functions: list[Function]
    triggers: list[Trigger]
    builds: list[Build]
    waits_for_fission: list[str] = Field(description="Fission's services that it needs, and that are restarting.")
    termination: Termination | None
    stale: bool


class Event(BaseModel):
    at: Time
    actor: str
    reason: str
    message: str
    phase: str = Field(description="The phase that it entered, if any.")
    data: dict[str, Any] | None = Field(description="The facts of the message. Its keys depend on the reason.")


class ClusterEvent(Event):
    namespace: str | None


class Change(BaseModel):
    namespace: str
    component: str
    action: str = Field(description="create, update, replace, delete or keep; unknown if the component cannot say.")
    object: str
    object_namespace: str
    detail: str
    blocked_by: str = Field(description="observe, pause, grace period, a hold's reason, or nothing.")


class Controller(BaseModel):
    stale: bool
    reason: str
    watcher_contact_at: Time | None
    reconciler_ran_at: Time | None
    observe: bool
    pause: Pause | None


class Notice(WithFix):
    namespace: str
    reason: str
    message: str


class Service(BaseModel):
    name: str
    state: str = Field(description="up, restarting, down or unknown.")
    problem: Fault | None


class Fission(BaseModel):
    found: bool
    mode: str
    version: str


class Summary(BaseModel):
    phases: dict[str, int]
    health: dict[str, int]
    held: int
    controller: Controller
    fission: Fission
    fission_services: list[Service]
    notices: list[Notice] = Field(description="About namespaces that are not managed; the first 50.")
    unchecked: list[Unchecked]


class Accepted(BaseModel):
    generation: int


class AcceptedMany(BaseModel):
    count: int
    generations: dict[str, int] = Field(description="What each namespace's observed_generation must reach.")
