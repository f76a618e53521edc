"""Holds what the files' pods ask for against the tenant's LimitRanges and ResourceQuotas.

A quota's totals count only the function's own container. Sidecars, builders and the fetcher take more.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from controller.findings import Finding, Fix, Reason, Severity
from controller.fission.kinds import TENANT_KINDS
from controller.fission.objects import Environment, Executor, Function
from controller.fission.view import TenantView
from controller.kube.kinds import project
from controller.kube.objects import Limits, QuotaUse
from controller.kube.paths import Manifest
from controller.kube.quantities import amount
from controller.kube.reader import Reader
from controller.specs.namespacing import NamespacedSpecs
from controller.specs.spec import GUARD_RAILS, Spec

_RESOURCES = ("cpu", "memory", "ephemeral-storage")
_PARTS = ("requests", "limits")


@dataclass(frozen=True)
class Workload:
    title: str
    pods: int  # How many it keeps running.
    is_new: bool
    is_whole: bool  # Otherwise it has more quantities than are known, as from an Environment that is not in the files.
    quantities: dict[str, str] = field(default_factory=dict)  # Such as {"requests.cpu": "100m"}.


@dataclass(frozen=True)
class GuardRails:
    limits: list[Limits]
    quotas: list[QuotaUse]

    @classmethod
    def after(cls, present: TenantView, manifests: Sequence[Manifest]) -> "GuardRails":
        """Those that are there, with these laid over them."""
        limits, quotas = ({each.name: each for each in present.all(Limits)}, {q.name: q for q in present.all(QuotaUse)})
        for manifest in (each for each in manifests if each["kind"] in GUARD_RAILS):
            name = manifest["metadata"]["name"]
            if manifest["kind"] == Limits.kind.api_kind:
                limits[name] = project(Limits, manifest) or Limits(name=name)
                continue
            hard = {key: str(value) for key, value in Reader(manifest).mapping("spec.hard").items()}
            status = {"hard": hard, "used": quotas[name].used if name in quotas else {}}
            if quota := project(QuotaUse, manifest | {"status": status}):
                quotas[name] = quota
        return cls(list(limits.values()), [each for each in quotas.values() if not each.has_scopes])


def findings(placed: NamespacedSpecs, present: TenantView, after: TenantView, rails: GuardRails) -> Iterator[Finding]:
    workloads = [_with_defaults(each, rails.limits) for each in _workloads(placed, present, after)]
    sound = []
    for workload in workloads:
        others = _other_containers(placed.specs[workload.title])
        refused = (finding for each in (workload, *others) for finding in _refusals_of_a_pod(each, rails))
        if finding := next(refused, None):
            yield finding
        else:
            sound.append(workload)
    for quota in rails.quotas:
        yield from _beyond_the_quota(quota, sound)
        yield from _too_many_objects(quota, placed, present, after)


def _workloads(placed: NamespacedSpecs, present: TenantView, after: TenantView) -> Iterator[Workload]:
    for title, spec in placed.specs.items():
        if spec.kind == "Environment" and (environment := after.get(Environment, spec.name)):
            is_new = present.get(Environment, spec.name) is None
            if environment.poolsize > 0:
                yield Workload(title, environment.poolsize, is_new, True, _of_the_runtime(spec))
        elif spec.kind == "Function" and (function := after.get(Function, spec.name)):
            if function.executor == Executor.POOLMGR:  # It runs in a pod of the pool, whatever it asks for.
                continue
            base = placed.specs.get(f"Environment/{function.environment.name}")
            raw, is_a_container = Reader(spec.manifest), function.executor == Executor.CONTAINER
            quantities = _of_the_runtime(base) if base and not is_a_container else {}
            for holder in (Reader(raw.mapping("spec")), *raw.each("spec.podspec.containers")[: int(is_a_container)]):
                quantities |= _quantities(holder)
            is_new = present.get(Function, spec.name) is None
            yield Workload(title, function.min_scale, is_new, is_a_container or bool(base), quantities)


def _other_containers(spec: Spec) -> Iterator[Workload]:
    """Sidecars, init containers and the builder. Fission merges some with its own, so only what they set counts."""
    raw = Reader(spec.manifest)
    podspecs = ("spec.podspec", "spec.runtime.podspec", "spec.builder.podspec")
    containers = [
        each for path in podspecs for part in ("containers", "initContainers") for each in raw.each(f"{path}.{part}")
    ]
    for container in (*containers, Reader(raw.mapping("spec.builder.container"))):
        yield Workload(spec.title, 0, is_new=False, is_whole=False, quantities=_quantities(container))


def _of_the_runtime(environment: Spec) -> dict[str, str]:
    raw = Reader(environment.manifest)
    merged = [each for each in raw.each("spec.runtime.podspec.containers") if each.text("name") == environment.name]
    holders = (Reader(raw.mapping("spec")), Reader(raw.mapping("spec.runtime.container")), *merged)
    return {key: quantity for holder in holders for key, quantity in _quantities(holder).items()}


def _quantities(holder: Reader) -> dict[str, str]:
    given = (
        (f"{part}.{name}", holder.mapping(f"resources.{part}").get(name)) for part in _PARTS for name in _RESOURCES
    )
    return {key: str(quantity) for key, quantity in given if amount(quantity)}


def _with_defaults(workload: Workload, ranges: Sequence[Limits]) -> Workload:
    """As the API server fills them in: a request from the container's own limit, and the rest from LimitRanges."""
    if not workload.is_whole:
        return workload
    own = workload.quantities
    defaults = {key.replace("limits.", "requests."): value for key, value in own.items() if key.startswith("limits.")}
    for limit in (each for limits in ranges for each in limits.limits if each.type == "Container"):
        for name, quantity in (limit.max | limit.default).items():
            defaults.setdefault(f"limits.{name}", quantity)
        for name, quantity in (limit.min | limit.max | limit.default | limit.default_request).items():
            defaults.setdefault(f"requests.{name}", quantity)
    return Workload(workload.title, workload.pods, workload.is_new, True, defaults | own)


