"""What keeps Kubernetes from finishing the deletion of a namespace."""

from datetime import UTC, datetime

from controller.basics.text import storable
from controller.findings import Finding, Fix, Reason
from controller.kube.objects import KubeNamespace

_CLEANERS = {
    "fission.io/state-cleanup": "Fission's statesvc must delete the Functions' stored state.",
    "fission.io/workflow-gc": "Fission's workflow service must delete the runs' stored history.",
}


def blockers(namespace: KubeNamespace) -> list[str]:
    return [
        *namespace.blockers,
        *(f"The namespace has the finalizer {name}" for name in namespace.finalizers),
        *(f"The namespace has {name} in spec.finalizers" for name in namespace.spec_finalizers),
    ]


def judge_termination(namespace: KubeNamespace) -> Finding | None:
    causes = blockers(namespace)
    if not namespace.deleting or not causes:
        return None
    since = datetime.fromtimestamp(namespace.deleting, UTC)
    message = storable(f"Deletion has waited since {since:%Y-%m-%d %H:%M:%S} UTC. {'. '.join(causes)}.")
    return Finding("warning", Reason.TERMINATION_BLOCKED, namespace.title, message, _fix(namespace.name, causes))


def _fix(name: str, causes: list[str]) -> Fix:
    advice = "Get the controller that owns each finalizer running."
    listing = (
        "kubectl api-resources --verbs=list --namespaced -o name | "
        f"xargs -n1 kubectl get --show-kind --ignore-not-found -n {name}"
    )
    # The patch below clears every finalizer of a Function, so it would skip the deletion of its stored state.
    if waiting := [text for finalizer, text in _CLEANERS.items() if any(finalizer in cause for cause in causes)]:
        return Fix(f"{advice} {' '.join(waiting)} This lists the objects that are left", listing)
    if not any("fission.io/function-cleanup" in cause for cause in causes):
        return Fix(f"{advice} This lists the objects that are left", listing)
    patch = """'{"metadata":{"finalizers":null}}'"""
    return Fix(
        f"{advice} Fission's executor may have lost its rights here, since they are deleted with the namespace. "
        f"`{listing}` lists what is left. If this lasts, free the Functions yourself",
        f"kubectl get functions -n {name} -o name | xargs -n1 kubectl patch -n {name} --type merge -p {patch}",
    )
