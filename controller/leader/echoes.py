"""Tells the echo of nsdash's own write from someone else's change to one of nsdash's objects.

Every write comes back through a watch. If each started a round, onboarding and a profile's edit would cost every
tenant two. A round records the UID and the revision of each object as it last saw or wrote it. An event that shows
exactly that is an echo, and needs no round.

The event usually arrives before the round has stored its result, so it waits here until that round has ended. If the
leader dies meanwhile nothing is lost, since the next leader makes every tenant due.
"""

from collections import defaultdict

from controller.database.db import chunks
from controller.kube.objects import Owned, RoleBinding, ServiceAccount
from controller.leader.cache import Delta
from controller.models import ComponentStatus, Namespace, OwnedObject
from controller.models.states import MANAGED

# Not a FissionTenant, which decides what is served, or a ClusterRole, which every tenant shares.
_DECLARED_KINDS = (ServiceAccount.kind.name, RoleBinding.kind.name)


def may_be_an_echo(delta: Delta) -> bool:
    """True if this may be our own write."""
    if not (delta.kind in _DECLARED_KINDS or Owned.is_alias(delta.kind)):
        return False
    metadata = delta.metadata
    return metadata is not None and metadata.ours


class Echoes:
    def __init__(self) -> None:
        self._revisions: defaultdict[str, dict[str, str]] = defaultdict(dict)  # By tenant, and then by object's UID.

    def add(self, tenant: str, delta: Delta) -> None:
        metadata = delta.metadata
        assert metadata
        self._revisions[tenant][metadata.uid] = metadata.revision

    def changed_by_others(self) -> list[str]:
        """Return the tenants in which a waiting event turned out not to be our own write."""
        changed = []
        for names in chunks(list(self._revisions)):
            tenants = Namespace.objects.filter(name__in=names, phase__in=MANAGED)
            in_a_round = set(tenants.exclude(claim="").values_list("name", flat=True))
            idle = tenants.exclude(name__in=in_a_round)
            # A slow component may be writing still, so what is recorded for its tenant proves nothing.
            slow = ComponentStatus.objects.filter(namespace__in=idle).exclude(claim="")
            rows = OwnedObject.objects.filter(namespace__in=idle).exclude(namespace__in=slow.values("namespace"))
            recorded = set(rows.values_list("namespace__name", "uid", "revision"))
            for name in set(names) - in_a_round:
                if any((name, uid, revision) not in recorded for uid, revision in self._revisions.pop(name).items()):
                    changed.append(name)
        return changed