def _refusals_of_a_pod(workload: Workload, rails: GuardRails) -> Iterator[Finding]:
    quantities = workload.quantities

    def refused(fact: str, reason: Reason = Reason.LIMIT_EXCEEDED) -> Finding:
        fix = Fix("Change spec.resources to fit, or have the namespace's limits changed.")
        return Finding("error", reason, workload.title, f"Kubernetes would refuse its pods: {fact}.", fix)

    for name in _RESOURCES:
        request, limit = quantities.get(f"requests.{name}"), quantities.get(f"limits.{name}")
        if _is_more(request, limit):
            yield refused(f"requests.{name} is {request}, above its limit of {limit}")
        for title, bounds in ((limits.title, each) for limits in rails.limits for each in limits.limits):
            for key in (f"{part}.{name}" for part in _PARTS):
                if _is_more(quantities.get(key), bounds.max.get(name)):
                    yield refused(f"{key} is {quantities[key]}, and {title} allows at most {bounds.max[name]}")
                if bounds.type == "Container" and _is_more(bounds.min.get(name), quantities.get(key)):
                    yield refused(f"{key} is {quantities[key]}, and {title} asks for at least {bounds.min[name]}")
            ratio, least = amount(bounds.ratio.get(name)), amount(request)
            if bounds.type == "Container" and ratio and least and _is_more(limit, least * ratio):
                yield refused(f"limits.{name} is over {bounds.ratio[name]} times its request, which {title} forbids")
    for quota in rails.quotas:
        for resource, key in _counted_by(quota).items():
            if workload.is_whole and key not in quantities and not key.endswith("ephemeral-storage"):
                yield refused(f"{quota.title} counts {resource}, and they set no {key}")
            elif _is_more(quantities.get(key), quota.hard[resource]):
                fact = f"{key} is {quantities[key]}, and {quota.title} allows {quota.hard[resource]} in all"
                yield refused(fact, Reason.QUOTA_FULL)


def _counted_by(quota: QuotaUse) -> dict[str, str]:
    """The key among a container's quantities for each resource of the quota. A bare name stands for its request."""
    keys = {resource: resource if "." in resource else f"requests.{resource}" for resource in quota.hard}
    return {resource: key for resource, key in keys.items() if key.partition(".")[2] in _RESOURCES}


def _beyond_the_quota(quota: QuotaUse, workloads: Sequence[Workload]) -> Iterator[Finding]:
    """An error if the files alone keep more running than it allows, and a warning if too little is left for now."""
    keys = _counted_by(quota) | {resource: "" for resource in ("pods", "count/pods") if resource in quota.hard}
    for resource, key in keys.items():
        each_pod = {each.title: (amount(each.quantities.get(key)) or Decimal()) if key else 1 for each in workloads}
        needs = {each.title: each_pod[each.title] * each.pods for each in workloads}
        # A new function that scales from zero needs a pod as soon as it is called.
        added = {each.title: each_pod[each.title] * max(each.pods, 1) for each in workloads if each.is_new}
        allowed, used = f"{resource}: {quota.hard[resource]}", quota.used.get(resource, "0")
        if _is_more(sum(needs.values()), quota.hard[resource]):
            message = f"The pools and the MinScales in these files keep more running than {quota.title} allows"
            yield _quota_full("error", max(needs, key=needs.__getitem__), f"{message} ({allowed}).")
            return
        if any(added.values()) and _is_more(sum(added.values(), amount(used) or Decimal()), quota.hard[resource]):
            message = f"{quota.title} has too little left for the new pods ({allowed}, of which {used} is used)."
            yield _quota_full("warning", max(added, key=added.__getitem__), message)
            return


def _too_many_objects(
    quota: QuotaUse, placed: NamespacedSpecs, present: TenantView, after: TenantView
) -> Iterator[Finding]:
    in_files = Counter(spec.kind for spec in placed.specs.values())
    for kind in (each for each in TENANT_KINDS if in_files[each.kind.api_kind]):
        resource = f"count/{kind.kind.resource}"
        new = [each.title for each in after.all(kind) if present.get(kind, each.name) is None]
        if new and _is_more(after.count(kind), quota.hard.get(resource)):
            message = f"There would be {after.count(kind):,} of these, and {quota.title} allows {quota.hard[resource]}."
            yield Finding("error", Reason.QUOTA_FULL, new[-1], message, Fix(f"Delete some, or have {resource} raised."))


def _quota_full(severity: Severity, title: str, message: str) -> Finding:
    fix = Fix("Lower spec.poolsize, MinScale or spec.resources, or have the quota raised.")
    return Finding(severity, Reason.QUOTA_FULL, title, message, fix)


def _is_more(one: object, other: object) -> bool:
    """False unless both are quantities."""
    first, second = amount(one), amount(other)
    return first is not None and second is not None and first > second
