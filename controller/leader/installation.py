"""Detects how Fission is installed, and remembers the last complete install through a reinstall.

During a reinstall Fission's Deployments and RBAC are gone for a moment, so it seems to serve no namespace. Holds must
not end because of that. So two installs are stored: the current one, and the last one that was complete
(`whole_install`). The complete one is replaced only by an install that lacks none of its parts. A leaving namespace is
held if either install would serve it. If Fission is gone for good, a person releases those holds.
"""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from controller.config import Config, Mode, Strategy
from controller.database import signals
from controller.fission.install import Install, Served, detect
from controller.fission.kinds import UnknownDefinition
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
    services: list[str]  # Which of the executor, router and buildermgr have a Deployment.

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "DetectedInstall":
        return cls(Install.from_stored(stored["install"]), stored.get("services", []))

    def lacks_part_of(self, complete: "DetectedInstall") -> bool:
        was, now = complete.install, self.install
        # The fork is recognised only by one permission of its executor, which a reinstall takes away too.
        hint_lost = (was.mode, now.mode) == (Mode.LABEL, Mode.STATIC) and was.version == now.version
        return was.found and (not now.found or hint_lost or not set(complete.services) <= set(self.services))


class Installation:
    def __init__(self, config: Config, cache: Cache, kinds: Kinds, hint: ForkHint | None) -> None:
        self._config, self._cache, self._kinds, self._hint = config, cache, kinds, hint
        cluster = Cluster.load()
        self.current = Install.from_stored(cluster.install)
        self._last_complete = DetectedInstall.from_stored(cluster.whole_install or {"install": cluster.install})
        self.undecided = False  # Fission has just appeared, and the check for the fork has no result yet.

    def detect_change(self) -> tuple[Install, DetectedInstall] | None:
        """Return the current install and the last complete one, to pass to `store`, or None if unchanged."""
        fission_namespace = self._config.fission_namespace
        deployments, accounts = (
            self._cache.all(FissionService, fission_namespace),
            self._cache.names(ServiceAccount, fission_namespace),
        )
        self.undecided = False
        install = detect(self._config, deployments, accounts, self._is_fork, self._cache.names(UnknownDefinition, ""))
        if self.undecided:
            return None
        detected = DetectedInstall(install, sorted(_SERVING.intersection(each.service for each in deployments)))
        complete = self._last_complete if detected.lacks_part_of(self._last_complete) else detected
        return None if (install, complete) == (self.current, self._last_complete) else (install, complete)

    def store(self, new: Install, complete: DetectedInstall, now: datetime) -> None:
        old, self.current, self._last_complete = self.current, new, complete
        Cluster.objects.update(install=asdict(new), whole_install=asdict(complete))
        if (new.found, new.mode, new.version) != (old.found, old.mode, old.version):
            message = f"Fission {new.version} runs in {new.mode} mode." if new.found else "Fission was not found."
            data = {"found": new.found, "mode": new.mode, "version": new.version}
            history.record([history.NewEvent(None, now, history.EventReason.FISSION_DETECTED, message, data)])
        if new != old:
            records.request_all(Namespace.objects.filter(phase__in=MANAGED), now, Priority.FLEET)
            signals.notify_browsers()

    def serves(self, name: str) -> bool:
        return self.current.serves(self._cache.namespace(name), self._cache.all(FissionTenant, name)) == Served.YES

    def may_serve(self, name: str) -> bool:
        """True unless Fission is known to have stopped serving the namespace. A reinstall is not that."""
        namespace, tenants = self._cache.namespace(name), self._cache.all(FissionTenant, name)
        sees_tenants = self.current.found and self._kinds.state(FissionTenant) == Availability.WATCHED
        for install in (self.current, self._last_complete.install):
            if install.serves(namespace, tenants) == Served.YES or name in install.listed_anywhere:
                return True
            if install.has_tenants and (tenants or not sees_tenants):  # A FissionTenant that is not Ready is a finding.
                return True
        return False

    def still_served(self, name: str) -> str:
        """Why a leaving namespace must keep its accounts, or ""."""
        namespace = self._cache.namespace(name)
        if not namespace or self._config.removal_strategy == Strategy.TRACK_ONLY:
            return ""
        facts = (namespace, self._cache.all(FissionTenant, name), len(self._cache.names(Function, name)))
        if why := self.current.still_served(self._config, *facts):
            return why
        if why := self._last_complete.install.still_served(self._config, *facts):
            return f"Fission is partly or wholly missing; release this if it is gone for good. When last seen: {why}"
        sees_all = all(self._kinds.state(kind) == Availability.WATCHED for kind in (Function, FissionTenant))
        if self._last_complete.install.has_tenants and not sees_all:
            return "Fission's CRDs are missing, so nsdash cannot tell. Release this if they are gone for good."
        return ""

    def _is_fork(self) -> bool:
        bindings = [each for each in self._cache.all(ClusterRoleBinding, "") if _binds_executor(each)]
        if not bindings or not self._hint:
            return False
        is_fork = self._hint.answer((bindings, self._cache.all(ClusterRole, "")))
        self.undecided = is_fork is None and not self.current.found and not self._hint.failed
        return self.current.mode == Mode.LABEL if is_fork is None else is_fork


def _binds_executor(binding: ClusterRoleBinding) -> bool:
    return any(subject.name == "fission-executor" for subject in binding.subjects)
