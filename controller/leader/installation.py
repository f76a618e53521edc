"""Follows how Fission is installed, and remembers it through a reinstall.

Holds must not end because Fission's Deployments are gone for a moment. So the install is also kept
as it was when last seen whole, and a namespace is held if either would go on serving it. If Fission
has gone for good, a person releases those holds.
"""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from controller.config import Config, Mode, Strategy
from controller.database import signals
from controller.fission.install import Install, detect
from controller.fission.objects import FissionTenant, Function
from controller.fission.workloads import FissionService
from controller.kube.kinds import Availability
from controller.kube.objects import ClusterRole, ClusterRoleBinding, ServiceAccount
from controller.leader.cache import Cache
from controller.leader.fork_hint import ForkHint
from controller.leader.kinds import Kinds
from controller.lifecycle import records
from controller.models import Cluster, Namespace, Priority, history
from controller.models.states import MANAGED

_SERVING = {"executor", "router", "buildermgr"}


@dataclass(frozen=True)
class DetectedInstall:
    install: Install
    services: list[str]  # Those of its Deployments that serve functions.

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "DetectedInstall":
        return cls(Install.from_stored(stored["install"]), stored.get("services", []))

    def lacks_part_of(self, whole: "DetectedInstall") -> bool:
        was, now = whole.install, self.install
        # The fork is known only by one right of its executor, which a reinstall takes away too.
        hint_lost = (was.mode, now.mode) == (Mode.LABEL, Mode.STATIC) and was.version == now.version
        return was.found and (not now.found or hint_lost or not set(whole.services) <= set(self.services))


class Installation:
    def __init__(self, config: Config, cache: Cache, kinds: Kinds, hint: ForkHint | None) -> None:
        self._config, self._cache, self._kinds, self._hint = config, cache, kinds, hint
        cluster = Cluster.load()
        self.current = Install.from_stored(cluster.install)
        self._whole = DetectedInstall.from_stored(cluster.whole_install or {"install": cluster.install})
        self.undecided = False  # Fission has just appeared, and its mode depends on an answer that is not in yet.

    def look(self) -> tuple[Install, DetectedInstall] | None:
        """The install and its last whole sighting, for `store`, if either has changed."""
        home = self._config.fission_namespace
        deployments, accounts = self._cache.all(FissionService, home), self._cache.names(ServiceAccount, home)
        self.undecided = False
        install = detect(self._config, deployments, accounts, self._is_fork)
        if self.undecided:
            return None
        seen = DetectedInstall(install, sorted(_SERVING.intersection(each.service for each in deployments)))
        whole = self._whole if seen.lacks_part_of(self._whole) else seen
        return None if (install, whole) == (self.current, self._whole) else (install, whole)

    def store(self, new: Install, whole: DetectedInstall, now: datetime) -> None:
        old, self.current, self._whole = self.current, new, whole
        Cluster.objects.update(install=asdict(new), whole_install=asdict(whole))
        if (new.found, new.mode, new.version) != (old.found, old.mode, old.version):
            message = f"Fission {new.version} runs in {new.mode} mode." if new.found else "Fission was not found."
            data = {"found": new.found, "mode": new.mode, "version": new.version}
            history.record([history.NewEvent(None, now, history.EventReason.FISSION_DETECTED, message, data)])
        if new != old:
            records.request_all(Namespace.objects.filter(phase__in=MANAGED), now, Priority.FLEET)
            signals.tell_browsers()

    def still_served(self, name: str) -> str:
        """Why a leaving namespace must keep its accounts, or ""."""
        seen = self._cache.namespace(name)
        if not seen or self._config.removal_strategy == Strategy.TRACK_ONLY:
            return ""
        facts = (seen, self._cache.all(FissionTenant, name), len(self._cache.names(Function, name)))
        if why := self.current.still_served(self._config, *facts):
            return why
        if why := self._whole.install.still_served(self._config, *facts):
            return f"Fission is partly or wholly missing; release this if it is gone for good. When last seen: {why}"
        sees_all = all(self._kinds.state(kind) == Availability.WATCHED for kind in (Function, FissionTenant))
        if self._whole.install.has_tenants and not sees_all:
            return "Fission's CRDs are missing, so nsdash cannot tell. Release this if they are gone for good."
        return ""

    def _is_fork(self) -> bool:
        bindings = [each for each in self._cache.all(ClusterRoleBinding, "") if _binds_executor(each)]
        if not bindings or not self._hint:
            return False
        answer = self._hint.answer((bindings, self._cache.all(ClusterRole, "")))
        self.undecided = answer is None and not self.current.found and not self._hint.failed
        return self.current.mode == Mode.LABEL if answer is None else answer


def _binds_executor(binding: ClusterRoleBinding) -> bool:
    return any(subject.name == "fission-executor" for subject in binding.subjects)
