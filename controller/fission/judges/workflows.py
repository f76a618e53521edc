"""Whether a workflow could run. Its runs are not read."""

from controller.findings import Reason
from controller.fission.judges.references import missing_target
from controller.fission.judges.trigger_verdicts import (
    TriggerState,
    TriggerVerdict,
    error_to_edit,
    failing,
    unless_just_created,
    without_service,
)
from controller.fission.view import TenantView
from controller.fission.workflows import Workflow


def judge_workflow(view: TenantView, workflow: Workflow) -> TriggerVerdict:
    if workflow.mark and not workflow.mark.holds:
        message = f"Fission reports the Workflow as not valid, with the condition {workflow.mark}."
        return failing(error_to_edit(Reason.TRIGGER_NOT_READY, workflow, message, "Correct what the condition names"))
    if finding := missing_target(view, workflow, workflow.tasks):
        return failing(finding)
    if verdict := without_service(view, workflow):
        return verdict
    if workflow.mark:
        return TriggerVerdict(TriggerState.READY, "Fission has validated it. nsdash does not read its runs.")
    return unless_just_created(view, workflow, TriggerVerdict(TriggerState.UNKNOWN, "Fission has not validated it."))
