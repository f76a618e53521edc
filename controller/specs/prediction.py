"""What the judges would say once some specs were applied, apart from what they say already.

The namespace is judged twice, as it is and with the specs laid over it. Both times its pods and builders are
hidden and Fission's services count as up, since files decide neither. Only the problems that the files have or cause
are reported: a finding about one of the specs, or a finding that appears only the second time.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import msgspec

from controller.basics.text import storable
from controller.components.judging import JUDGES, Judgement, judge_tenant
from controller.config import Config
from controller.findings import Finding, Fix, Reason, Unchecked
from controller.fission.conditions import FissionCondition
from controller.fission.control_plane import ServiceHealth, ServiceState
from controller.fission.foreign_references import stub_foreign_references
from controller.fission.install import Install, Served
from controller.fission.judges.routes import finding_of_winner, read_routes
from controller.fission.kinds import TENANT_KINDS
from controller.fission.objects import FissionTenant, HTTPTrigger
from controller.fission.related_objects import ConfigMapName, SecretName
from controller.fission.routes.parsing import ParsedRoute, Routed
from controller.fission.routes.rows import RouteRow
from controller.fission.routes.table import OverlapFilter, Table, as_live
from controller.fission.versions import FunctionAlias, FunctionVersion
from controller.fission.view import Objects, TenantView
from controller.kube.kinds import Availability, KubeObject, project
from controller.kube.objects import KubeNamespace
from controller.specs import admission
from controller.specs.namespacing import put_in_namespace
from controller.specs.spec import CLUSTER_KINDS, NAMED_BY_FUNCTIONS, LocatedFinding, Spec

ROUTE_CPU_SECONDS = 5  # Seconds of CPU for comparing routes.
_READ = {kind for judge in JUDGES for kind in judge.reads}
_IN_FILES: tuple[type[KubeObject], ...] = (*TENANT_KINDS, ConfigMapName, SecretName)
_KINDS_IN_FILES = {each.kind.api_kind: each for each in _IN_FILES}
_WORKLOAD_KINDS = {kind.kind.name for kind in _READ - set(_KINDS_IN_FILES.values())}

# Gives the live routes of other namespaces that may share requests with these paths.
Neighbours = Callable[[OverlapFilter], Iterable[RouteRow]]


@dataclass(frozen=True)
class Prediction:
    findings: list[LocatedFinding]  # In the order of the files.
    unchecked: list[Unchecked]
    ignored: list[LocatedFinding]


def offline(specs: Sequence[Spec], namespace: str, version: str, now: float) -> Prediction:
    """The files are taken for all that the namespace has."""
    kinds = {each.kind.name: Availability.WATCHED for each in _KINDS_IN_FILES.values()}
    for elsewhere in (ConfigMapName, SecretName, FunctionVersion):  # Fission publishes versions itself.
        kinds[elsewhere.kind.name] = Availability.UNREADABLE
    view = TenantView(namespace, "", Config(), now, Objects(), Install(version=version), kinds)
    prediction = predict(specs, view, lambda _: ())
    message = (
        "Offline, nothing is known of other tenants' routes, of ConfigMaps, Secrets and versions, "
        "or of which namespaces Fission serves."
    )
    unchecked = [Unchecked("The cluster", message, Fix("Check against a running nsdash."))]
    if not version:
        message = "Releases differ on path templates and on what they refuse, so that is not checked."
        unchecked.append(Unchecked("Fission's version", message, Fix("Give --fission-version, such as 1.27.")))
    told = ("Fission", "Objects", *NAMED_BY_FUNCTIONS)
    return replace(
        prediction, unchecked=[*(each for each in prediction.unchecked if each.what not in told), *unchecked]
    )


def predict(specs: Sequence[Spec], present: TenantView, neighbours: Neighbours) -> Prediction:
    """Raises TooMuchWork."""
    namespaced = put_in_namespace(specs, present.name)
    refused = {
        title: why for title, spec in namespaced.specs.items() if (why := admission.refusal(spec, present.install))
    }
    applied = [_as_applied(spec, present, is_refused=title in refused) for title, spec in namespaced.specs.items()]
    before, after = _SimulatedNamespace(present, ()), _SimulatedNamespace(present, applied)
    paths = OverlapFilter(each.trigger.path for each in (*before.readings, *after.readings))
    others = [as_live(row) for row in neighbours(paths)]
    said_before = {_identity(finding) for _, finding in before.judge(others).findings}
    judgement = after.judge(others)

    findings = list(refused.values())
    if not namespaced.is_a_spec_folder:
        findings += filter(
            None, (admission.refusal_of_kubectl(spec, present.install) for spec in namespaced.specs.values())
        )
    findings += filter(None, (admission.too_new(spec, present.install) for spec in namespaced.specs.values()))
    for component, finding in judgement.findings:
        if component == "tenancy":
            findings += [finding] if finding.reason == Reason.NOT_SERVED else []
        elif finding.object not in refused and (
            finding.object in namespaced.specs or _identity(finding) not in said_before
        ):
            findings.append(finding)
    findings += after.traffic_taken(before)
    located = [
        LocatedFinding(_for_a_file(each), _spec_to_blame(each, after.view, namespaced.specs, specs[0]))
        for each in findings
    ]
    unchecked = [*namespaced.unchecked, *after.assumed, *_unchecked(present, judgement)]
    if any(isinstance(each, FunctionAlias) and not each.versions for each in applied):
        unchecked.append(Unchecked("FunctionAlias", "nsdash cannot tell which version has an alias's packageDigest."))
    ignored = [
        LocatedFinding(_for_a_file(each), namespaced.specs[each.object])
        for each in judgement.ignored
        if each.object in namespaced.specs and each.object not in refused
    ]
    in_order = sorted([*namespaced.findings, *located], key=lambda each: (each.spec.file, each.spec.line))
    return Prediction(in_order, unchecked, ignored)


class _SimulatedNamespace:
    """The namespace, with some objects laid over it."""

    def __init__(self, present: TenantView, applied: Sequence[KubeObject]) -> None:
        kept: list[type[KubeObject]] = [KubeNamespace, FissionTenant, *_KINDS_IN_FILES.values()]
        objects = Objects([*(each for kind in kept for each in present.all(kind)), *applied])
        self.assumed = stub_foreign_references(objects, present.name)
        services = {name: ServiceHealth(ServiceState.UP, name) for name in present.control_plane.services}
        self.view = replace(
            present,
            objects=objects,
            kinds={**present.kinds, **dict.fromkeys(_WORKLOAD_KINDS, Availability.UNREADABLE)},
            control_plane=msgspec.structs.replace(present.control_plane, services=services),
            missing_archives=frozenset(),
            archives_problem="",
            symptoms={},  # Past requests say nothing about the files.
            executor_errors={},
        )
        # Judge the routes even if Fission does not serve the namespace yet, so that conflicts show before it does.
        self.readings = read_routes(self.view, Routed.ALL)
        self._table = Table(ROUTE_CPU_SECONDS)

    def judge(self, others: Sequence[ParsedRoute]) -> Judgement:
        self._table.add([*others, *self.readings])
        return judge_tenant(replace(self.view, routes=self._table.routes_of(self.view.name)))

    def traffic_taken(self, before: "_SimulatedNamespace") -> Iterator[Finding]:
        """Findings for new or changed routes that would take requests from other tenants.

        Requests that a route takes already do not count. Otherwise another tenant could fail this tenant's CI
        just by creating a route that loses.
        """
        there = {each.trigger.name: each for each in before.readings if each.live}
        for reading in self.readings:
            old = there.get(reading.trigger.name)
            if old and old.trigger == reading.trigger:
                continue
            taken = {(row.title, row.partial) for row in before._table.losing_to(old)} if old else set()
            losers = [
                row
                for row in self._table.losing_to(reading)
                if row.namespace != self.view.name and taken.isdisjoint({(row.title, row.partial), (row.title, False)})
            ]
            if losers:
                gravest = min(losers, key=lambda row: row.partial)
                yield finding_of_winner(self._table.row(reading), gravest, self.view.install)


def _as_applied(spec: Spec, present: TenantView, *, is_refused: bool) -> KubeObject:
    """The projection of a spec. A refused object is included too, so that references to it are not also reported."""
    declared = _KINDS_IN_FILES[spec.kind]
    seen = project(declared, spec.manifest) or declared(namespace=present.name, name=spec.name)
    old = present.get(declared, seen.name)
    seen.uid, seen.created = old.uid if old else spec.title, int(present.now) + 1
    if isinstance(seen, HTTPTrigger):
        seen.created = old.created if old else seen.created  # An edit keeps its place in the order.
        seen.refusal = FissionCondition(False, "Refused", "") if is_refused else None
    if isinstance(seen, FunctionAlias):  # Only Fission resolves a digest.
        seen.versions = [each for each in seen.versions if each]
    return seen


def _identity(finding: Finding) -> tuple[str, str, str]:
    return finding.severity, finding.reason, finding.object


def _spec_to_blame(finding: Finding, view: TenantView, specs: dict[str, Spec], otherwise: Spec) -> Spec:
    """The spec whose file and line to show for a finding.

    That is the spec of the finding's object. If the files do not have that object, it is a spec that the message
    names, then a spec that the object refers to, and then a spec that refers to the object.
    """
    if finding.object in specs:
        return specs[finding.object]
    kind, _, name = finding.object.partition("/")
    stored = view.objects.stored(kind, view.name).get(name, "")
    words = {word.rstrip(".,").rpartition("/")[2] for word in finding.message.split()}
    clues: tuple[Callable[[Spec], bool], ...] = (
        lambda spec: spec.kind in finding.message and spec.name in words,
        lambda spec: f'"{spec.name}"' in stored,
        lambda spec: repr(name) in repr(spec.manifest.get("spec")),
    )
    for clue in clues if stored and kind != KubeNamespace.kind.name else ():
        if found := next(filter(clue, specs.values()), None):
            return found
    return next(iter(specs.values()), otherwise)


def _for_a_file(finding: Finding) -> Finding:
    """The object is not in the cluster yet, so it is mended in its file."""
    fix = Fix.of(finding.fix)
    if fix.command.startswith("kubectl edit "):
        fix = Fix(f"{fix.advice or f'Edit {finding.object} in its file'}.")
    return replace(finding, object=storable(finding.object, 400), message=storable(finding.message), fix=fix)


def _unchecked(present: TenantView, judgement: Judgement) -> Iterator[Unchecked]:
    yield from (each for each in judgement.unchecked if each.what not in ("Trigger", "Archive"))
    if present.served == Served.UNKNOWN:
        yield Unchecked("Fission", "Fission was not found, so neither its version nor whom it serves is known.")
    yield from (each for each in present.install.unchecked() if each.what == "Fission's version")
    if unreadable := present.unreadable(*(each for name, each in _KINDS_IN_FILES.items() if name in CLUSTER_KINDS)):
        yield Unchecked("Objects", f"nsdash may not read {', '.join(sorted(unreadable))} objects.", "nsdash doctor")
