"""A namespace, and what is in it."""

from typing import Any

from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from controller.models import Health, Phase, State
from nsdash.schemas.common import Pause, Silence, Time, described
from nsdash.schemas.findings import ShownFinding, TenantFinding, Unchecked, WithFix


class Hold(WithFix):
    reason: str = described("Such as MassRemoval. In a tenant that is not leaving, it holds only some objects.")
    message: str = described("Why the removal may not start. The fix cancels it.")


class NamespaceRow(BaseModel):
    name: str = described("Its name, which a later namespace may reuse.")
    uid: str = described("Its UID in the cluster, which is its identity here.")
    owner: str = described("The value of its label NSDASH_OWNER_LABEL. Empty if it has none.")
    gone: bool = described("The cluster no longer has this UID.")
    only_observed: bool = described("--observe took it in, and nsdash has not onboarded it.")
    phase: Phase = described("How far nsdash is with its own job.")
    phase_since: Time = described("When it entered that phase.")
    health: Health = described("From its worst finding. It is unknown while it is pending or nsdash is stale.")
    served: str = described("Whether Fission handles the namespace: yes, no or unknown.")
    generation: int = described("Goes up whenever something happens that the components must look at.")
    observed_generation: int = described("The newest generation that every component has answered for.")
    reasons: list[str] = described("The reasons of its findings, worst first.")
    pause: Pause | None = described("Its own pause, if it has one.")
    hold: Hold | None = described("The first of `holds`, with the messages of all.")
    holds: list[Hold] = described("What is held, and why.")
    remove_at: Time | None = described("When the grace period ends.")


class Component(BaseModel):
    name: str = described("Such as accounts or executor.poolmgr.")
    state: State = described("Whether it is attached. One that is ready may still report faults.")
    verdict: str = described(
        "As the dashboard shows it: the state or, for a ready one, error, warning, waiting or unknown."
    )
    reason: str = described("One word for why it failed or waits. Otherwise empty.")
    message: str = described("The component's last message.")
    idle: bool = described("It is ready, and has nothing to judge or provide in this tenant.")
    attempts: int = described("Failures in a row.")
    running: bool = described("True if the component is slow, and has not answered yet.")
    next_retry: Time | None = described("When it is tried again after a failure.")
    details: dict[str, Any] | None = described("Whatever else it reports. The keys are the component's own.")
    # Only the dashboard shows this: those of Fission's services that the component stands for, and that are down.
    services_down: SkipJsonSchema[list[str]] = Field(exclude=True)


class Function(BaseModel):
    name: str = described("The name of the Function.")
    executor: str = described("poolmgr, newdeploy or container.")
    state: str = described("serving, idle, starting, broken or unknown.")
    address: str = described("The address of the pod or Service that answers for it. Empty if there is none yet.")
    message: str = described("Why it is in that state.")


class Trigger(BaseModel):
    kind: str = described("TimeTrigger, KubernetesWatchTrigger, MessageQueueTrigger or CanaryConfig.")
    name: str = described("The name of the trigger.")
    function: str = described("The function that it invokes.")
    source: str = described("Its schedule, topic, kind of object or HTTPTrigger.")
    state: str = described("The state of the trigger itself: ready, starting, broken, finished or unknown.")
    message: str = described("Why it is in that state.")


class Build(BaseModel):
    name: str = described("The name of the Package.")
    environment: str = described("The Environment that builds it.")
    status: str = described("pending, running, succeeded, failed, or none if it needs no build.")
    updated: Time = described("When it got that status.")


class ProfileObject(BaseModel):
    object: str = described("Such as ResourceQuota/tenant.")
    state: str = described("in order, failed or waiting.")


class Profile(BaseModel):
    name: str = described("The name of the TenantProfile.")
    state: str = described("The worst of its objects' states.")
    objects: list[ProfileObject] = described("The objects that the profile wants in this namespace.")


class Quota(BaseModel):
    quota: str = described("The name of the ResourceQuota.")
    resource: str = described("Such as pods or limits.memory.")
    used: str = described("The amount in use. Empty until Kubernetes has counted it.")
    hard: str = described("The limit.")
    share: float | None = described("How much of the limit is used, from 0 to 1 or more.")


class Termination(BaseModel):
    since: Time = described("When Kubernetes began to delete the namespace.")
    seconds: float = described("How long ago that was.")
    blockers: list[str] = described("What Kubernetes says keeps it from finishing.")


class NamespaceDetail(NamespaceRow):
    components: list[Component] = described("Its components, by name.")
    findings: list[TenantFinding] = described("What is wrong in it, errors first.")
    ignored: list[ShownFinding] = described("What the annotation nsdash.io/ignore sets aside. It counts for nothing.")
    silences: list[Silence] = described("Those that cover it, also those of all namespaces.")
    unchecked: list[Unchecked] = described("What nsdash could not check in it. That does not change its health.")
    functions: list[Function] = described("Its Functions, by name.")
    triggers: list[Trigger] = described("Its triggers with no URL, and its canaries. /routes has the others.")
    builds: list[Build] = described("Its Packages, by name.")
    profiles: list[Profile] = described("The TenantProfiles that select it.")
    quotas: list[Quota] = described("Each limit of each of its ResourceQuotas.")
    waits_for_fission: list[str] = described("Fission's services that it needs and are restarting, or any that roll.")
    termination: Termination | None = described("Null unless Kubernetes is deleting it.")
    left_for_pods: list[str] = described("The guard rails that its offboarding left, because pods may still run there.")
    stale: bool = described("This is only the last state that nsdash saw.")


class Change(BaseModel):
    namespace: str = described("The tenant that the change is for.")
    component: str = described("The component that wants the change.")
    action: str = described("create, update, replace, delete or keep; unknown if the component cannot say.")
    object: str = described("Such as RoleBinding/nsdash-fetcher.")
    object_namespace: str = described("Where that object is. Empty if it is cluster-scoped.")
    detail: str = described("What differs, or why it is kept.")
    blocked_by: str = described("observe, pause, grace period, a hold's reason, or nothing.")
