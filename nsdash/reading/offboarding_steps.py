"""The commands that finish an offboarding, in order. They depend on Fission's mode, and leave out what is done.

nsdash runs none of them. Every name from the cluster is quoted for the shell.
"""

import math
import shlex
from collections.abc import Iterator, Sequence

from controller.config import FORK_SELECTOR, Mode
from controller.config.selector import Selector
from controller.findings import Fix, HoldReason
from controller.fission.install import OPT_OUT, Served
from controller.fission.kinds import TRIGGER_KINDS
from controller.fission.objects import Environment, FissionObject, FissionTenant, Function, HTTPTrigger
from controller.fission.versions import FunctionAlias
from controller.fission.view import TenantView
from controller.fission.workloads import Pod
from controller.kube.objects import KubeNamespace
from controller.lifecycle import holds
from controller.models import Namespace
from nsdash.reading import fission_values
from nsdash.reading.scope import ScopedQueries

FISSION_CHARTS = "https://fission.github.io/fission-charts"
SECONDS_AFTER_GRACE = 300  # For Fission to restart, and for the removal itself.
_TAKEN_FROM_A_POOL = "executorType=poolmgr,managed=false"
_RELEASE_NAME = r"jsonpath={.metadata.annotations.meta\.helm\.sh/release-name}"


def of(queries: ScopedQueries, record: Namespace, view: TenantView) -> list[Fix]:
    namespace = view.get(KubeNamespace, view.name)
    assert namespace  # `ScopedQueries.view_of` gives no view without one.
    timeout = str(math.ceil(view.config.removal_grace) + SECONDS_AFTER_GRACE)
    wait = shlex.join(["nsdash", "wait", view.name, "--for", "removed", "--timeout", timeout])
    return [
        *_delete_workloads(view),
        *_stop_managing(view, namespace),
        *_stop_serving(queries, record, view, namespace),
        *_unblock(queries, record, view),
        Fix("Wait until nsdash has finished", wait),
    ]


def _delete_workloads(view: TenantView) -> Iterator[Fix]:
    """These go first, because Fission finalizes a Function and stops its pods only while it serves the namespace."""
    if view.served != Served.YES and not view.install.has_tenants:
        return
    triggers = _present(view, [HTTPTrigger, *TRIGGER_KINDS])
    workloads = _present(view, [FunctionAlias, Function, Environment])
    if triggers or workloads:
        yield from _save_and_delete(view, triggers, workloads)
    if workloads or any(pod.function for pod in view.all(Pod, view.function_namespace)):
        command = ["kubectl", "delete", "pods", "-n", view.function_namespace, "-l", _TAKEN_FROM_A_POOL]
        advice = "Delete the pods that functions took from a pool. Otherwise they outlive the offboarding"
        yield Fix(advice, shlex.join([*command, "--ignore-not-found"]))


def _save_and_delete(view: TenantView, triggers: list[str], workloads: list[str]) -> Iterator[Fix]:
    copy = shlex.join(["kubectl", "get", ",".join([*triggers, *workloads]), "-n", view.name, "-o", "yaml"])
    # With `set -C`, running the steps again cannot replace the copy with an empty one.
    save = f"(set -C; {copy} > {shlex.quote(f'{view.name}-fission.yaml')})"
    yield Fix("Save a copy of the objects that you are about to delete", save)
    if triggers:
        advice = "Delete its triggers, which stops its URLs"
        if view.install.has_tenants:
            advice += ". Otherwise Fission's router keeps them after the offboarding"
        yield Fix(advice, _delete_all(view, triggers))
    if workloads:
        advice = "Delete its Functions and Environments, so that Fission stops their pods. Its Packages stay"
        if view.install.mode == Mode.DYNAMIC:
            advice += ". The removal is held while a Function remains"
        yield Fix(advice, _delete_all(view, workloads))


def _present(view: TenantView, kinds: Sequence[type[FissionObject]]) -> list[str]:
    """kubectl refuses a kind that this Fission has no CRD for, so only kinds with objects are named."""
    return [each.kind.resource for each in kinds if view.count(each)]


def _delete_all(view: TenantView, resources: list[str]) -> str:
    return shlex.join(["kubectl", "delete", ",".join(resources), "--all", "-n", view.name, "--timeout=5m"])


