"""Tells the echo of nsdash's own write to a profile's object from someone else's change to it.

Each change would otherwise start a round, and editing a profile would cost every tenant two. An echo has the
revision that the writer's round stored in the inventory. So a change waits here while such a round is under way.
If the leader dies meanwhile nothing is lost, since the next one has every tenant looked at.
"""

from collections import defaultdict
from collections.abc import Iterable

from controller.components.profiles import NAME
from controller.contract.inventory import Item
from controller.database.rows import one_of, select
from controller.kube.kinds import KubeObject, decode, is_of_a_profile
from controller.kube.objects import Owned
from controller.leader.cache import Delta
from controller.lifecycle.records import PARSERS
from controller.models import ComponentStatus, Namespace
from controller.models.states import MANAGED


class Echoes:
    def __init__(self) -> None:
        # By tenant, and then by kind and name.
        self._revisions: defaultdict[str, dict[tuple[str, str], str]] = defaultdict(dict)

    def take(self, delta: Delta) -> bool:
        """True if it is a change that may be one. Then `others` tells later.

        It tells of a new object too. The round that made it may have been overtaken by one that could not see it yet.
        """
        if delta.data is None or not (Owned.is_alias(delta.kind) and is_of_a_profile(delta.data)):
            return False
        self._revisions[delta.namespace][delta.kind, delta.name] = decode(KubeObject, delta.data).revision
        return not delta.ours_added

    def others(self) -> list[str]:
        """The tenants in which one has turned out to be no echo."""
        changed, self._revisions = self._revisions, defaultdict(dict)
        managed = one_of("phase", MANAGED)
        idle = {}
        for uid, name, claim in select(Namespace, ("uid", "name", "claim"), "name", changed, managed):
            if claim:  # Its inventory is the old one, which a revert of the round's write would match.
                self._revisions[name] = changed.pop(name)
            else:
                idle[uid] = name
        columns, ours = ("namespace_id", "claim", "inventory"), one_of("component", [NAME])
        for uid, claim, items in select(ComponentStatus, columns, "namespace_id", idle, ours, parsers=PARSERS):
            name = idle[uid]
            if claim:
                self._revisions[name] = changed.pop(name)
            elif changed[name].items() <= _revisions_in(items or ()).items():
                del changed[name]
        return list(changed)


def _revisions_in(items: Iterable[Item]) -> dict[tuple[str, str], str]:
    return {(Owned.alias(each.api_version, each.kind), each.name): each.revision for each in items}
