"""The checks of the cluster: that it answers and is the right one, nsdash's rights, and Fission."""

import time
from collections.abc import AsyncIterator
from typing import TypeVar

from controller.basics.errors import StartupError
from controller.basics.text import short_list
from controller.components import Component, roles
from controller.config import Config, Mode
from controller.contract.failures import ROLES_COMMAND
from controller.findings import Fix
from controller.fission.control_plane import ServiceState
from controller.fission.install import Install, detect
from controller.fission.judges.archives import STOP_PRUNING
from controller.fission.judges.services import judge_services_once
from controller.fission.objects import FISSION, Environment, FissionTenant, Function, HTTPTrigger, Package
from controller.fission.workloads import FissionPod, FissionService
from controller.kube.client import KubeClient
from controller.kube.errors import ApiError
from controller.kube.kinds import KubeObject, project
from controller.kube.paths import path_of, resource_path
from controller.kube.reviews import can_i
from controller.leader.fork_hint import executor_watches_namespaces
from controller.models import Cluster
from nsdash.doctor import dns, lease, profiles, rights, tenant_status, traffic
from nsdash.doctor.check import APPLY, Check

K = TypeVar("K", bound=KubeObject)


async def examine(config: Config, components: list[Component], stored: Cluster | None) -> AsyncIterator[Check]:
    try:
        async with KubeClient(config.kubeconfig, config.context) as client:
            version = (await client.request("GET", "/version"))["gitVersion"]
            yield Check("cluster", "ok", f"Kubernetes {version} at {client.server}.")
            yield await rights.of_nsdash(client, config, components)
            system = await client.request("GET", "/api/v1/namespaces/kube-system")
            if stored:
                stored.check_identity(system["metadata"]["uid"])
            yield await lease.examine(client, config, stored)
            yield await _roles(client, config)
            services = await _in_fission(client, config, FissionService)
            install = await _detect(client, config, services)
            yield _fission(config, install)
            for check in await _services(client, config, services):
                yield check
            for check in await dns.examine(config, install):
                yield check
            if install.prunes_tenants:
                message = "Fission's pruner deletes the archives of every tenant that its Helm values do not list."
                yield Check("pruner", "warning", message, Fix(STOP_PRUNING))
            for check in await traffic.examine(client, config, install, stored):
                yield check
            yield await _crds(client, install)
            yield await tenant_status.examine(client, config)
            tenants = await rights.tenants(client, config)
            for check in await profiles.examine(client, config, tenants):
                yield check
            for check in await rights.of_components(client, config, install, components, tenants):
                yield check
    except (StartupError, ApiError) as error:
        fix = Fix("Check --kubeconfig and --context, and that `kubectl version` works.")
        if isinstance(error, ApiError) and error.status == 403:
            fix = Fix(command=APPLY)
        yield Check("cluster", "error", str(error), fix)


async def _roles(client: KubeClient, config: Config) -> Check:
    if config.observe:
        return Check("roles", "ok", "nsdash only observes, so it needs no ClusterRoles for tenants.")
    accounts = roles.RULES if config.fission_mode == Mode.LABEL else roles.POD_ACCOUNTS
    needed = [roles.cluster_role(account) for account in accounts if account not in roles.TRIGGER_ACCOUNTS]
    missing = [role["metadata"]["name"] for role in needed if not await client.find(path_of(role))]
    if not missing:
        return Check("roles", "ok", "The tenants' ClusterRoles exist.")
    if await can_i(client, "create", "clusterroles.rbac.authorization.k8s.io"):
        return Check("roles", "ok", f"nsdash will create {short_list(missing)}.")
    message, fix = f"ClusterRole missing: {short_list(missing)}.", Fix(command=ROLES_COMMAND)
    return Check("roles", "error", message, fix)


async def _in_fission(client: KubeClient, config: Config, declared: type[K]) -> list[K]:
    kind = declared.kind
    listed = await client.request("GET", resource_path(kind.api_version, kind.plural, config.fission_namespace))
    return [seen for raw in listed["items"] if (seen := project(declared, raw))]


async def _detect(client: KubeClient, config: Config, services: list[FissionService]) -> Install:
    fork = bool(services) and await executor_watches_namespaces(client, config)
    return detect(config, services, (), lambda: fork)


def _fission(config: Config, install: Install) -> Check:
    if not install.found:
        fix = Fix("Install Fission, or set NSDASH_FISSION_NAMESPACE.")
        return Check("fission", "warning", f"Fission was not found in {config.fission_namespace}.", fix)
    functions, builders = install.function_namespace, install.builder_namespace
    if not config.observe and (functions, builders) != (config.function_namespace, config.builder_namespace):
        fix = Fix(f"Set FISSION_FUNCTION_NAMESPACE={functions} and FISSION_BUILDER_NAMESPACE={builders}")
        return Check("fission", "warning", "Fission and nsdash remap the namespace `default` differently.", fix)
    if unchecked := install.unchecked():
        return Check("fission", "warning", unchecked[0].message, Fix.of(unchecked[0].fix))
    return Check("fission", "ok", f"Fission {install.version}, in {install.mode} mode.")


async def _services(client: KubeClient, config: Config, services: list[FissionService]) -> list[Check]:
    try:
        pods = await _in_fission(client, config, FissionPod)
    except ApiError as error:
        if error.status != 403:
            raise
        pods = None
    plane = judge_services_once(services, pods, time.time())
    if outages := plane.outages():
        return [Check("services", "error", each.message, Fix.of(each.fix)) for each in outages]
    if not plane.services:
        return []
    if unsure := [f"{name} is {each.state}" for name, each in plane.services.items() if each.state != ServiceState.UP]:
        fix = Fix(command=f"kubectl get deployments -n {plane.namespace}")
        return [Check("services", "warning", f"The state of Fission's services: {short_list(unsure)}.", fix)]
    return [Check("services", "ok", f"Fission's {len(plane.services)} services are up.")]


async def _crds(client: KubeClient, install: Install) -> Check:
    kinds = [Function.kind, Environment.kind, Package.kind, HTTPTrigger.kind]
    if install.has_tenants:
        kinds.append(FissionTenant.kind)
    absent = [kind.api_kind for kind in kinds if not await client.discovery.resource(FISSION, kind.api_kind)]
    if not absent:
        return Check("crds", "ok", "Fission's CRDs are installed.")
    fix = Fix("Install the CRDs of your version of Fission.")
    return Check("crds", "error" if install.found else "warning", f"No CRD for {short_list(absent)}.", fix)
