"""What the judges would say once some specs were applied, apart from what they say already.

The namespaces are judged twice, as they are and with the specs laid over them. Only the problems that the files have
or cause are reported: a finding about one of the specs, or a finding that appears only the second time.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from controller.basics.text import short_list, storable
from controller.components import permits
from controller.components.judging import Judgement
from controller.findings import Finding, Fix, Reason, Unchecked
from controller.fission.install import Install, Served
from controller.fission.kinds import TENANT_KINDS
from controller.fission.objects import Function, Package
from controller.fission.routes.table import OverlapFilter, as_live
from controller.fission.versions import FunctionAlias
from controller.fission.view import TenantView
from controller.kube.kinds import KubeObject
from controller.kube.objects import KubeNamespace, Limits, QuotaUse
from controller.profiles.desired import desired_objects
from controller.specs import overlay, profile_changes, refusals, resources
from controller.specs.admission.faults import is_before, is_label
from controller.specs.cluster import KnownCluster, NoCluster
from controller.specs.namespacing import NamespacedSpecs, of_unknown_kinds, put_in_namespaces
from controller.specs.profile_changes import ProfileChange
from controller.specs.refusals import DryRuns
from controller.specs.simulation import Simulation, objects_of
from controller.specs.spec import (
    CLUSTER_KINDS,
    CLUSTER_SCOPED,
    GUARD_RAILS,
    NAMED_BY_FUNCTIONS,
    NAMESPACE,
    LocatedFinding,
    Spec,
)

_SHARED = ("Environment/", "Package/")
_NO_FILE = Spec({}, "", 1)


@dataclass(frozen=True)
class Change:
    """What would be applied."""

    specs: Sequence[Spec]
    namespace: str = ""  # With none, each object goes to the one that it names.
    prune: bool = False  # Fission's objects that the specs lack would be deleted.

    def placed(self, install: Install) -> list[NamespacedSpecs]:
        placed = put_in_namespaces(self.specs, self.namespace, install)
        if self.prune and not self.namespace:  # The files may have lost the last object of a namespace.
            emptied = self.created - {each.namespace for each in placed}
            placed += [NamespacedSpecs(name, is_a_spec_folder=False) for name in sorted(emptied)]
        return placed

    @property
    def names_no_namespace(self) -> bool:
        """It has objects of Fission, and nothing says where they go."""
        named = {spec.namespace for spec in self.specs if spec.kind in CLUSTER_KINDS}
        return named == {""} and not self.namespace

    @property
    def created(self) -> set[str]:
        return {spec.name for spec in self.specs if spec.kind == NAMESPACE}


@dataclass
class Prediction:
    namespaces: list[str] = field(default_factory=list)
    findings: list[LocatedFinding] = field(default_factory=list)  # In the order of the files.
    unchecked: list[Unchecked] = field(default_factory=list)
    ignored: list[LocatedFinding] = field(default_factory=list)
    pruned: list[tuple[str, str]] = field(default_factory=list)  # Each a namespace and a title.
    profile_changes: list[ProfileChange] = field(default_factory=list)


def offline(change: Change, version: str, now: float) -> Prediction:
    """The files are taken for all that their namespaces have."""
    install = Install(version=version)
    prediction = predict(change, NoCluster((each.namespace for each in change.placed(install)), install, now))
    message = (
        "Offline, nothing is known of other tenants' routes, of ConfigMaps, Secrets and versions, "
        "or of which namespaces Fission serves."
    )
    unchecked = [*_told_offline(prediction.unchecked), Unchecked("The cluster", message, Fix("Leave out --offline."))]
    if not version:
        message = "Fission's versions differ on path templates and on what they refuse, so that is not checked."
        unchecked.append(Unchecked("Fission's version", message, Fix("Give --fission-version, such as 1.27.")))
    return replace(prediction, unchecked=unchecked)


def predict(change: Change, cluster: KnownCluster, dry_runs: DryRuns | None = None) -> Prediction:
    """Raises TooMuchWork."""
    profiles = profile_changes.preview(change.specs, cluster)
    found = Prediction(findings=profiles.findings, profile_changes=profiles.changes)
    found.unchecked = [*of_unknown_kinds(change.specs), *profiles.unchecked]
    all_placed = change.placed(cluster.install)
    _judge_loose(found, change, all_placed, dry_runs or {})
    in_view, hidden, present = [], [], {}
    for placed in all_placed:
        name = placed.namespace
        view = cluster.view_of(name) if is_label(name) and cluster.sees(name) else None
        found.namespaces.append(storable(name, 100))
        if view and (name in change.created or view.get(KubeNamespace, name)):
            in_view.append(placed)
            present[name] = view
        elif name in change.created:
            hidden.append(placed)
        else:
            found.findings.append(_not_found(placed, change))
    _judge(found, _Comparison(change, cluster, in_view, present, dry_runs or {}))
    if hidden:  # Anything that the cluster decided would tell the caller whether somebody else has that namespace.
        alone = _judged_alone(change, cluster, hidden)
        found.findings += alone.findings
        found.ignored += alone.ignored
        found.unchecked += alone.unchecked
    found.findings.sort(key=lambda each: (each.spec.file, each.spec.line))
    return replace(found, unchecked=list(dict.fromkeys(found.unchecked)))


def _judge_loose(found: Prediction, change: Change, placed: list[NamespacedSpecs], dry_runs: DryRuns) -> None:
    """The objects that are in none of the judged namespaces."""
    places = {(spec.file, spec.line) for each in placed for spec in each.specs.values()}
    rails = [spec for spec in change.specs if spec.kind in GUARD_RAILS and (spec.file, spec.line) not in places]
    found.findings += refusals.of_loose(
        [*(each for each in change.specs if each.kind in CLUSTER_SCOPED), *rails], dry_runs
    )
    if rails:
        titles = short_list(f"{spec.title[:400]} at {spec.file}:{spec.line}" for spec in rails)
        message = storable(f"No pod was held against {titles}, since the files have no object of Fission there.")
        found.unchecked.append(Unchecked("Limits", message))


def _judged_alone(change: Change, cluster: KnownCluster, hidden: list[NamespacedSpecs]) -> Prediction:
    names, found = [each.namespace for each in hidden], Prediction()
    install = Install(version=cluster.install.version, cluster_domain=cluster.install.cluster_domain)
    nothing = NoCluster(names, install, cluster.now)
    _judge(found, _Comparison(change, nothing, hidden, {name: nothing.view_of(name) for name in names}, {}))
    message = f"The caller may not see {short_list(names)}, so only the files were judged there."
    return replace(found, unchecked=[*_told_offline(found.unchecked), Unchecked("The cluster", message)])


def _told_offline(unchecked: list[Unchecked]) -> list[Unchecked]:
    return [each for each in unchecked if each.what not in ("Fission", "Objects", *NAMED_BY_FUNCTIONS)]


def _not_found(placed: NamespacedSpecs, change: Change) -> LocatedFinding:
    name = storable(placed.namespace, 100)
    message = f"There is no namespace {name}, or the caller may not see it, so its objects were not checked."
    fix = Fix("Correct the namespace, or add a Namespace to the files.")
    finding = Finding("error", Reason.NAMESPACE_NOT_FOUND, f"Namespace/{name}", message, fix)
    return LocatedFinding(finding, next(iter([*placed.specs.values(), *change.specs]), _NO_FILE), name)


class _Comparison:
    """The namespaces before and after the change. They are judged together, since their routes meet in one table."""

    def __init__(
        self,
        change: Change,
        cluster: KnownCluster,
        placed: list[NamespacedSpecs],
        present: dict[str, TenantView],
        dry_runs: DryRuns,
    ) -> None:
        self.change, self.placed, self.present = change, placed, present
        self.refusals = {each.namespace: refusals.of(each, present[each.namespace], dry_runs) for each in placed}
        self.pruned = {
            each.namespace: overlay.pruned(each, present[each.namespace]) if change.prune else [] for each in placed
        }
        self.before = Simulation(cluster, present, [each for view in present.values() for each in objects_of(view)])
        self.after = Simulation(cluster, present, [seen for each in placed for seen in self._objects_after(each)])
        both = (self.before, self.after)
        paths = OverlapFilter(each.trigger.path for one in both for routes in one.routes.values() for each in routes)
        others = [as_live(row) for row in cluster.routes_near(paths) if row.namespace not in present]
        for simulation in both:
            simulation.add_routes(others)

    def _objects_after(self, placed: NamespacedSpecs) -> Iterator[KubeObject]:
        name, specs = placed.namespace, self.change.specs
        present, going = self.present[name], set(self.pruned[name])
        yield from (each for each in objects_of(present) if each.title not in going)
        if namespace := overlay.namespace_after(name, present.get(KubeNamespace, name), specs):
            yield namespace
            yield from overlay.new_tenant(present, namespace, specs)
        yield from overlay.applied(placed, present, self.refusals[name].errors)

    def guard_rails(self, placed: NamespacedSpecs) -> resources.GuardRails:
        """With those that the files have, and those that profiles would give."""
        present, namespace = self.present[placed.namespace], self.after.views[placed.namespace]
        manifests = [spec.as_stored for spec in placed.specs.values()]
        if (own := namespace.get(KubeNamespace, namespace.name)) and present.config.wanted_by(own.name, own.labels):
            desired = desired_objects(profile_changes.profiles_after(present, self.change.specs), own)
            whole = (each for each in permits.unless_reserved(desired) if not each.template.is_stub)
            manifests += [each.manifest for each in whole if each.manifest]
        return resources.GuardRails.after(present, manifests)


def _judge(found: Prediction, comparison: _Comparison) -> None:
    for placed in comparison.placed:
        name, judgement = placed.namespace, comparison.after.judge(placed.namespace)
        view, refused = comparison.after.views[name], comparison.refusals[name].errors
        otherwise = next(iter(comparison.change.specs), _NO_FILE)
        found.findings += placed.findings
        found.findings += [
            LocatedFinding(_for_a_file(each), _spec_to_blame(each, view, placed.specs, otherwise), name)
            for each in _findings(comparison, placed, judgement)
        ]
        found.ignored += [
            LocatedFinding(_for_a_file(each), placed.specs[each.object], name)
            for each in judgement.ignored
            if each.object in placed.specs and each.object not in refused
        ]
        found.pruned += [(name, title) for title in comparison.pruned[name]]
        found.unchecked += [*placed.unchecked, *comparison.after.assumed]
        if is_before(view.install, 24) and any(each.startswith(_SHARED) for each in comparison.pruned[name]):
            message = f"Before 1.24, a namespace that is not in the files may use what would be deleted in {name}."
            found.unchecked.append(Unchecked("Other namespaces", message))
        found.unchecked += _unchecked(comparison.present[name], view, judgement)


def _findings(comparison: _Comparison, placed: NamespacedSpecs, judgement: Judgement) -> Iterator[Finding]:
    name, before, after = placed.namespace, comparison.before, comparison.after
    refused, view = comparison.refusals[name], after.views[name]
    yield from (*refused.errors.values(), *refused.warnings)
    said_before = {_identity(finding) for _, finding in before.judge(name).findings}
    for component, finding in judgement.findings:
        if component == "tenancy":
            yield from [finding] if finding.reason == Reason.NOT_SERVED and placed.specs else []
        elif finding.object not in refused.errors and (
            finding.object in placed.specs or _identity(finding) not in said_before
        ):
            yield finding
    yield from after.requests_taken(name, before)
    yield from after.requests_handed_over(name, before)
    users: list[Function | Package] = [*view.all(Function), *view.all(Package)]
    further = [
        *(
            each
            for user in users
            if user.title in placed.specs
            for each in refusals.left_behind(view, user, after.known)
        ),
        *resources.findings(placed, comparison.present[name], view, comparison.guard_rails(placed)),
    ]
    yield from (each for each in further if each.object not in refused.errors)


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


def _unchecked(present: TenantView, after: TenantView, judgement: Judgement) -> Iterator[Unchecked]:
    yield from (each for each in judgement.unchecked if each.what not in ("Trigger", "Archive"))
    if present.served == Served.UNKNOWN:
        yield Unchecked("Fission", "Fission was not found, so neither its version nor whom it serves is known.")
    yield from (each for each in present.install.unchecked() if each.what == "Fission's version")
    if unreadable := present.unreadable(*TENANT_KINDS, Limits, QuotaUse):
        yield Unchecked("Objects", f"nsdash may not read {', '.join(sorted(unreadable))} objects.", "nsdash doctor")
    if any(not each.versions for each in after.all(FunctionAlias)):
        yield Unchecked("FunctionAlias", "nsdash cannot tell which version has an alias's packageDigest.")
