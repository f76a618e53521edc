"""Checks with SubjectAccessReviews that service accounts have the access that they need.

When the reviews pass, a `Proof` is stored: a hash of the accounts, their bindings and the roles that those bindings
name. Later rounds compute the hash from the cache, and skip the reviews if the hash is unchanged.

An RBAC change takes a moment to reach the authorizer, so either answer can be stale. A denied review is retried for up
to `PROPAGATION_SECONDS`. An allowed review is suspect only if a grant was removed or changed since the last proof. That
answer is accepted for now, and the review is repeated after `PROPAGATION_SECONDS`.
"""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from controller.basics.digests import digest
from controller.basics.text import short_list
from controller.contract.failures import ROLES_COMMAND, Failure
from controller.contract.workspace import Workspace
from controller.findings import FailureReason, Fix
from controller.kube.errors import ApiError
from controller.kube.objects import Binding, ClusterRole, ClusterRoleBinding, RoleBinding, ServiceAccount
from controller.kube.reviews import Access

FIRST_PAUSE, PROPAGATION_SECONDS = 0.01, 2.0  # Seconds.

FixSource = Fix | str | Callable[[Sequence[Access]], Fix]  # A callable receives the denied accesses.


def role_name(account: str) -> str:
    """The name of the ClusterRole, and of the RoleBinding, that nsdash gives a Fission account."""
    return account.replace("fission-", "nsdash-", 1)


class Denied(Failure):
    def __init__(self, accesses: Sequence[Access], message: str, fix: Fix | str) -> None:
        super().__init__(FailureReason.ACCESS_DENIED, message, fix=fix, object=f"ServiceAccount/{accesses[0].account}")
        self.accesses = accesses


@dataclass(frozen=True)
class Proof:
    """The RBAC state in which the access reviews last passed. It is stored as text in the component's status."""

    fingerprint: str = ""  # Changes with a resync, and with the accounts, their bindings or the roles that those name.
    grants: frozenset[str] = frozenset()  # A short digest of each binding with its role.
    doubted_until: float = 0  # If set, the reviews may have been stale and must be repeated at this time.

    def __str__(self) -> str:
        return f"{self.fingerprint};{','.join(sorted(self.grants))};{self.doubted_until or ''}"

    @classmethod
    def parse(cls, stored: str) -> "Proof":
        fingerprint, _, rest = stored.partition(";")
        grants, _, until = rest.partition(";")
        return cls(fingerprint, frozenset(filter(None, grants.split(","))), float(until or 0))


