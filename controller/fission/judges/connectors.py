"""A KEDA trigger consumes its topic through a connector Deployment, which a ScaledObject starts."""

import re

from controller.findings import Finding, Fix, Reason
from controller.fission.judges.common_findings import kubectl, logs_of, may_not_read
from controller.fission.judges.readiness import Stage, readiness
from controller.fission.judges.trigger_verdicts import TriggerState, TriggerVerdict, failing, unless_just_created
from controller.fission.related_objects import INTERNAL_PORT
from controller.fission.services import ServiceName
from controller.fission.triggers import (
    Connector,
    MessageQueueTrigger,
    ScaledObject,
)
from controller.fission.view import TenantView
from controller.kube.kinds import Availability

CONNECTOR_STARTUP = 300
_STOCK_IMAGE = re.compile(r"(^|/)fission/keda-[^/]*$")  # In any registry, since it may be a mirror.


def judge_connector(view: TenantView, trigger: MessageQueueTrigger) -> TriggerVerdict:
    """The router counts no request that it refuses for its signature, so only the settings can show that fault."""
    verdict, connector = _consumption(view, trigger), view.get(Connector, trigger.name)
    if connector is None:
        return verdict
    if view.control_plane.wants_signatures:
        verdict = _with_signatures(view, trigger, connector, verdict)
    if view.control_plane.locks_out(view.labels) and not verdict.finding and view.name != view.config.fission_namespace:
        return _locked_out(view, trigger)
    return verdict


def is_a_stock_image(image: str) -> bool:
    return bool(_STOCK_IMAGE.search(image))


def _locked_out(view: TenantView, trigger: MessageQueueTrigger) -> TriggerVerdict:
    """A warning, since nsdash cannot tell whether the cluster's network enforces policies."""
    home = view.config.fission_namespace
    message = (
        f"The NetworkPolicy {home}/{view.control_plane.router_policy} admits no pod of this namespace to the "
        f"router's port {INTERNAL_PORT}. Where policies are enforced, the connector cannot deliver a message."
    )
    fix = Fix(f"Add a NetworkPolicy in {home} that admits the pods of {view.name} to that port of the router.")
    finding = Finding("warning", Reason.CONNECTOR_REFUSED, trigger.title, message, fix)
    return TriggerVerdict(TriggerState.UNKNOWN, message, finding)


def _with_signatures(
    view: TenantView, trigger: MessageQueueTrigger, connector: Connector, verdict: TriggerVerdict
) -> TriggerVerdict:
    # Connectors that come with a version that nsdash has not met may have learnt to sign.
    if is_a_stock_image(connector.image) and not view.install.untested:
        return failing(_unsigned(trigger, connector))
    if verdict.state == TriggerState.READY:
        doubt = "The router refuses unsigned requests, and nsdash cannot tell whether this connector signs."
        return TriggerVerdict(TriggerState.UNKNOWN, f"{verdict.message} {doubt}")
    return verdict


def _unsigned(trigger: MessageQueueTrigger, connector: Connector) -> Finding:
    message = (
        f"The connector {connector.image} does not sign its requests, so the router answers each with 401, "
        "and no message reaches the Function."
    )
    advice = (
        "Give Fission a connector that signs, in the Helm value mqt_keda.connector_images, and create the trigger "
        "again. Or set internalAuth.enabled=false, which opens all of Fission's internal ports to unsigned requests."
    )
    return Finding("error", Reason.CONNECTOR_REFUSED, trigger.title, message, Fix(advice))


def _consumption(view: TenantView, trigger: MessageQueueTrigger) -> TriggerVerdict:
    """Whether the connector runs, or KEDA would start it."""

    def unavailable(message: str, fix: Fix) -> TriggerVerdict:
        return failing(Finding("error", Reason.CONNECTOR_UNAVAILABLE, trigger.title, message, fix))

    if unreadable := view.unreadable(Connector):
        return TriggerVerdict(TriggerState.UNKNOWN, f"{may_not_read(unreadable)}.")
    connector, scaler = view.get(Connector, trigger.name), view.get(ScaledObject, trigger.name)
    if connector is None:
        message = "The MessageQueueTrigger has no connector Deployment, so nothing consumes its topic."
        fix = logs_of(view, ServiceName.KEDA)
        if view.kinds.get(ScaledObject.kind.name) == Availability.ABSENT:
            return unavailable(
                f"{message} KEDA's CRDs are not installed.", Fix("Install KEDA, and create the trigger again.")
            )
        return unless_just_created(view, trigger, unavailable(message, fix))
    if scaler and scaler.mark and not scaler.mark.holds:
        fix = Fix("Check the broker's address and credentials", kubectl("describe", scaler))
        return unavailable(f"KEDA reports ScaledObject {scaler.name} as not ready, with {scaler.mark}.", fix)
    if connector.wanted:
        state = readiness(view, trigger, [connector], [], startup=CONNECTOR_STARTUP, made_by=ServiceName.KEDA)
        if state.stage == Stage.BROKEN:
            return unavailable(f"The connector cannot consume: {state.cause}.", state.fix)
        if state.stage == Stage.STARTING:
            return TriggerVerdict(TriggerState.STARTING, f"{state.cause}.", recheck_in=state.recheck_in)
        return TriggerVerdict(TriggerState.READY, "The connector is running.")
    if scaler and scaler.paused_by:
        return _paused(trigger, scaler)
    if scaler and not scaler.mark:
        return TriggerVerdict(
            TriggerState.UNKNOWN, "The connector is scaled to zero, and KEDA has not marked its ScaledObject."
        )
    if scaler:
        return TriggerVerdict(TriggerState.READY, "KEDA starts the connector when there are messages.")
    if unreadable := view.unreadable(ScaledObject):
        return TriggerVerdict(TriggerState.UNKNOWN, f"The connector is scaled to zero, and {may_not_read(unreadable)}.")
    return unavailable(
        "The connector is scaled to zero, and has no ScaledObject to start it.", logs_of(view, ServiceName.KEDA)
    )


def _paused(trigger: MessageQueueTrigger, scaler: ScaledObject) -> TriggerVerdict:
    """A warning, since somebody did this on purpose."""
    message = f"The ScaledObject has the annotation {scaler.paused_by[0]}, so KEDA leaves the connector at zero."
    fix = Fix("To resume it", f"{kubectl('annotate', scaler)} {' '.join(f'{key}-' for key in scaler.paused_by)}")
    return failing(Finding("warning", Reason.CONNECTOR_UNAVAILABLE, trigger.title, message, fix))
