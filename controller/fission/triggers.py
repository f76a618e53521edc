"""The triggers other than HTTPTrigger, and the canaries that shift traffic between functions.

To add a kind, subclass `NonHTTPTrigger` and list it in `kinds.py`. Its watch and RBAC, the history, `check`, `scan` and
`explain` follow from that. `judges/triggers.py` hands it to its judge.
"""

from typing import Self, TypedDict

from controller.fission.conditions import FissionCondition, read_condition, read_false_condition
from controller.fission.function_refs import FunctionRef
from controller.fission.objects import FISSION, FissionObject
from controller.fission.services import ServiceName
from controller.fission.workloads import rollout
from controller.kube.kinds import Kind, KubeObject
from controller.kube.reader import Reader

# KEDA's annotations, each with the values that keep a connector at zero.
_PAUSING = {
    "autoscaling.keda.sh/paused": ("true", "t", "1"),
    "autoscaling.keda.sh/paused-scale-out": ("true", "t", "1"),
    "autoscaling.keda.sh/paused-replicas": ("0",),
}


class NonHTTPTrigger(FissionObject):
    """An object that one of Fission's services, other than the router, acts on: a trigger, a canary or a workflow."""

    @property
    def service(self) -> ServiceName:
        """The service of Fission that acts on this object."""
        raise NotImplementedError

    @property
    def event_source(self) -> str:
        """What causes the invocations, as the tenant's page shows it."""
        raise NotImplementedError

    @property
    def is_finished(self) -> bool:
        """True if Fission has no more work to do for this object."""
        return False


class _Target(TypedDict):
    function: str
    alias: str
    version: str


class EventTrigger(NonHTTPTrigger, kw_only=True):
    """A trigger that invokes one Function, and on which Fission writes a condition from 1.24."""

    function: str
    source: str  # Its schedule, its topic, or the kind of object that it watches.
    mark: FissionCondition | None
    alias: str = ""
    version: str = ""

    @staticmethod
    def target(raw: Reader) -> _Target:
        return _Target(
            function=raw.text("spec.functionref.name"),
            alias=raw.text("spec.functionref.alias"),
            version=raw.text("spec.functionref.version"),
        )

    def function_refs(self) -> list[FunctionRef]:
        return [FunctionRef(self.function, self.alias, self.version)]

    def history_fields(self) -> dict[str, object]:
        return {"function": self.function, "alias": self.alias, "version": self.version}

    @property
    def event_source(self) -> str:
        return self.source


class TimeTrigger(EventTrigger):
    kind = Kind(FISSION, "TimeTrigger", "timetriggers", crd=True, journaled=True)
    short_name = "timer"
    known_conditions = ("Ready", "Scheduled")

    @classmethod
    def read_fields(cls, raw: Reader) -> Self:
        mark = read_condition(raw, "Scheduled", "Ready")
        return cls(**cls.target(raw), source=raw.text("spec.cron"), mark=mark)

    @property
    def service(self) -> ServiceName:
        return ServiceName.TIMER

    def history_fields(self) -> dict[str, object]:
        return super().history_fields() | {"cron": self.source}


class KubernetesWatchTrigger(EventTrigger):
    kind = Kind(FISSION, "KubernetesWatchTrigger", "kuberneteswatchtriggers", crd=True, journaled=True)
    short_name = "watch"
    known_conditions = ("Ready", "Subscribed")

    watched_namespace: str

    @classmethod
    def read_fields(cls, raw: Reader) -> Self:
        return cls(
            **cls.target(raw),
            source=raw.text("spec.type"),
            mark=read_condition(raw, "Subscribed", "Ready"),
            watched_namespace=raw.text("spec.namespace"),
        )

    @property
    def service(self) -> ServiceName:
        return ServiceName.KUBEWATCHER

    def history_fields(self) -> dict[str, object]:
        return super().history_fields() | {"type": self.source, "namespace": self.watched_namespace}


class MessageQueueTrigger(EventTrigger):
    kind = Kind(FISSION, "MessageQueueTrigger", "messagequeuetriggers", crd=True, journaled=True)
    short_name = "mqtrigger"
    known_conditions = ("Ready", "BindingReady")

    keda: bool  # Otherwise Fission's own consumer for its type of queue has it.
    uses_statestore: bool = False

    @classmethod
    def read_fields(cls, raw: Reader) -> Self:
        queue, consumer = raw.text("spec.messageQueueType"), raw.text("spec.mqtkind")
        return cls(
            **cls.target(raw),
            source=f"{queue} {raw.text('spec.topic')}".strip(),
            mark=read_condition(raw, "BindingReady", "Ready"),
            # With no spec.mqtkind, both consumers claim the trigger. KEDA has no connector for the statestore.
            keda=consumer == "keda" if queue == "statestore" else consumer != "fission",
            uses_statestore=queue == "statestore",
        )

    @property
    def service(self) -> ServiceName:
        if self.keda:
            return ServiceName.KEDA
        return ServiceName.STATESTORE_CONSUMER if self.uses_statestore else ServiceName.KAFKA

    def history_fields(self) -> dict[str, object]:
        return super().history_fields() | {"topic": self.source, "mqtkind": "keda" if self.keda else "fission"}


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
    paused_by: list[str] = []  # The annotations that stop KEDA from starting the connector.

    @classmethod
    def read(cls, raw: Reader) -> Self | None:
        if not _is_for_a_trigger(raw):
            return None
        annotations = raw.mapping("metadata.annotations")
        paused_by = [key for key, values in _PAUSING.items() if str(annotations.get(key)).lower() in values]
        return cls(mark=read_condition(raw, "Ready"), paused_by=paused_by)


class CanaryConfig(NonHTTPTrigger):
    kind = Kind(FISSION, "CanaryConfig", "canaryconfigs", crd=True, journaled=True)
    short_name = "canary"
    known_conditions = ("Ready", "Progressing")  # They repeat status.status.

    trigger: str
    old_function: str
    new_function: str
    increment: int
    interval: str
    status: str
    refusal: FissionCondition | None = None  # Why it failed.

    @classmethod
    def read_fields(cls, raw: Reader) -> Self:
        return cls(
            trigger=raw.text("spec.trigger"),
            old_function=raw.text("spec.oldfunction"),
            new_function=raw.text("spec.newfunction"),
            increment=raw.number("spec.weightincrement"),
            interval=raw.text("spec.duration"),
            status=raw.text("status.status"),
            refusal=read_false_condition(raw, "Ready") if raw.text("status.status") == "failed" else None,
        )

    @property
    def service(self) -> ServiceName:
        return ServiceName.CANARY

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
