"""A namespace, and what is in it."""

from typing import Any

from pydantic import BaseModel

from controller.models import Health, Phase, State
from nsdash.api.schemas.common import Fault, Pause, Time, Unchecked, WithFix, about


class Hold(WithFix):
    reason: str = about("Such as MassRemoval. In a tenant that is not leaving, it holds only some objects.")
    message: str = about("Why the removal may not start. The fix cancels it.")


class NamespaceRow(BaseModel):
    name: str = about("Its name, which a later namespace may reuse.")
    uid: str = about("Its UID in the cluster, which is its identity here.")
    owner: str = about("The value of its label NSDASH_OWNER_LABEL. Empty if it has none.")
    gone: bool = about("The cluster no longer has this UID.")
    phase: Phase = about("How far nsdash is with its own job.")
    phase_since: Time = about("When it entered that phase.")
    health: Health = about("From its worst finding. It is unknown while it is pending or nsdash is stale.")
    served: str = about("Whether Fission handles the namespace: yes, no or unknown.")
    generation: int = about("Goes up whenever something happens that the components must look at.")
    observed_generation: int = about("The newest generation that every component has answered for.")
    reasons: list[str] = about("Of its findings, worst first.")
    pause: Pause | None = about("Its own pause, if it has one.")
    hold: Hold | None = about("The first of `holds`, with the messages of all.")
    holds: list[Hold] = about("What waits for a release.")
    remove_at: Time | None = about("When the grace period ends.")


class Component(BaseModel):
    name: str = about("Such as accounts or executor.poolmgr.")
    state: State = about("Whether it is attached. One that is ready may still report faults.")
    verdict: str = about(
        "As the dashboard shows it: the state or, for a ready one, error, warning, waiting or unknown."
    )
    reason: str = about("One word for why it failed or waits. Otherwise empty.")
    message: str = about("What it last said.")
    attempts: int = about("Failures in a row.")
    running: bool = about("It is slow, and has not answered yet.")
    next_retry: Time | None = about("When it is tried again after a failure.")
    details: dict[str, Any] | None = about("Whatever else it reports. The keys are the component's own.")


class Event(BaseModel):
    id: int = about("Later lines have higher ones.")
    at: Time = about("When it happened.")
    actor: str = about("The account or token that asked for it, or nsdash for the controller.")
    reason: str = about("One word for what happened, such as Repaired.")
    message: str = about("What happened, for people.")
    phase: str = about("The phase that it entered, if any.")
    data: dict[str, Any] | None = about("The facts of the message. Its keys depend on the reason.")


class Finding(Fault):
    component: str = about("The one that found it, or `fission` for an outage of Fission's own services.")
    since: Time = about("When nsdash first saw it.")
    changes: list[Event] = about(
        "The last five changes to the tenant's objects in the 20 minutes before, newest first."
    )


class Function(BaseModel):
    name: str = about("Of the Function.")
    executor: str = about("poolmgr, newdeploy or container.")
    state: str = about("serving, idle, starting, broken or unknown.")
    address: str = about("Of the pod or Service that answers for it. Empty if there is none yet.")
    message: str = about("Why it is in that state.")


class Trigger(BaseModel):
    kind: str = about("TimeTrigger, KubernetesWatchTrigger, MessageQueueTrigger or CanaryConfig.")
    name: str = about("Of the trigger.")
    function: str = about("The function that it invokes.")
    source: str = about("Its schedule, topic, kind of object or HTTPTrigger.")
    state: str = about("Of the trigger itself: ready, starting, broken, finished or unknown.")
    message: str = about("Why it is in that state.")


class Build(BaseModel):
    name: str = about("Of the Package.")
    environment: str = about("The Environment that builds it.")
    status: str = about("pending, running, succeeded, failed, or none if it needs no build.")
    updated: Time = about("When it got that status.")


class ProfileObject(BaseModel):
    object: str = about("Such as ResourceQuota/tenant.")
    state: str = about("in order, failed or waiting.")


class Profile(BaseModel):
    name: str = about("Of the TenantProfile.")
    state: str = about("The worst of its objects' states.")
    objects: list[ProfileObject] = about("Those that it wants here.")


class Quota(BaseModel):
    quota: str = about("The name of the ResourceQuota.")
    resource: str = about("Such as pods or limits.memory.")
    used: str = about("As Kubernetes counts it. Empty until it has.")
    hard: str = about("The limit.")
    share: float | None = about("How much of the limit is used, from 0 to 1 or more.")


class Termination(BaseModel):
    since: Time = about("When Kubernetes began to delete the namespace.")
    seconds: float = about("How long ago that was.")
    blockers: list[str] = about("What Kubernetes says keeps it from finishing.")


class NamespaceDetail(NamespaceRow):
    components: list[Component] = about("By name.")
    findings: list[Finding] = about("What is wrong in it, errors first.")
    unchecked: list[Unchecked] = about("What bears on it and could not be looked at. It does not change its health.")
    functions: list[Function] = about("Its Functions, by name.")
    triggers: list[Trigger] = about("Its triggers with no URL, and its canaries. /routes has the others.")
    builds: list[Build] = about("Its Packages, by name.")
    profiles: list[Profile] = about("The TenantProfiles that select it.")
    quotas: list[Quota] = about("Each limit of each of its ResourceQuotas.")
    waits_for_fission: list[str] = about("Fission's services that it needs, and that are restarting.")
    termination: Termination | None = about("Null unless Kubernetes is deleting it.")
    left_for_pods: list[str] = about("The guard rails that its offboarding left, because pods may still run there.")
    stale: bool = about("This is only the last state that nsdash saw.")


class ClusterEvent(Event):
    namespace: str | None = about("Null if it concerns all of nsdash.")
    uid: str | None = about("Of that namespace. It tells two of one name apart.")


class Change(BaseModel):
    namespace: str = about("The tenant that it is for.")
    component: str = about("The one that wants it.")
    action: str = about("create, update, replace, delete or keep; unknown if the component cannot say.")
    object: str = about("Such as RoleBinding/nsdash-fetcher.")
    object_namespace: str = about("Where that object is. Empty if it is cluster-scoped.")
    detail: str = about("What differs, or why it is kept.")
    blocked_by: str = about("observe, pause, grace period, a hold's reason, or nothing.")
