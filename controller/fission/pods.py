"""Why a pod is not ready, in the words that Kubernetes wrote on it."""

import re
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from controller.basics.text import one_line
from controller.fission.podspecs import FETCHER
from controller.kube.reader import Reader

LONGEST_DETAIL = 300
_PULLING = ("ImagePullBackOff", "ErrImagePull", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError")
_QUOTED_IMAGE = re.compile(r'image "([^"]+)"')
_CONFIGURING = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError")


class Trouble(StrEnum):
    """Why a pod will not become ready, however long one waits."""

    SCHEDULING = "scheduling"
    IMAGE = "image"
    CONFIGURATION = "configuration"
    MEMORY = "memory"
    CRASH = "crash"


@dataclass(frozen=True)
class Diagnosis:
    cause: str = ""  # Continues "pod NAME …".
    trouble: str = ""  # Empty if it may yet start.


def diagnose(raw: Reader) -> Diagnosis:
    """The text has no counts or times, so a pod that crashes again and again does not change its projection."""
    for condition in raw.each("status.conditions"):
        if condition.text("type") == "PodScheduled" and condition.text("status") == "False":
            gated = condition.text("reason") == "SchedulingGated"  # Some controller means to let it go.
            cause = f"cannot be scheduled{_detail(condition.text('message'))}"
            return Diagnosis(cause, "" if gated else Trouble.SCHEDULING)
    if raw.text("status.phase") == "Failed" and (reason := raw.text("status.reason")):
        # This is no lasting trouble, since the Deployment replaces the pod.
        return Diagnosis(f"was stopped as {reason}{_detail(raw.text('status.message'))}")
    found = [
        *(_of_container(each, "init container") for each in raw.each("status.initContainerStatuses")),
        *(_of_container(each, "container") for each in raw.each("status.containerStatuses")),
    ]
    unready = [each for each in found if each.cause]
    return next((each for each in unready if each.trouble), unready[0] if unready else Diagnosis())


def _of_container(status: Reader, role: str) -> Diagnosis:
    if status.value("ready", bool):
        return Diagnosis()
    name = f"{role} {status.text('name')}"
    waiting, said = status.text("state.waiting.reason"), _detail(status.text("state.waiting.message"))
    if waiting in _PULLING:
        named = _QUOTED_IMAGE.search(said)  # The image may be a volume's, and not the container's.
        image = named[1] if named else status.text("image")
        return Diagnosis(f"is in {waiting}: its {name} cannot pull {image}{said}", Trouble.IMAGE)
    if waiting in _CONFIGURING:
        return Diagnosis(f"is in {waiting}: its {name} cannot start{said}", Trouble.CONFIGURATION)

    # A container that keeps crashing is by turns waiting, running and terminated.
    has_ended = status.value("state.terminated.exitCode", int) is not None
    ending = "state.terminated" if has_ended else "lastState.terminated"
    code = status.number(f"{ending}.exitCode")
    if has_ended and code == 0 and role == "init container":
        return Diagnosis()
    if status.text(f"{ending}.reason") == "OOMKilled":
        return Diagnosis(f"has its {name} OOMKilled, for using more memory than its limit", Trouble.MEMORY)
    if waiting == "CrashLoopBackOff" or (code and status.number("restartCount") > 1):
        how = f"exits with code {code}" if code else "keeps exiting"
        return Diagnosis(f"is in CrashLoopBackOff: its {name} {how}", Trouble.CRASH)
    if waiting:
        return Diagnosis(f"has its {name} waiting in {waiting}{said}")
    return Diagnosis(f"has its {name} running, but not {'finished' if role == 'init container' else 'ready'}")


class Restart(NamedTuple):
    at: int
    ran_for: int  # Seconds for which the runtime and the fetcher had both been running.
    out_of_memory: bool = False


def runtime_restart(raw: Reader) -> Restart | None:
    """The runtime's last restart, unless the fetcher has started since, which specialises a newdeploy pod again.

    A pod that is not ready has none, so a pod that crashes again and again does not change its projection.
    """
    statuses = {each.text("name"): each for each in raw.each("status.containerStatuses")}
    if not all(each.value("ready", bool) for each in statuses.values()) or FETCHER not in statuses:
        return None
    fetcher = statuses.pop(FETCHER)
    # Beside sidecars, the runtime is known by having its Environment's name.
    runtime = next(iter(statuses.values())) if len(statuses) == 1 else statuses.get(raw.label("environmentName"))
    if runtime is None or not (ended := runtime.time("lastState.terminated.finishedAt")):
        return None
    fetcher_started = fetcher.time("state.running.startedAt")
    if fetcher_started > ended or (fetcher_started == ended and fetcher.number("restartCount")):
        return None
    began = max(fetcher_started, runtime.time("lastState.terminated.startedAt"))
    out_of_memory = runtime.text("lastState.terminated.reason") == "OOMKilled"
    return Restart(runtime.time("state.running.startedAt"), ended - began, out_of_memory)


def _detail(message: str) -> str:
    return f" ({one_line(message)[:LONGEST_DETAIL].rstrip('.')})" if message.strip() else ""


def advice_for(trouble: str) -> str:
    """The advice of a fix whose command is `kubectl describe` of the pod."""
    advice: dict[str, str] = {
        Trouble.SCHEDULING: "Lower the pod's resource requests, loosen its node selector, or add nodes",
        Trouble.IMAGE: "Correct the image's name, or its pull secret",
        Trouble.CONFIGURATION: "Create what the container refers to, or correct its settings",
        Trouble.MEMORY: "Raise the container's memory limit",
        Trouble.CRASH: "Read the container's log, and correct what makes it exit",
    }
    return f"{advice[trouble]}. See the pod's events" if trouble in advice else "See why in the pod's events"