def _stop_managing(view: TenantView, namespace: KubeNamespace) -> Iterator[Fix]:
    changes = _to_unmatch(view.config.selector, namespace)
    if view.install.mode == Mode.LABEL:
        changes += _to_unmatch(FORK_SELECTOR, namespace)
    if changes:
        advice = "Remove the label"
        if view.install.mode == Mode.LABEL:
            advice += ". Fission then stops serving the namespace at once"
        yield Fix(advice, _label(view, *dict.fromkeys(changes)))
    if view.name in view.config.listed:
        settings = "FISSION_DEFAULT_NAMESPACE and FISSION_RESOURCE_NAMESPACES"
        yield Fix(f"Take {view.name} out of nsdash's own settings {settings}, and restart nsdash.")


def _to_unmatch(selector: Selector, namespace: KubeNamespace) -> list[str]:
    """The arguments of `kubectl label` after which the selector no longer matches the namespace."""
    if not selector.matches(namespace.labels):
        return []
    if required := [f"{term.key}-" for term in selector.terms if not term.negated]:
        return required
    excluding = selector.terms[0]
    return [f"{excluding.key}={excluding.values[0] if excluding.values else 'true'}"]


def _label(view: TenantView, *changes: str) -> str:
    return shlex.join(["kubectl", "label", "namespace", view.name, *changes, "--overwrite"])


def _stop_serving(
    queries: ScopedQueries, record: Namespace, view: TenantView, namespace: KubeNamespace
) -> Iterator[Fix]:
    install = view.install
    if view.name in install.listed_anywhere:
        yield _unlist(queries, view)
    if install.onboards_by_itself(view.config, namespace):
        yield Fix("Opt the namespace out, or Fission goes on serving it", _label(view, f"{OPT_OUT}=false"))
    elif install.mode == Mode.DYNAMIC and namespace.labels.get(OPT_OUT) == "true":
        yield Fix("Remove Fission's own label, which would bring its FissionTenant back", _label(view, f"{OPT_OUT}-"))
    left = [each for each in view.all(FissionTenant) if record.is_only_observed or not each.ours]
    if install.has_tenants and left:
        titles = [f"{FissionTenant.kind.resource}/{each.name}" for each in left]
        command = shlex.join(["kubectl", "delete", *titles, "--ignore-not-found"])
        yield Fix("Delete the FissionTenant, which nsdash leaves alone", command)


def _unlist(queries: ScopedQueries, view: TenantView) -> Fix:
    install, name, home = view.install, view.name, view.config.fission_namespace
    if name == fission_values.default_namespace(queries):
        return Fix(f"Set Fission's Helm value defaultNamespace to a namespace other than {name}, and upgrade Fission.")
    advice = f"Take {name} out of Fission's Helm value additionalFissionNamespaces. That restarts Fission"
    values = f"{shlex.join(['nsdash', 'fission-values', '--without', name])} > namespaces.yaml"
    if install.mode == Mode.LABEL or install.is_past_1_27 or not install.version:
        # The published chart would replace this build of Fission with another.
        return Fix(f"{advice}. Upgrade your own chart with `--reuse-values` and the file that this writes", values)
    release = shlex.join(["kubectl", "get", "deployment", "executor", "-n", home, "-o", _RELEASE_NAME])
    chart = ["fission-all", "--repo", FISSION_CHARTS, "--version", install.version, "--namespace", home]
    upgrade = f'helm upgrade "$({release})" {shlex.join(chart)} --reuse-values --values namespaces.yaml'
    advice += ". If Fission came from a mirror, another chart or GitOps, apply the file there instead"
    return Fix(advice, f"{values} && {upgrade}")


def _unblock(queries: ScopedQueries, record: Namespace, view: TenantView) -> Iterator[Fix]:
    if record.is_only_observed:  # It has nothing of nsdash's to remove.
        return
    if queries.cluster.observe:
        yield Fix("Let this nsdash write again. While it only observes, it removes nothing.")
    if queries.cluster.paused:
        yield Fix("End the pause of all of nsdash, once whoever set it agrees", "nsdash resume --global")
    if record.paused:
        yield Fix("End the namespace's pause", shlex.join(["nsdash", "resume", view.name]))
    # The holds of a tenant that stays are about single objects, and do not keep it from leaving.
    reasons = set() if holds.has_held_objects(record) else {hold.reason for hold in holds.of(record)}
    if reasons - {HoldReason.STILL_SERVED} or view.name in view.config.listed:
        yield Fix("End the hold that waits for a person", shlex.join(["nsdash", "release", view.name]))
