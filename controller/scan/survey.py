"""Lists what the judges read, as far as the caller's rights go."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from controller.basics.errors import StartupError
from controller.components.judging import JUDGES
from controller.config import Config, TrafficSource
from controller.contract.workspace import gather_all
from controller.fission.archives import archive_id
from controller.fission.kinds import TENANT_KINDS, UnknownDefinition
from controller.fission.objects import FissionTenant, Function, Package
from controller.fission.related_objects import RouterPolicy, SecretName
from controller.fission.traffic.fleet import TRAFFIC_IS_OFF
from controller.fission.view import Objects
from controller.fission.workloads import FissionPod, FissionService
from controller.kube.errors import ApiError
from controller.kube.kinds import Availability, KubeObject, project
from controller.kube.objects import KubeNamespace, ServiceAccount
from controller.kube.paths import guess_plural, object_path, resource_path
from controller.leader import storagesvc
from controller.leader.fork_hint import executor_watches_namespaces
from controller.profiles.kinds import TenantProfile
from controller.scan import traffic
from controller.scan.traffic import Totals
from controller.specs.simulation import DECIDED_BY_FILES
from controller.specs.spec import Spec, strip_manifest

if TYPE_CHECKING:
    from controller.kube.client import KubeClient

KINDS: tuple[type[KubeObject], ...] = (
    KubeNamespace,
    ServiceAccount,
    FissionService,
    FissionPod,
    RouterPolicy,
    UnknownDefinition,
    FissionTenant,
    *dict.fromkeys(kind for judge in JUDGES for kind in judge.reads),
)
# What Fission is and whom it serves, and what files decide. No workload is among these.
KINDS_WITHOUT_WORKLOADS: tuple[type[KubeObject], ...] = (
    KubeNamespace,
    ServiceAccount,
    FissionService,
    FissionTenant,
    *DECIDED_BY_FILES,
)
Progress = Callable[[str], None]


@dataclass
class Survey:
    own: str  # The one namespace to try for a kind that may not be listed in all.
    objects: Objects = field(default_factory=Objects)
    kinds: dict[str, Availability] = field(default_factory=dict)
    only_own: set[str] = field(default_factory=set)  # The kinds that were listed only there.
    is_fork: bool = False
    missing_archives: frozenset[str] = frozenset()
    archives_problem: str = ""
    traffic: Totals = field(default_factory=Totals)
    specs: list[Spec] | None = None  # If this is a list, each of Fission's objects is also added to it.

    def may_read(self, declared: type[KubeObject]) -> bool:
        return self.kinds.get(declared.kind.name) != Availability.UNREADABLE

    def sees_all(self, declared: type[KubeObject]) -> bool:
        return self.may_read(declared) and declared.kind.name not in self.only_own


async def of_kinds(
    client: "KubeClient",
    config: Config,
    survey: Survey,
    kinds: Iterable[type[KubeObject]],
    progress: Progress,
) -> Survey:
    """Fills the survey with these kinds, and with nothing else."""
    lister = _Lister(client, config, survey, progress)
    wanted = [each for each in kinds if each is not SecretName or config.check_secrets]
    await gather_all([lister.ask_if_fork(), *map(lister.list, wanted)])
    if not survey.may_read(Function):
        where = f"cluster-wide or in {survey.own}" if survey.own else "cluster-wide"
        raise StartupError(f"This kubeconfig may not list Functions {where}. Name a namespace that it may, with -n.")
    return survey


async def take(client: "KubeClient", config: Config, own: str, progress: Progress) -> Survey:
    survey = await of_kinds(client, config, Survey(own), KINDS, progress)
    if config.storagesvc_url:
        await _ask_storagesvc(survey, config)
    if config.traffic == TrafficSource.OFF:
        survey.traffic = Totals(TRAFFIC_IS_OFF)
    elif not survey.may_read(FissionPod):
        survey.traffic = Totals(f"This kubeconfig may not list the pods in {config.fission_namespace}.")
    else:
        progress("Reading Fission's metrics")
        fission_pods = survey.objects.typed(FissionPod, config.fission_namespace).values()
        survey.traffic = await traffic.read(client, config, fission_pods)
    return survey


class _Lister:
    def __init__(self, client: "KubeClient", config: Config, survey: Survey, progress: Progress) -> None:
        self.survey, self._client, self._config, self._progress = survey, client, config, progress
        self._count = 0

    async def ask_if_fork(self) -> None:
        self.survey.is_fork = await executor_watches_namespaces(self._client, self._config)

    async def list(self, declared: type[KubeObject]) -> None:
        self.survey.kinds[declared.kind.name] = await self._list_widest(declared)

    async def _list_widest(self, declared: type[KubeObject]) -> Availability:
        kind, own = declared.kind, self.survey.own
        # The server checks rights first, so to most callers a kind that is not installed is forbidden.
        if kind.crd and not await self._client.discovery.resource(kind.api_version, kind.api_kind):
            return Availability.ABSENT
        if await self._try_list(declared, self._config.fission_namespace if kind.in_fission_namespace else ""):
            return Availability.WATCHED
        if not own or kind.in_fission_namespace or declared in (FissionTenant, UnknownDefinition, TenantProfile):
            return Availability.UNREADABLE
        if not await (self._try_own_namespace() if declared is KubeNamespace else self._try_list(declared, own)):
            return Availability.UNREADABLE
        self.survey.only_own.add(kind.name)
        return Availability.WATCHED

    async def _try_list(self, declared: type[KubeObject], namespace: str) -> bool:
        kind = declared.kind
        path = resource_path(kind.api_version, kind.plural or guess_plural(kind.api_kind), namespace)
        query = kind.query
        try:
            async for page in self._client.pages(path, query, names_only=kind.names_only):
                for raw in page["items"] or ():
                    if seen := project(declared, raw):
                        self.survey.objects.put(seen)
                    if self.survey.specs is not None and declared in TENANT_KINDS:
                        self.survey.specs.append(Spec(strip_manifest(raw | {"kind": kind.api_kind}), "", 1))
                self._count += len(page["items"] or ())
                self._progress(f"Read {self._count:,} objects")
        except ApiError as error:
            if error.status not in (403, 404):
                raise
            return False
        return True

    async def _try_own_namespace(self) -> bool:
        try:
            raw = await self._client.find(object_path("/api/v1/namespaces", self.survey.own))
        except ApiError as error:
            if error.status != 403:
                raise
            return False
        if raw and (seen := project(KubeNamespace, raw)):
            self.survey.objects.put(seen)
        return True


async def _ask_storagesvc(survey: Survey, config: Config) -> None:
    """After the Packages are in: only a reference from before a listing can be missing from it."""
    try:
        stored = await storagesvc.stored_ids(config.storagesvc_url, config.storagesvc_key)
    except storagesvc.StorageError as error:
        survey.archives_problem = str(error)
        return
    objects = survey.objects
    packages = (each for name in objects.namespaces(Package) for each in objects.typed(Package, name).values())
    survey.missing_archives = frozenset({archive_id(url) for each in packages for url in each.urls} - stored - {""})
