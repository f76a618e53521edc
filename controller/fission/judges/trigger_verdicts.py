"""What is said of one trigger, canary or workflow, and the faults that any of them can have."""

from dataclasses import dataclass
from enum import StrEnum

from controller.findings import Finding, Fix, Reason
from controller.fission.install import Served
from controller.fission.judges.common_findings import kubectl
from controller.fission.judges.features import how_to_turn_on
from controller.fission.judges.readiness import CREATION_GRACE_SECONDS, RECHECK_MARGIN_SECONDS
from controller.fission.services import SERVICES, ServiceName
from controller.fission.triggers import Connector, MessageQueueTrigger, NonHTTPTrigger
from controller.fission.view import TenantView
from controller.kube.kinds import KubeObject


class TriggerState(StrEnum):
    READY = "ready"
    STARTING = "starting"
    BROKEN = "broken"
    FINISHED = "finished"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class TriggerVerdict:
    """The state of the trigger itself. Its function has a verdict of its own."""

    state: TriggerState
    message: str
    finding: Finding | None = None
    recheck_in: float | None = None


def needs_its_service(view: TenantView, trigger: NonHTTPTrigger) -> bool:
    """False for a finished canary, and for a KEDA trigger whose connector exists and so consumes by itself."""
    has_connector = isinstance(trigger, MessageQueueTrigger) and view.get(Connector, trigger.name) is not None
    return not (trigger.is_finished or has_connector)


def failing(finding: Finding) -> TriggerVerdict:
    return TriggerVerdict(TriggerState.BROKEN, finding.message, finding)


def error_to_edit(reason: Reason, trigger: KubeObject, message: str, advice: str) -> Finding:
    return Finding("error", reason, trigger.title, message, Fix(advice, kubectl("edit", trigger)))


def without_service(view: TenantView, trigger: NonHTTPTrigger) -> TriggerVerdict | None:
    """The verdict if no service of Fission acts on the trigger.

    An outage and an unserved namespace each have a finding of their own already, so those verdicts carry none.
    """
    service = trigger.service
    if view.served != Served.YES:
        return TriggerVerdict(TriggerState.UNKNOWN, "Fission is not known to serve this namespace.")
    if view.control_plane.lacks(service):
        helm_value = SERVICES[service].helm_value
        how = f"Set Fission's Helm value {helm_value}=true, and run" if helm_value else "Run"
        if service in (ServiceName.WORKFLOW, ServiceName.STATESTORE_CONSUMER):
            how = f"{how_to_turn_on(view, helm_value)}, and run"
        message = (
            f"Fission is installed without its service {service}, so nothing acts on this {trigger.kind.api_kind}."
        )
        return failing(
            Finding("error", Reason.TRIGGER_NOT_READY, trigger.title, message, Fix(f"{how} `helm upgrade`."))
        )
    if view.control_plane.is_down(service) and needs_its_service(view, trigger):
        return TriggerVerdict(TriggerState.BROKEN, f"Fission's {service} is down.")
    return None


def unless_just_created(view: TenantView, trigger: KubeObject, verdict: TriggerVerdict) -> TriggerVerdict:
    """Hold the verdict back while the trigger is so new that Fission may not have seen it."""
    left = trigger.created + CREATION_GRACE_SECONDS - view.now
    if left > 0:
        return TriggerVerdict(
            TriggerState.STARTING,
            f"Fission has not acted on this {trigger.kind.api_kind} yet.",
            recheck_in=left + RECHECK_MARGIN_SECONDS,
        )
    return verdict
