"""The health of Fission's own services.

It is worked out once, by the leader, and stored once. A tenant only stores which services it depends on. So
an outage changes the health of thousands of tenants at once, with no round and no history row for any.
"""

from collections.abc import Container, Iterable, Mapping
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

import msgspec

from controller.basics.text import short_list
from controller.findings import Finding, Fix, Reason, Unchecked
from controller.fission.services import SERVICES, Feature, ServiceName

FISSION_ITSELF = "fission"  # Stands as the component of a finding about an outage.
RESTART_GRACE_SECONDS = 30  # How long a service may have no ready pod before it counts as down.
ROLLOUT_GRACE_SECONDS = 90  # The same for an executor with no surge, which Fission expects to be away for up to 60.
CATCH_UP_SECONDS = 15  # How long a service that is back may take to do the work that waited for it.
_REJUDGE_SECONDS = 5  # How long nsdash may then take to judge the tenants again.

TRAFFIC_REASONS = (Reason.REQUESTS_FAILING, Reason.COLD_START_FAILING, Reason.REQUESTS_REFUSED, Reason.PODS_NOT_REUSED)
# The judges do not report these reasons while the service is down, since the outage would explain them.
_REASONS_HIDDEN_BY_OUTAGE = {
    ServiceName.ROUTER: (Reason.INGRESS_NOT_FOUND, *TRAFFIC_REASONS),
    ServiceName.EXECUTOR: (Reason.POOL_UNAVAILABLE, Reason.WORKLOAD_UNAVAILABLE, *TRAFFIC_REASONS),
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
    grace: int = RESTART_GRACE_SECONDS
    crashed: bool = False
    ready_since: float = 0  # Since when a crashed service has looked ready, while it still counts as down.
    is_rolling: bool = False  # It is up, but on pods that may not have its newest settings.
    rolled_at: float = 0  # When its rollout last moved, or ended.


class ControlPlane(msgspec.Struct, frozen=True):
    services: dict[str, ServiceHealth] = {}  # The installed services, and any core service that is missing.
    namespace: str = ""
    authenticates: bool = False  # The router asks for a token.
    bucket: str = ""  # storagesvc's, if it uses S3.
    wants_signatures: bool = False  # The router's internal port refuses an unsigned request.
    features_off: list[str] = []  # Each a `Feature` that is known to be turned off.
    router_policy: str = ""  # One of the NetworkPolicies that limit who may connect to the router.
    router_admits: list[dict[str, str]] = []  # All of their `RouterPolicy.admitted`, since policies add up.

    @classmethod
    def from_stored(cls, stored: Any) -> "ControlPlane":
        return msgspec.convert(stored or {}, cls)

    @property
    def setup(self) -> tuple[object, ...]:
        """What tenants' findings depend on, apart from outages."""
        policies = self.router_policy, self.router_admits
        return set(self.services), self.bucket, self.wants_signatures, self.features_off, policies

    def state(self, name: ServiceName) -> ServiceState | None:
        """The service's state, or None if it is not installed."""
        return self.services[name].state if name in self.services else None

    def lacks(self, name: ServiceName) -> bool:
        """True if Fission is installed, but without this service."""
        return bool(self.services) and name not in self.services

    def locks_out(self, labels: Mapping[str, str]) -> bool:
        """True if no policy admits the pods of a namespace with these labels to the router's internal port."""
        return bool(self.router_policy) and not any(each.items() <= labels.items() for each in self.router_admits)

    def has_turned_off(self, feature: Feature) -> bool:
        return feature in self.features_off

    def is_down(self, name: ServiceName) -> bool:
        return self.state(name) == ServiceState.DOWN

    def down_since(self, name: ServiceName) -> datetime:
        return datetime.fromtimestamp(self.services[name].since, UTC)

    def settled_at(self, name: ServiceName) -> float:
        """When a service that was away should have caught up with its work."""
        health = self.services.get(name)
        if health and health.state == ServiceState.RESTARTING:
            return health.since + health.grace + CATCH_UP_SECONDS
        return health.recovered_at + CATCH_UP_SECONDS if health and health.recovered_at else 0

    def deployments_due_at(self, name: ServiceName) -> float:
        """When the Deployments that a service makes should exist.

        A new executor deletes its predecessor's and makes them again. But a rollout excuses no failed request.
        """
        health = self.services.get(name)
        return max(self.settled_at(name), health.rolled_at + CATCH_UP_SECONDS if health and health.rolled_at else 0)

    def hidden_reasons(self, now: float) -> set[str]:
        """The reasons that an outage hides now. A finding with such a reason can vanish without being resolved."""
        away = [
            name
            for name in _REASONS_HIDDEN_BY_OUTAGE
            if self.is_down(name) or now < self.deployments_due_at(name) + _REJUDGE_SECONDS
        ]
        return {reason for name in away for reason in _REASONS_HIDDEN_BY_OUTAGE[name]}

    @property
    def down(self) -> list[ServiceName]:
        return [name for name in ServiceName if self.is_down(name)]

    @property
    def rolling(self) -> list[ServiceName]:
        return [name for name in ServiceName if name in self.services and self.services[name].is_rolling]

    @property
    def changes_with_time(self) -> bool:
        return any(each.state == ServiceState.RESTARTING or each.ready_since for each in self.services.values())

    def unknown_services(self) -> list[Unchecked]:
        """What depends on such a service is unknown too, so even its outage makes no tenant red."""
        unknown = {name: health for name, health in self.services.items() if name not in tuple(ServiceName)}
        if not unknown:
            return []
        message = f"nsdash does not know what Fission runs {short_list(sorted(unknown))} for."
        for health in unknown.values():
            if health.state == ServiceState.DOWN:
                message += f" {health.kind} {health.deployment} {health.cause}."
        return [Unchecked("Unknown services", message, Fix(command=f"kubectl get deployments -n {self.namespace}"))]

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
