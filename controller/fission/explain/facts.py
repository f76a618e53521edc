"""What an explanation is made from, and what it is."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol

from controller.findings import Finding, Fix
from controller.fission.install import Install
from controller.fission.routes.rows import RouteRow
from controller.fission.traffic.series import Series
from controller.fission.traffic.window import Window
from controller.fission.view import TenantView


@dataclass(frozen=True)
class ComponentState:
    """What one of nsdash's components last said of its own job in a namespace."""

    component: str
    in_order: bool
    broken: bool  # If it is neither, it is still waiting.
    message: str
    fix: Fix


@dataclass(frozen=True)
class TenantState:
    """The lifecycle state of a namespace that nsdash manages."""

    leaving: bool
    attachments: Sequence[ComponentState]
    pending: bool = False
    only_observed: bool = False


@dataclass(frozen=True)
class FormerMatch:
    """A route that its trigger gave up."""

    route: RouteRow
    at: datetime
    deleted: bool  # False if the trigger was changed, and not deleted.
    manager: str


@dataclass(frozen=True)
class RecentTraffic:
    """What is stored about one function's requests."""

    problem: str = ""  # Why traffic is unchecked.
    window: Window = field(default_factory=Window)
    series: Series = field(default_factory=Series)
    last_request_at: datetime | None = None


class Facts(Protocol):
    """The cluster, as the person who asks may see it."""

    @property
    def install(self) -> Install: ...

    def sees(self, namespace: str) -> bool: ...

    def view(self, namespace: str) -> TenantView: ...

    def standing(self, namespace: str) -> TenantState | None: ...

    def error_on(self, namespace: str, title: str) -> Finding | None:
        """The error that the controller last stored for this object. It may come from an access review."""

    def route_of(self, namespace: str, trigger: str) -> RouteRow | None: ...

    def routes(self, path: str, hosts: Collection[str]) -> Iterable[RouteRow]:
        """All tenants' routes that could match the path, with those within their tenants' limits first."""

    def own_routes(self, path: str, hosts: Collection[str], *, other_hosts: bool = False) -> Iterable[RouteRow]:
        """A bounded number of the routes that could match the path, in namespaces that the person may see."""

    def own_routes_ending_in(self, path: str) -> Iterable[RouteRow]:
        """A bounded number of the longer paths that end in this one, in namespaces that the person may see."""

    def former_routes(self, path: str) -> Iterable[FormerMatch]:
        """The former routes that could have matched the path and that the person may see, newest first."""

    def losing_since(self, route: RouteRow) -> datetime | None:
        """When nsdash found that another trigger takes its requests."""

    def left_at(self, namespace: str) -> datetime | None:
        """When the namespace lost its label, unless it has the label again."""

    def deleted_at(self, namespace: str, title: str) -> datetime | None: ...

    def traffic(self, namespace: str, function: str) -> RecentTraffic: ...

    def changes(self, namespace: str, titles: Collection[str], most: int) -> Sequence[tuple[datetime, str]]:
        """The time and the message of the latest changes to these objects, newest first."""


@dataclass(frozen=True)
class Request:
    method: str
    host: str
    path: str
    hosts: frozenset[str]  # The values of spec.host that match this request.

    def __str__(self) -> str:
        return f"{self.method} {self.host}{self.path}"


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    message: str
    fix: Fix = field(default_factory=Fix)
    verified: bool = True  # False when nsdash cannot tell, and so does not blame this link.

    @classmethod
    def failed(cls, name: str, finding: Finding) -> "Check":
        return cls(name, False, finding.message, Fix.of(finding.fix))


@dataclass(frozen=True)
class NearMiss:
    """A trigger that was probably meant, and does not take the request."""

    kind: str
    namespace: str
    trigger: str
    message: str
    fix: Fix
    at: datetime | None = None  # When it stopped taking the request, if it once did.


@dataclass(frozen=True)
class Explanation:
    route: RouteRow | None
    checks: Sequence[Check]
    near_misses: Sequence[NearMiss] = ()

    @property
    def broken(self) -> str | None:
        return next((check.name for check in self.checks if not check.ok), None)
