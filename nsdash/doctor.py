"""Checks everything that nsdash depends on, and gives a fix for each failure. It changes nothing."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

from django.conf import settings
from django.db import Error
from redis import Redis, RedisError

from controller import db_faults, manifests
from controller.components import catalog
from controller.components.storagesvc import STOP_PRUNING
from controller.components.workspace import ROLES_COMMAND
from controller.config import Config
from controller.errors import StartupError
from controller.fission.install import detect, executor_watches_namespaces
from controller.kube.client import KubeClient
from controller.kube.errors import ApiError
from controller.kube.paths import collection_path, path_of
from controller.kube.projection import project
from controller.kube.reviews import may_i
from controller.lifecycle.tracker import check_identity
from controller.models import Cluster
from controller.streams import FISSION, streams
from controller.text import counted, one_line, some
from nsdash import datadir
from nsdash.serve import boot

APPLY = "nsdash manifests | kubectl apply -f -"


@dataclass(frozen=True)
class Check:
    name: str
    status: str  # ok, warning or error
    message: str
    fix: str = ""


def examine() -> list[Check]:
    database, cluster = _database()

    async def collect() -> list[Check]:
        return [check async for check in _cluster(settings.CONTROLLER, cluster)]

    return [*asyncio.run(collect()), database, _broker(), *_components()]


def _database() -> tuple[Check, Cluster | None]:
    if fault := db_faults.examine(thorough=boot.has_database()):
        return Check("database", "error", fault.cause, fault.fix), None
    if not boot.has_database():
        return Check("database", "ok", f"None in {datadir.locate()} yet. `nsdash up` will make one."), None
    try:
        missing = boot.unapplied_migrations()
        stored = None if missing else Cluster.objects.first()
    except (StartupError, Error) as error:
        return Check(
            "database", "error", one_line(error), "Check that the server runs, and DATABASE_URL or NSDASH_DATA_DIR."
        ), None
    if not missing:
        return Check("database", "ok", f"{'PostgreSQL' if settings.PRODUCTION else 'SQLite'}, migrated."), stored
    if settings.PRODUCTION:
        return Check("database", "error", f"It lacks {counted(missing, 'migration')}.", "nsdash migrate"), None
    return Check("database", "ok", "SQLite. `nsdash up` will migrate it."), None


def _broker() -> Check:
    if not settings.PRODUCTION:
        return Check("broker", "ok", "In the process.")
    address = settings.CHANNEL_LAYERS["default"]["CONFIG"]["hosts"][0]["address"]
    try:
        Redis.from_url(address, socket_connect_timeout=3, socket_timeout=3).ping()
    except RedisError as error:
        return Check("broker", "error", one_line(error), "Check that Redis or Valkey runs, and REDIS_URL.")
    return Check("broker", "ok", "It answers.")


def _components() -> Iterator[Check]:
    try:
        yield Check("components", "ok", f"{len(catalog.load(settings.CONTROLLER.components))} registered.")
    except StartupError as error:
        yield Check("components", "error", str(error), "Correct NSDASH_COMPONENTS, or put its module on PYTHONPATH.")


async def _cluster(config: Config, stored: Cluster | None) -> AsyncIterator[Check]:
    try:
        async with KubeClient(config.kubeconfig, config.context) as client:
            version = (await client.request("GET", "/version"))["gitVersion"]
            yield Check("cluster", "ok", f"Kubernetes {version} at {client.server}.")
            yield await _rights(client, config)
            system = await client.request("GET", "/api/v1/namespaces/kube-system")
            check_identity(stored or Cluster(), system["metadata"]["uid"])
            yield await _roles(client, config)
            async for check in _fission(client, config):
                yield check
    except (StartupError, ApiError) as error:
        forbidden = isinstance(error, ApiError) and error.status == 403
        yield Check(
            "cluster",
            "error",
            str(error),
            APPLY if forbidden else "Check --kubeconfig and --context, and that `kubectl version` works.",
        )


async def _rights(client: KubeClient, config: Config) -> Check:
    rights = [
        right for right in manifests.controller_rights() if not config.observe or right[0] in ("get", "list", "watch")
    ]
    allowed = await asyncio.gather(*(may_i(client, *right) for right in rights))
    denied = dict.fromkeys(
        f"{verb} {resource}" for (verb, resource, _), ok in zip(rights, allowed, strict=True) if not ok
    )
    if denied:
        return Check(
            "rights",
            "error",
            f"nsdash may not {some(denied)}.",
            f"Run nsdash as the account that this creates: {APPLY}",
        )
    return Check("rights", "ok", f"nsdash has the {len(rights)} rights that it needs.")


async def _roles(client: KubeClient, config: Config) -> Check:
    needed = manifests.tenant_roles()[: None if config.fission_mode == "label" else 2]
    missing = [role["metadata"]["name"] for role in needed if not await client.find(path_of(role))]
    if not missing:
        return Check("roles", "ok", "The tenants' ClusterRoles exist.")
    if await may_i(client, "create", "clusterroles.rbac.authorization.k8s.io"):
        return Check("roles", "ok", f"nsdash will create {some(missing)}.")
    return Check(
        "roles", "warning" if config.observe else "error", f"ClusterRole missing: {some(missing)}.", ROLES_COMMAND
    )


async def _fission(client: KubeClient, config: Config) -> AsyncIterator[Check]:
    home = config.fission_namespace
    stream = next(each for each in streams(home) if each.kind == "FissionService")
    listed = (await client.request("GET", stream.path))["items"]
    deployments = [seen for raw in listed if (seen := project(stream.kind, stream.projector, raw))]
    fork = bool(deployments) and await executor_watches_namespaces(client, config)
    install = detect(config, deployments, (), lambda: fork)
    remapped = (install.function_namespace, install.builder_namespace)
    if not install.found:
        yield Check(
            "fission",
            "warning",
            f"Fission was not found in {home}.",
            "Install Fission, or set NSDASH_FISSION_NAMESPACE.",
        )
    elif remapped != (config.function_namespace, config.builder_namespace):
        fix = f"Set FISSION_FUNCTION_NAMESPACE={remapped[0]} and FISSION_BUILDER_NAMESPACE={remapped[1]}"
        yield Check("fission", "warning", "Fission and nsdash remap the namespace `default` differently.", fix)
    else:
        yield Check("fission", "ok", f"Fission {install.version}, in {install.mode} mode.")
    if install.prunes_tenants:
        message = "Fission's pruner deletes the archives of every tenant that its Helm values do not list."
        yield Check("pruner", "warning", message, STOP_PRUNING)
    kinds = [
        "Environment",
        "Function",
        "Package",
        "HTTPTrigger",
        *(["FissionTenant"] if install.has_tenants else []),
    ]
    absent = [kind for kind in kinds if not await client.find(f"{collection_path(FISSION, kind)}?limit=1")]
    if absent:
        yield Check(
            "crds",
            "error" if install.found else "warning",
            f"No CRD for {some(absent)}.",
            "Install the CRDs of your Fission release.",
        )
    else:
        yield Check("crds", "ok", "Fission's CRDs are installed.")
