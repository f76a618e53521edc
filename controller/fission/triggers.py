"""The triggers other than HTTPTrigger, and the canaries that shift traffic between functions.

To add a kind, declare it here and list it in `TRIGGER_KINDS`. Its watch and RBAC, the history, `check`, `scan` and
`explain` follow from that. `judges/triggers.py` judges it.
"""

from typing import Self

from controller.fission.conditions import FissionCondition, read_condition
from controller.fission.objects import FISSION, FissionObject
from controller.fission.services import ServiceName
from controller.fission.workloads import rollout
from controller.kube.kinds import Kind, KubeObject
from controller.kube.reader import Reader


class NonHTTPTrigger(FissionObject):
    """An object that one of Fission's services, other than the router, acts on: a trigger or a canary."""

    @property
    def service(self) -> ServiceName:
        """The service of Fission that acts on this object."""
        raise NotImplementedError

    @property
    def target_function(self) -> str:
        """The name of the Function that this object invokes, or moves traffic to."""
        raise NotImplementedError

    @property
    def event_source(self) -> str:
        """What causes the invocations, as the tenant's page shows it."""
        raise NotImplementedError

    @property
    def is_finished(self) -> bool:
        """True if Fission has no more work to do for this object."""
        return False


class EventTrigger(NonHTTPTrigger):
    """A trigger that invokes one Function, and on which Fission writes a condition from 1.24."""

    function: str
    source: str  # Its schedule, its topic, or the kind of object that it watches.
    mark: FissionCondition | None

    @property
    def target_function(self) -> str:
        return self.function

    @property
    def event_source(self) -> str:
        return self.source


class TimeTrigger(EventTrigger):
    kind = Kind(FISSION, "TimeTrigger", "timetriggers", crd=True, journaled=True)
    short_name = "timer"

    @classmethod
    def read(cls, raw: Reader) -> Self:
        mark = read_condition(raw, "Scheduled", "Ready")
        return cls(function=raw.text("spec.functionref.name"), source=raw.text("spec.cron"), mark=mark)

    @property
    def service(self) -> ServiceName:
        return ServiceName.TIMER

    def history_fields(self) -> dict[str, object]:
        return {"function": self.function, "cron": self.source}


class KubernetesWatchTrigger(EventTrigger):
    kind = Kind(FISSION, "KubernetesWatchTrigger", "kuberneteswatchtriggers", crd=True, journaled=True)
    short_name = "watch"

    watched_namespace: str

    @classmethod
    def read(cls, raw: Reader) -> Self:
        return cls(
            function=raw.text("spec.functionref.name"),
            source=raw.text("spec.type"),
            mark=read_condition(raw, "Subscribed", "Ready"),
            watched_namespace=raw.text("spec.namespace"),
        )

    @property
    def service(self) -> ServiceName:
        return ServiceName.KUBEWATCHER

    def history_fields(self) -> dict[str, object]:
        return {"function": self.function, "type": self.source, "namespace": self.watched_namespace}


class MessageQueueTrigger(EventTrigger):
    kind = Kind(FISSION, "MessageQueueTrigger", "messagequeuetriggers", crd=True, journaled=True)
    short_name = "mqtrigger"

    keda: bool  # Otherwise Fission's own Kafka consumer has it.

    @classmethod
    def read(cls, raw: Reader) -> Self:
        return cls(
            function=raw.text("spec.functionref.name"),
            source=f"{raw.text('spec.messageQueueType')} {raw.text('spec.topic')}".strip(),
            mark=read_condition(raw, "BindingReady", "Ready"),
            keda=raw.text("spec.mqtkind") != "fission",
        )

    @property
    def service(self) -> ServiceName:
        return ServiceName.KEDA if self.keda else ServiceName.KAFKA

    def history_fields(self) -> dict[str, object]:
        return {"function": self.function, "topic": self.source, "mqtkind": "keda" if self.keda else "fission"}


def _is_for_a_trigger(raw: Reader) -> bool:
    return any(owner.text("kind") == "MessageQueueTrigger" for owner in raw.each("metadata.ownerReferences"))


class Connector(KubeObject):
    """The Deployment that consumes a KEDA trigger's topic. It has the trigger's name, also as its label `app`."""

    kind = Kind("apps/v1", "Deployment", "deployments", selector="app", alias="Connector")

    wanted: int
    available: int
    since: int
    failure: str
    image: str = ""

    @classmethod
    def read(cls, raw: Reader) -> Self | None:
        if not _is_for_a_trigger(raw):
            return None
        containers = raw.each("spec.template.spec.containers")
        return cls(**rollout(raw), image=containers[0].text("image") if containers else "")


class ScaledObject(KubeObject):
    """KEDA's, which starts a connector when its topic has messages. It too has the trigger's name."""

    kind = Kind("keda.sh/v1alpha1", "ScaledObject", "scaledobjects", crd=True)

    mark: FissionCondition | None

    @classmethod
    def read(cls, raw: Reader) -> Self | None:
        return cls(mark=read_condition(raw, "Ready")) if _is_for_a_trigger(raw) else None


class CanaryConfig(NonHTTPTrigger):
    kind = Kind(FISSION, "CanaryConfig", "canaryconfigs", crd=True, journaled=True)
    short_name = "canary"

    trigger: str
    old_function: str
    new_function: str
    increment: int
    interval: str
    status: str

    @classmethod
    def read(cls, raw: Reader) -> Self:
        return cls(
            trigger=raw.text("spec.trigger"),
            old_function=raw.text("spec.oldfunction"),
            new_function=raw.text("spec.newfunction"),
            increment=raw.number("spec.weightincrement"),
            interval=raw.text("spec.duration"),
            status=raw.text("status.status"),
        )

    @property
    def service(self) -> ServiceName:
        return ServiceName.CANARY

    @property
    def target_function(self) -> str:
        return self.new_function

    @property
    def event_source(self) -> str:
        return f"HTTPTrigger {self.trigger}"

    @property
    def is_finished(self) -> bool:
        return self.status in ("succeeded", "failed", "aborted")

    def history_fields(self) -> dict[str, object]:
        return {
            "trigger": self.trigger,
            "oldfunction": self.old_function,
            "newfunction": self.new_function,
            "weightincrement": self.increment,
            "duration": self.interval,
        }


TRIGGER_KINDS: tuple[type[NonHTTPTrigger], ...] = (
    TimeTrigger,
    KubernetesWatchTrigger,
    MessageQueueTrigger,
    CanaryConfig,
)
