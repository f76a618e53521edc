"""Follows how Fission is installed, and remembers it through a reinstall.

Holds must not end because Fission's Deployments are gone for a moment. So the install is also kept
as it was when last seen whole, and a namespace is held if either would go on serving it. If Fission
has gone for good, a person releases those holds.
"""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from controller import signals
from controller.config import TRACK_ONLY, Config
from controller.fission.install import Install, detect
from controller.kube.projection import Projection
from controller.lifecycle import records
from controller.lifecycle.fork_hint import ForkHint
from controller.lifecycle.mirror import Mirror
from controller.models import Cluster, Event, Namespace, Priority
from controller.models.states import MANAGED

_SERVING = {"executor", "router", "buildermgr"}


@dataclass(frozen=True)
class Sighting:
    install: Install
    services: list[str]  # Those of its Deployments that serve functions.

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Sighting":
        return cls(Install.from_stored(stored["install"]), stored.get("services", []))

    def lacks_part_of(self, whole: "Sighting") -> bool:
        was, now = whole.install, self.install
        # The fork is known only by one right of its executor, which a reinstall takes away too.
        hint_lost = (was.mode, now.mode) == ("label", "static") and was.version == now.version
        return was.found and (not now.found or hint_lost or not set(whole.services) <= set(self.services))


class Installation:
    def __init__(self, config: Config, mirror: Mirror, hint: ForkHint | None) -> None:
        self._config, self._mirror, self._hint = config, mirror, hint
        cluster = Cluster.load()
        self.current = Install.from_stored(cluster.install)
        self._whole = Sighting.from_stored(cluster.whole_install or {"install": cluster.install})
        self.absent_kinds: set[str] = set()
        self.undecided = False  # Fission has just appeared, and its mode depends on an answer that is not in yet.

    def look(self) -> tuple[Install, Sighting] | None:
        """The install and its last whole sighting, for `store`, if either has changed."""
        home = self._config.fission_namespace
        deployments, accounts = self._mirror.all("FissionService", home), self._mirror.names("ServiceAccount", home)
        self.undecided = False
        install = detect(self._config, deployments, accounts, self._is_fork)
        if self.undecided:
            return None
        seen = Sighting(install, sorted(_SERVING.intersection(each["service"] for each in deployments)))
        whole = self._whole if seen.lacks_part_of(self._whole) else seen
        return None if (install, whole) == (self.current, self._whole) else (install, whole)

    def store(self, new: Install, whole: Sighting, now: datetime) -> None:
        old, self.current, self._whole = self.current, new, whole
        Cluster.objects.update(install=asdict(new), whole_install=asdict(whole))
        if (new.found, new.mode, new.version) != (old.found, old.mode, old.version):
            message = f"Fission {new.version} runs in {new.mode} mode." if new.found else "Fission was not found."
            Event.new(None, now, "FissionDetected", message).save()
        if new != old:
            records.mark_due(Namespace.objects.filter(phase__in=MANAGED), now, Priority.FLEET)
            signals.tell_browsers()

    def still_served(self, name: str) -> str:
        """Why a leaving namespace must keep its accounts, or ""."""
        seen = self._mirror.namespace(name)
        if not seen or self._config.removal_strategy == TRACK_ONLY:
            return ""
        facts = (seen, self._mirror.all("FissionTenant", name), len(self._mirror.names("Function", name)))
        if why := self.current.still_served(self._config, *facts):
            return why
        if why := self._whole.install.still_served(self._config, *facts):
            return f"Fission is partly or wholly missing; release this if it is gone for good. When last seen: {why}"
        if self._whole.install.has_tenants and self.absent_kinds & {"Function", "FissionTenant"}:
            return "Fission's CRDs are missing, so nsdash cannot tell. Release this if they are gone for good."
        return ""

    def _is_fork(self) -> bool:
        bindings = [each for each in self._mirror.all("ClusterRoleBinding", "") if _binds_executor(each)]
        if not bindings or not self._hint:
            return False
        answer = self._hint.answer((bindings, self._mirror.all("ClusterRole", "")))
        self.undecided = answer is None and not self.current.found and not self._hint.failed
        return self.current.mode == "label" if answer is None else answer


def _binds_executor(binding: Projection) -> bool:
    return any(subject.get("name") == "fission-executor" for subject in binding["subjects"])
