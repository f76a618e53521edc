"""The ways to invoke a function other than by a URL of its own, and the canaries that shift traffic."""

from typing import Self

from controller.fission.conditions import Mark, mark_of
from controller.fission.objects import FISSION
from controller.fission.workloads import rollout
from controller.kube.kinds import Kind, KubeObject
from controller.kube.reader import Reader


class EventTrigger(KubeObject):
    function: str
    source: str  # Its schedule, topic or kind of object.
    mark: Mark | None


class TimeTrigger(EventTrigger):
    kind = Kind(FISSION, "TimeTrigger", "timetriggers", crd=True, journaled=True)

    @classmethod
    def read(cls, raw: Reader) -> Self:
        mark = mark_of(raw, "Scheduled", "Ready")
        return cls(function=raw.text("spec.functionref.name"), source=raw.text("spec.cron"), mark=mark)


class KubernetesWatchTrigger(EventTrigger):
    kind = Kind(FISSION, "KubernetesWatchTrigger", "kuberneteswatchtriggers", crd=True, journaled=True)

    watched_namespace: str

    @classmethod
    def read(cls, raw: Reader) -> Self:
        return cls(
            function=raw.text("spec.functionref.name"),
            source=raw.text("spec.type"),
            mark=mark_of(raw, "Subscribed", "Ready"),
            watched_namespace=raw.text("spec.namespace"),
        )


class MessageQueueTrigger(EventTrigger):
    kind = Kind(FISSION, "MessageQueueTrigger", "messagequeuetriggers", crd=True, journaled=True)

    keda: bool  # Otherwise Fission's own Kafka consumer has it.

    @classmethod
    def read(cls, raw: Reader) -> Self:
        return cls(
            function=raw.text("spec.functionref.name"),
            source=f"{raw.text('spec.messageQueueType')} {raw.text('spec.topic')}".strip(),
            mark=mark_of(raw, "BindingReady", "Ready"),
            keda=raw.text("spec.mqtkind") != "fission",
        )


def _is_for_a_trigger(raw: Reader) -> bool:
    return any(owner.text("kind") == "MessageQueueTrigger" for owner in raw.each("metadata.ownerReferences"))


class Connector(KubeObject):
    """The Deployment that consumes a KEDA trigger's topic. It has the trigger's name, also as its label `app`."""

    kind = Kind("apps/v1", "Deployment", "deployments", selector="app", alias="Connector")

    wanted: int
    available: int
    since: int
    failure: str

    @classmethod
    def read(cls, raw: Reader) -> Self | None:
        return cls(**rollout(raw)) if _is_for_a_trigger(raw) else None


class ScaledObject(KubeObject):
    """KEDA's, which starts a connector when its topic has messages. It too has the trigger's name."""

    kind = Kind("keda.sh/v1alpha1", "ScaledObject", "scaledobjects", crd=True)

    mark: Mark | None

    @classmethod
    def read(cls, raw: Reader) -> Self | None:
        return cls(mark=mark_of(raw, "Ready")) if _is_for_a_trigger(raw) else None


class CanaryConfig(KubeObject):
    kind = Kind(FISSION, "CanaryConfig", "canaryconfigs", crd=True, journaled=True)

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
    def is_over(self) -> bool:
        return self.status in ("succeeded", "failed", "aborted")
