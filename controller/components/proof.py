"""Proves access by review, and only again once something that bears on it has changed.

RBAC takes a moment to reach the authorizer, in both directions. A denial is asked again at once, for
up to `PROPAGATION`. An approval is doubted only if a grant has gone since the last proof: it is then
accepted for now, but not kept, and the review is made again once that moment has passed.
"""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import orjson

from controller.components.contract import Failure
from controller.components.workspace import ROLES_COMMAND, Workspace, together
from controller.kube.reviews import Access, is_allowed
from controller.text import some

# RBAC takes a moment to reach the authorizer.
FIRST_PAUSE, PROPAGATION = 0.01, 2.0


def digest(value: object) -> str:
    return blake2b(orjson.dumps(value, option=orjson.OPT_SORT_KEYS), digest_size=16).hexdigest()


@dataclass(frozen=True)
class Proof:
    """What access was proved for. It is stored as text with the component's status."""

    fingerprint: str = ""  # Changes with a resync, and with the accounts, their bindings or the roles that those name.
    grants: frozenset[str] = frozenset()  # A short digest of each binding with its role.
    doubted_until: float = 0

    def __str__(self) -> str:
        return f"{self.fingerprint};{','.join(sorted(self.grants))};{self.doubted_until or ''}"

    @classmethod
    def parse(cls, stored: str) -> "Proof":
        fingerprint, grants, until, *_ = f"{stored};;".split(";")
        return cls(fingerprint, frozenset(filter(None, grants.split(","))), float(until or 0))


def present(workspace: Workspace, accesses: Sequence[Access], resync: int) -> Proof:
    """What a review that passed now would prove."""
    accounts = {(access.account_namespace, access.account) for access in accesses}
    facts: list[Any] = [resync, accesses]
    for namespace, name in sorted(accounts):
        facts.append(workspace.all("ServiceAccount", namespace).get(name, {}).get("uid"))
    roles, grants = workspace.all("ClusterRole", ""), set()
    for binding in _bindings(workspace, accesses):
        if any((subject.get("namespace"), subject.get("name")) in accounts for subject in binding["subjects"]):
            role = binding["roleRef"].get("name")
            grant = digest([binding["namespace"], role, binding["subjects"], roles.get(role, {}).get("rules")])
            facts.append([binding["uid"], grant])
            grants.add(grant[:8])
    return Proof(digest(facts), frozenset(grants))


def _bindings(workspace: Workspace, accesses: Sequence[Access]) -> Iterator[dict[str, Any]]:
    scopes = [("RoleBinding", namespace) for namespace in sorted({access.namespace for access in accesses})]
    for kind, namespace in (*scopes, ("ClusterRoleBinding", "")):
        found = workspace.all(kind, namespace)
        yield from (found[name] for name in sorted(found))


def awaits_a_write(workspace: Workspace, accesses: Sequence[Access]) -> bool:
    """A pause is holding back one of the objects that would grant this access."""
    names = {name for access in accesses for name in (access.account, role_name(access.account))}
    return any(manifest["metadata"]["name"] in names for manifest in workspace.blocked)


def role_name(account: str) -> str:
    """The name of the ClusterRole, and of the RoleBinding, that nsdash gives a Fission account."""
    return account.replace("fission-", "nsdash-", 1)


async def review(workspace: Workspace, accesses: Sequence[Access], fix: str) -> None:
    denied, pause, waited = list(accesses), FIRST_PAUSE, 0.0
    while True:
        answers = await together(is_allowed(workspace.client, access) for access in denied)
        denied = [access for access, allowed in zip(denied, answers, strict=True) if not allowed]
        if not denied:
            return
        if waited >= PROPAGATION:
            raise _failure(workspace, denied, fix)
        await asyncio.sleep(min(pause, PROPAGATION - waited))
        waited, pause = waited + pause, pause * 2


def _failure(workspace: Workspace, denied: list[Access], fix: str) -> Failure:
    what = some(map(str, denied), 4)
    for access in denied:
        name = role_name(access.account)
        for kind, namespace in (("RoleBinding", access.namespace), ("ClusterRole", "")):
            found = workspace.all(kind, namespace).get(name)
            if not found:
                break  # With no binding of that name, the role of that name is not involved.
            if not found.get("ours"):
                # Every tenant is bound to the role, and nsdash may well be unable to make it again.
                advice = (
                    f"Correct it, or let nsdash make its own: kubectl delete rolebinding {name} -n {namespace}"
                    if namespace
                    else f"Restore it with `helm upgrade` if nsdash's chart installed it, or else: {ROLES_COMMAND}"
                )
                message = f"{kind} {name} does not belong to nsdash, and falls short: {what}."
                return Failure("NameTaken", message, fix=advice, object=f"{kind}/{name}")
    return Failure("AccessDenied", f"{what}.", fix=fix, object=f"ServiceAccount/{denied[0].account}")