class Prover:
    """Runs the access reviews for one attempt of one component."""

    def __init__(self, workspace: Workspace, proved: str, resync: int) -> None:
        self.proof = ""  # Dispatch stores this with the component's status.
        self.recheck_in: float | None = None
        self.unproven = ""  # Why no review could be made, which is not a failure.
        self._occasion: list[str] = []
        self._workspace, self._stored_proof, self._resync = workspace, proved, resync

    async def prove(self, accesses: Sequence[Access], fix: FixSource, extra_inputs: Sequence[str] = ()) -> None:
        """Raise a `Failure` if any of the accesses is denied.

        `extra_inputs` go into the proof's hash. Changing them forces new reviews even if no binding changed.
        """
        self._occasion = list(extra_inputs)
        if self._grant_is_blocked(accesses):
            # Another component may still find that the binding needs no write.
            await self._workspace.written(_granting_names(accesses))
        if self._grant_is_blocked(accesses):
            # Keep the last proof. It is valid again only if RBAC returns to the state that was reviewed.
            self.proof, self.unproven = self._stored_proof, "its access is not granted yet"
            return
        before = Proof.parse(self._stored_proof)
        if self._stored_proof and self._current_proof(accesses) == before:
            self.proof = self._stored_proof
            return
        await self._workspace.written(_granting_names(accesses))  # Another component may be creating the binding.
        try:
            await self._review(accesses, fix)
        except ApiError as error:
            if error.status != 403 or self._workspace.writable:
                raise
            # Read-only credentials are expected while nsdash may not write.
            self.unproven = "nsdash may not make access reviews"
            return
        proof, now = self._current_proof(accesses), self._workspace.snapshot.now
        lost_a_grant = bool(before.grants - proof.grants)
        doubted_until = now + PROPAGATION_SECONDS if lost_a_grant else before.doubted_until
        if doubted_until > now:
            proof = replace(proof, doubted_until=doubted_until)
            self.recheck_in = doubted_until - now
        self.proof = str(proof)

    def _grant_is_blocked(self, accesses: Sequence[Access]) -> bool:
        """Return whether a pause holds back the write of an object that would grant this access."""
        if self._workspace.snapshot.observing:  # The access may well be granted by objects that are not nsdash's.
            return False
        names = _granting_names(accesses)
        return any(address.name in names for address in self._workspace.blocked)

    def _current_proof(self, accesses: Sequence[Access]) -> Proof:
        """Return the proof to store if the reviews passed now."""
        accounts = {(access.account_namespace, access.account) for access in accesses}
        facts: list[Any] = [self._resync, accesses, *self._occasion]
        for namespace, name in sorted(accounts):
            account = self._workspace.all(ServiceAccount, namespace).get(name)
            facts.append(account.uid if account else None)
        roles, grants = self._workspace.all(ClusterRole, ""), set()
        for binding in self._bindings(accesses, accounts):
            role = roles.get(binding.role_ref.name)
            subjects = binding.whole_fields()["subjects"]
            grant = digest([binding.namespace, binding.role_ref.name, subjects, role.rules if role else None])
            facts.append([binding.uid, grant])
            grants.add(grant[:8])
        return Proof(digest(facts), frozenset(grants))

    def _bindings(self, accesses: Sequence[Access], accounts: set[tuple[str, str]]) -> Iterator[Binding]:
        """Yield the RoleBindings and ClusterRoleBindings that have one of these accounts as a subject."""
        namespaces = sorted({access.namespace for access in accesses})
        scopes: list[Mapping[str, Binding]] = [self._workspace.all(RoleBinding, each) for each in namespaces]
        for named in (*scopes, self._workspace.all(ClusterRoleBinding, "")):
            naming = {
                name
                for name, binding in named.items()
                for subject in binding.subjects
                if (subject.namespace, subject.name) in accounts
            }
            yield from (named[name] for name in sorted(naming))

    async def _review(self, accesses: Sequence[Access], fix: FixSource) -> None:
        denied, pause, waited = list(accesses), FIRST_PAUSE, 0.0
        while True:
            denied = await self._workspace.reviews.denied(denied)
            if not denied:
                return
            if waited >= PROPAGATION_SECONDS:
                raise self._failure(denied, fix)
            await asyncio.sleep(min(pause, PROPAGATION_SECONDS - waited))
            waited += pause
            pause *= 2

    def _failure(self, denied: list[Access], fix: FixSource) -> Failure:
        what = short_list(map(str, denied), 4)
        for access in denied:
            name = role_name(access.account)
            binding = self._workspace.all(RoleBinding, access.namespace).get(name)
            role = self._workspace.all(ClusterRole, "").get(name)
            if binding and not binding.ours:
                command = f"kubectl delete rolebinding {name} -n {access.namespace}"
                return _name_taken(
                    binding, what, Fix("Correct the RoleBinding, or delete it so that nsdash creates its own", command)
                )
            if binding and role and not role.ours:
                # Every tenant is bound to the role, and nsdash may well be unable to make it again.
                advice = "Restore the ClusterRole with `helm upgrade` if nsdash's chart installed it, or else"
                return _name_taken(role, what, Fix(advice, ROLES_COMMAND))
        remedy = fix(denied) if callable(fix) else fix
        return Denied(denied, f"{what}.", remedy)


def _granting_names(accesses: Sequence[Access]) -> set[str]:
    """Return the names of the accounts, bindings and roles through which nsdash grants these accesses."""
    return {name for access in accesses for name in (access.account, role_name(access.account))}


def _name_taken(found: RoleBinding | ClusterRole, what: str, fix: Fix) -> Failure:
    message = (
        f"{found.kind.api_kind} {found.name} does not belong to nsdash, and does not grant the access needed: {what}."
    )
    return Failure(FailureReason.NAME_TAKEN, message, fix=fix, object=found.title)
