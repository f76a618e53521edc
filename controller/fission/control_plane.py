"""The health of Fission's own services.

It is worked out once, by the leader, and stored once. A tenant only stores which services it depends on. So
an outage changes the health of thousands of tenants at once, with no round and no history row for any.
"""

from collections.abc import Container, Iterable
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

import msgspec

from controller.findings import Finding, Fix, Reason
from controller.fission.names import SERVICES, ServiceName

FISSION_ITSELF = "fission"  # Stands as the component of a finding about an outage.
RESTART_TAKES, CATCHING_UP = 30, 15
_JUDGED_WITHIN = 5

# What the judges hold back while a service is away, since its absence would explain it.
_HIDES = {
    ServiceName.ROUTER: (Reason.INGRESS_NOT_FOUND,),
    ServiceName.EXECUTOR: (Reason.POOL_UNAVAILABLE, Reason.WORKLOAD_UNAVAILABLE),
    ServiceName.BUILDERMGR: (Reason.BUILDER_UNAVAILABLE, Reason.BUILD_STUCK),
    ServiceName.KEDA: (Reason.CONNECTOR_UNAVAILABLE,),
}


class ServiceState(StrEnum):
    UP = "up"
    RESTARTING = "restarting"
    DOWN = "down"
    UNKNOWN = "unknown"  # Kubernetes has written no status on its Deployment.


class ServiceHealth(msgspec.Struct, frozen=True, omit_defaults=True):
    state: ServiceState
    deployment: str
    cause: str = ""  # Continues "Deployment NAME …".
    advice: str = ""
    command: str = ""
    since: float = 0  # When it was last known to have a ready pod.
    recovered_at: float = 0
    kind: str = "Deployment"
    in_motion: bool = False  # A pod has come or gone since then.
    crashed: bool = False
    ready_since: float = 0  # While it is down all the same.


class ControlPlane(msgspec.Struct, frozen=True):
    services: dict[str, ServiceHealth] = {}  # Those that are installed, and any of the core that is missing.
    namespace: str = ""
    authenticates: bool = False  # The router asks for a token.
    bucket: str = ""  # storagesvc's, if it uses S3.

    @classmethod
    def from_stored(cls, stored: Any) -> "ControlPlane":
        return msgspec.convert(stored or {}, cls)

    def state(self, name: ServiceName) -> ServiceState | None:
        """None if it is not installed."""
        return self.services[name].state if name in self.services else None

    def lacks(self, name: ServiceName) -> bool:
        """Fission is installed without it."""
        return bool(self.services) and name not in self.services

    def is_down(self, name: ServiceName) -> bool:
        return self.state(name) == ServiceState.DOWN

    def down_since(self, name: ServiceName) -> datetime:
        return datetime.fromtimestamp(self.services[name].since, UTC)

    def settled_at(self, name: ServiceName) -> float:
        """When a service that was away should have caught up with its work."""
        health = self.services.get(name)
        if health and health.state == ServiceState.RESTARTING:
            return health.since + RESTART_TAKES + CATCHING_UP
        return health.recovered_at + CATCHING_UP if health and health.recovered_at else 0

    def hidden_reasons(self, now: float) -> set[str]:
        """A finding with one of these that is gone may well not be over."""
        away = [name for name in _HIDES if self.is_down(name) or now < self.settled_at(name) + _JUDGED_WITHIN]
        return {reason for name in away for reason in _HIDES[name]}

    @property
    def down(self) -> list[ServiceName]:
        return [name for name in ServiceName if self.is_down(name)]

    @property
    def changes_with_time(self) -> bool:
        return any(each.state == ServiceState.RESTARTING or each.ready_since for each in self.services.values())

    def outage(self, name: ServiceName) -> Finding:
        health = self.services[name]
        effect = SERVICES[name].outage_effect
        message = f"{health.kind} {self.namespace}/{health.deployment} {health.cause}. Meanwhile, {effect}."
        fix = Fix(health.advice, health.command)
        return Finding("error", Reason.FISSION_UNAVAILABLE, f"{health.kind}/{health.deployment}", message, fix)

    def outages(self, among: Container[ServiceName] = frozenset(ServiceName)) -> list[Finding]:
        return [self.outage(name) for name in self.down if name in among]


def as_bits(names: Iterable[ServiceName]) -> int:
    return sum({1 << list(ServiceName).index(name) for name in names})


def from_bits(bits: int) -> list[ServiceName]:
    return [name for place, name in enumerate(ServiceName) if bits >> place & 1]
