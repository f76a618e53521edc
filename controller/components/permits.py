"""Whether the installer has allowed nsdash to keep one of a profile's objects.

The API server's own check is not enough. It lets an account bind any role whose rights it holds, such as
nsdash's own, and create what it could never delete. So before a write, nsdash asks for every right that the
object's whole life needs, and for `bind` by name.
"""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING

from controller.basics.text import short_list
from controller.components import roles
from controller.contract.failures import Failure
from controller.contract.proof import role_name
from controller.contract.writes import Address
from controller.findings import FailureReason, Fix
from controller.kube.objects import RoleBinding, ServiceAccount
from controller.kube.paths import Manifest
from controller.profiles.desired import DesiredObject
from controller.profiles.kinds import IS_CLUSTER_SCOPED

if TYPE_CHECKING:
    from controller.kube.client import KubeClient

READING, WRITING = ("get", "list", "watch"), ("create", "patch", "delete")
_OWN_ROLES = {role_name(account) for account in roles.RULES}
_BY_NAME = ("get", "patch", "delete")


class NotAllowed(Exception):
    """No right would help. It says why."""


def check_unreserved(manifest: Manifest) -> None:
    """nsdash's rights over these are for provisioning, and a profile may not borrow them."""
    kind, name = manifest["kind"], manifest["metadata"]["name"]
    if kind == ServiceAccount.kind.api_kind and name in roles.POD_ACCOUNTS:
        raise NotAllowed("nsdash provides that account itself")
    if kind == RoleBinding.kind.api_kind and name in _OWN_ROLES:
        raise NotAllowed("nsdash provides that binding itself")
    if kind == RoleBinding.kind.api_kind and (role := _role_of(manifest)[1]) in _OWN_ROLES:
        raise NotAllowed(f"the role {role} is only for Fission's own accounts")


def unless_reserved(desired: Iterable[DesiredObject]) -> list[DesiredObject]:
    """The same objects, each with a problem if it is reserved."""
    checked = []
    for each in desired:
        try:
            if each.manifest:
                check_unreserved(each.manifest)
            checked.append(each)
        except NotAllowed as why:
            checked.append(each.invalid(str(why)))
    return checked


async def missing_rules(client: "KubeClient", manifest: Manifest, *, writing: bool) -> list[Manifest]:
    """The RBAC rules that nsdash lacks for it."""
    address = Address.of(manifest)
    found = await client.discovery.resource(address.api_version, address.kind)
    if found is None:
        message = f"The API server has no kind {address.kind} in {address.api_version}."
        fix = Fix("Install its CRD, or correct the apiVersion and kind.")
        raise Failure(FailureReason.KIND_NOT_FOUND, message, fix=fix, object=address.title)
    if found.namespaced is False:
        raise NotAllowed(IS_CLUSTER_SCOPED)

    resource, rules, denied = f"{found.plural}.{address.group}".rstrip("."), [], []
    for verb in (*READING, *WRITING) if writing else READING:
        name = address.name if verb in _BY_NAME else ""
        namespace = "" if verb in ("list", "watch") else address.namespace  # One watch covers every tenant.
        if not await client.rights.allow(verb, resource, name, namespace):
            denied.append(verb)
    if denied:
        rules.append(roles.rule(address.group, found.plural, " ".join(denied)))
    if writing and address.kind == RoleBinding.kind.api_kind:
        plural, role = _role_of(manifest)
        if not await client.rights.allow("bind", f"{plural}.{address.group}", role, address.namespace):
            rules.append(roles.rule(address.group, plural, "bind") | {"resourceNames": [role]})
    return rules


def in_words(rules: Iterable[Manifest]) -> str:
    return short_list(
        f"{', '.join(each['verbs'])} {' '.join([*each['resources'], *each.get('resourceNames', ())])}" for each in rules
    )


def how_to_grant(rules: Iterable[Manifest]) -> Fix:
    return Fix(
        "Allow it with the chart's values `profileKinds` and `bindableRoles`, or add these rules to a ClusterRole of "
        f"nsdash's account: `{json.dumps(list(rules))}`"
    )


def _role_of(binding: Manifest) -> tuple[str, str]:
    reference = binding.get("roleRef")
    if not isinstance(reference, dict) or not reference.get("name"):
        raise NotAllowed("it has no roleRef")
    return "roles" if reference.get("kind") == "Role" else "clusterroles", str(reference["name"])
