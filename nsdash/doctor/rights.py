"""Whether nsdash's account may do what nsdash, and each component of the user's own, needs.

A component need not say what it writes, and what it wants may depend on a namespace's labels. So its
`objects` is tried on the cluster's own tenants, and the server is asked about each object that it lists.
"""

import asyncio
import json
import time
from collections.abc import Iterable

from controller.basics.text import one_line, short_list
from controller.components import Component, Snapshot, catalog, rights
from controller.components.rights import Right
from controller.config import Config
from controller.contract.workspace import labelled
from controller.contract.writes import Address
from controller.findings import Fix
from controller.fission.install import Install
from controller.fission.view import Objects
from controller.kube.client import KubeClient
from controller.kube.errors import ApiError
from controller.kube.kinds import project
from controller.kube.objects import KubeNamespace
from controller.kube.paths import Manifest, collection_of
from controller.kube.reviews import can_i
from nsdash.doctor.check import APPLY, Check


async def of_nsdash(client: KubeClient, config: Config, components: list[Component]) -> Check:
    needed = list(dict.fromkeys(rights.needed(components, config)))
    denied = await _denied(client, needed)
    if not denied:
        return Check("rights", "ok", f"nsdash has the {len(needed)} rights that it needs.")
    fix = Fix("Run nsdash as the account that this creates", APPLY)
    if all(right.optional for right in denied):
        return Check("rights", "warning", f"nsdash may not {_listed(denied)}, so it leaves some checks undone.", fix)
    return Check("rights", "error", f"nsdash may not {_listed(denied)}.", fix)


async def of_components(
    client: KubeClient, config: Config, install: Install, components: list[Component], tenants: list[KubeNamespace]
) -> list[Check]:
    """Check the user's own components. Each gets snapshots that hold a tenant's Namespace and no other object."""
    own = [component for component in components if type(component) not in catalog.BUILT_IN]
    if not own:
        return []
    snapshots = [Snapshot(each.name, each.uid, config, time.time(), Objects([each]), install) for each in tenants]
    return [await _of_component(client, config, component, snapshots) for component in own]


async def tenants(client: KubeClient, config: Config) -> list[KubeNamespace]:
    """The managed namespaces. If there is none yet, `default` is used as an example."""
    namespaces = [
        seen
        async for page in client.pages("/api/v1/namespaces", {})
        for raw in page["items"]
        if (seen := project(KubeNamespace, raw)) and not seen.deleting
    ]
    managed = [each for each in namespaces if config.wanted_by(each.name, each.labels)]
    return managed or [each for each in namespaces if each.name == "default"]


async def _of_component(client: KubeClient, config: Config, component: Component, snapshots: list[Snapshot]) -> Check:
    name = f"component {component.name}"
    samples, error = _samples(component, snapshots)
    needed = [Right(verb, kind.resource) for kind in component.writes for verb in rights.TO_WRITE]
    for address, manifest in samples.items():
        resource = await client.discovery.resource(address.api_version, address.kind)
        if resource is None:
            message = (
                f"The component writes {address.kind}, which the API server does not have in {address.api_version}."
            )
            return Check(name, "error", message, Fix("Install its CRD, or correct the apiVersion and kind."))
        needed += _to_keep(address, f"{resource.plural}.{address.group}".rstrip("."))
        if not config.observe:
            needed += await _to_bind(client, manifest)

    denied = await _denied(client, _for_this_run(needed, config))
    fix = Fix(f"Add these rules to a ClusterRole of nsdash's account: {json.dumps(rights.as_rules(denied))}")
    if required := [right for right in denied if not right.optional]:
        return Check(name, "error", f"nsdash may not {_listed(required)}.", fix)
    if denied:
        message = f"nsdash may not {_listed(denied)}, so those objects are repaired only when the component next runs."
        return Check(name, "warning", message, fix)
    if error:
        return Check(
            name,
            "warning",
            f"The component's rights are not all checked: {error}",
            Fix("Make the component's method `objects` return without an error."),
        )
    if not needed and type(component).objects is not Component.objects:
        message = "The component's rights are not checked: it lists no object for a namespace that is otherwise empty."
        return Check(
            name, "warning", message, Fix("Name the kinds that the component writes in its attribute `writes`.")
        )
    return Check(name, "ok", "nsdash may write and watch its objects." if needed else "The component lists no objects.")


def _samples(component: Component, snapshots: list[Snapshot]) -> tuple[dict[Address, Manifest], str]:
    """Up to 20 of the component's objects of each kind, since a right may be limited by name.

    Also returns the first error that the component raised, or an empty string.
    """
    by_kind: dict[tuple[str, str], dict[str, Manifest]] = {}
    first_error = ""
    for snapshot in snapshots:
        try:
            for manifest in component.objects(snapshot):
                address = Address.of(manifest)
                named = by_kind.setdefault((address.group, address.kind), {})
                if len(named) < 20:
                    named.setdefault(address.name, manifest)
        except Exception as error:
            first_error = first_error or f"for {snapshot.name} it raised {type(error).__name__}: {one_line(error)}"
    return {Address.of(manifest): manifest for named in by_kind.values() for manifest in named.values()}, first_error


def _to_keep(address: Address, resource: str) -> list[Right]:
    writing = [
        Right(verb, resource, "" if verb == "create" else address.name, address.namespace) for verb in rights.TO_WRITE
    ]
    return [*writing, *(Right(verb, resource, optional=True) for verb in rights.TO_WATCH)]


async def _to_bind(client: KubeClient, manifest: Manifest) -> list[Right]:
    """The right `bind`, if creating this binding needs it.

    An account that holds all of a role's rights may bind the role without `bind`. Only a dry run can tell.
    """
    role = manifest.get("roleRef")
    if not (manifest["kind"].endswith("RoleBinding") and isinstance(role, dict)):
        return []
    try:
        await client.request("POST", f"{collection_of(manifest)}?dryRun=All", labelled(manifest))
    except ApiError as error:
        if error.status in (403, 404):  # 404: the role does not exist, so nobody holds its rights.
            resource = f"{str(role.get('kind')).lower()}s.{rights.RBAC_GROUP}"
            return [Right("bind", resource, str(role.get("name")), manifest["metadata"].get("namespace", ""))]
    return []


def _for_this_run(needed: Iterable[Right], config: Config) -> list[Right]:
    return [right for right in dict.fromkeys(needed) if not config.observe or right.verb in rights.READING]


async def _denied(client: KubeClient, needed: list[Right]) -> list[Right]:
    allowed = await asyncio.gather(
        *(can_i(client, each.verb, each.resource, each.name, each.namespace) for each in needed)
    )
    return [right for right, ok in zip(needed, allowed, strict=True) if not ok]


def _listed(denied: list[Right]) -> str:
    return short_list(dict.fromkeys(map(str, denied)))
