"""The checks of the cluster: that it answers and is the right one, nsdash's rights, and Fission."""

from collections.abc import AsyncIterator

from controller.basics.errors import StartupError
from controller.basics.text import some
from controller.components import Component, catalog, roles
from controller.config import Config, Mode
from controller.contract.failures import ROLES_COMMAND
from controller.findings import Fix
from controller.fission.install import Install, detect
from controller.fission.judges.archives import STOP_PRUNING
from controller.fission.objects import FISSION, FissionTenant
from controller.fission.workloads import FissionService
from controller.kube.client import KubeClient
from controller.kube.errors import ApiError
from controller.kube.kinds import project
from controller.kube.paths import path_of, resource_path
from controller.kube.reviews import may_i
from controller.leader.fork_hint import executor_watches_namespaces
from controller.models import Cluster
from nsdash.doctor import rights
from nsdash.doctor.check import APPLY, Check


async def examine(config: Config, components: list[Component], stored: Cluster | None) -> AsyncIterator[Check]:
    try:
        async with KubeClient(config.kubeconfig, config.context) as client:
            version = (await client.request("GET", "/version"))["gitVersion"]
            yield Check("cluster", "ok", f"Kubernetes {version} at {client.server}.")
            yield await rights.of_nsdash(client, config, components)
            system = await client.request("GET", "/api/v1/namespaces/kube-system")
            if stored:
                stored.check_identity(system["metadata"]["uid"])
            yield await _roles(client, config)
            install = await _detect(client, config)
            yield _fission(config, install)
            if install.prunes_tenants:
                message = "Fission's pruner deletes the archives of every tenant that its Helm values do not list."
                yield Check("pruner", "warning", message, Fix(STOP_PRUNING))
            yield await _crds(client, install)
            for check in await rights.of_components(client, config, install, components):
                yield check
    except (StartupError, ApiError) as error:
        fix = Fix("Check --kubeconfig and --context, and that `kubectl version` works.")
        if isinstance(error, ApiError) and error.status == 403:
            fix = Fix(command=APPLY)
        yield Check("cluster", "error", str(error), fix)


async def _roles(client: KubeClient, config: Config) -> Check:
    accounts = roles.RULES if config.fission_mode == Mode.LABEL else roles.POD_ACCOUNTS
    needed = [roles.cluster_role(account) for account in accounts]
    missing = [role["metadata"]["name"] for role in needed if not await client.find(path_of(role))]
    if not missing:
        return Check("roles", "ok", "The tenants' ClusterRoles exist.")
    if await may_i(client, "create", "clusterroles.rbac.authorization.k8s.io"):
        return Check("roles", "ok", f"nsdash will create {some(missing)}.")
    message, fix = f"ClusterRole missing: {some(missing)}.", Fix(command=ROLES_COMMAND)
    return Check("roles", "warning" if config.observe else "error", message, fix)


async def _detect(client: KubeClient, config: Config) -> Install:
    kind = FissionService.kind
    listed = await client.request("GET", resource_path(kind.api_version, kind.plural, config.fission_namespace))
    services = [seen for raw in listed["items"] if (seen := project(FissionService, raw))]
    fork = bool(services) and await executor_watches_namespaces(client, config)
    return detect(config, services, (), lambda: fork)


def _fission(config: Config, install: Install) -> Check:
    if not install.found:
        fix = Fix("Install Fission, or set NSDASH_FISSION_NAMESPACE.")
        return Check("fission", "warning", f"Fission was not found in {config.fission_namespace}.", fix)
    functions, builders = install.function_namespace, install.builder_namespace
    if (functions, builders) != (config.function_namespace, config.builder_namespace):
        fix = Fix(f"Set FISSION_FUNCTION_NAMESPACE={functions} and FISSION_BUILDER_NAMESPACE={builders}")
        return Check("fission", "warning", "Fission and nsdash remap the namespace `default` differently.", fix)
    return Check("fission", "ok", f"Fission {install.version}, in {install.mode} mode.")


async def _crds(client: KubeClient, install: Install) -> Check:
    kinds = [each.kind for each in catalog.kinds_read(catalog.load(()).values()) if each.kind.api_version == FISSION]
    if not install.has_tenants:
        kinds.remove(FissionTenant.kind)
    absent = [kind.api_kind for kind in kinds if not await client.discovery.resource(FISSION, kind.api_kind)]
    if not absent:
        return Check("crds", "ok", "Fission's CRDs are installed.")
    fix = Fix("Install the CRDs of your Fission release.")
    return Check("crds", "error" if install.found else "warning", f"No CRD for {some(absent)}.", fix)
