"""Follows the health of Fission's own services, and records each outage once."""

from datetime import datetime

import msgspec

from controller.config import Config
from controller.database import signals
from controller.fission.control_plane import ControlPlane
from controller.fission.judges.services import judge_services
from controller.fission.related_objects import RouterPolicy
from controller.fission.workloads import FissionPod, FissionService
from controller.kube.kinds import Availability
from controller.leader.cache import Cache
from controller.leader.kinds import Kinds
from controller.models import Cluster, history
from controller.models.history import EventReason, NewEvent


class FissionServices:
    def __init__(self, config: Config, cache: Cache, kinds: Kinds) -> None:
        self._home, self._cache, self._kinds = config.fission_namespace, cache, kinds
        self.current = ControlPlane.from_stored(Cluster.load().control_plane)

    def detect_change(self, now: datetime) -> ControlPlane | None:
        """Return the new state of Fission's services, to pass to `store`, or None if it has not changed."""
        sees_pods = self._kinds.state(FissionPod) == Availability.WATCHED
        pods = self._cache.all(FissionPod, self._home) if sees_pods else None
        deployments, policies = self._cache.all(FissionService, self._home), self._cache.all(RouterPolicy, self._home)
        found = judge_services(deployments, pods, self.current, now.timestamp(), policies)
        return None if found == self.current else found

    def store(self, new: ControlPlane, now: datetime) -> bool:
        """Store the new state. Returns True if tenants must be judged again, since an outage hides some findings."""
        old, self.current = self.current, new
        Cluster.objects.update(control_plane=msgspec.to_builtins(new))
        events = [
            NewEvent(None, now, EventReason.FISSION_UNAVAILABLE, new.outage(name).message, {"service": name})
            for name in new.down
            if not old.is_down(name)
        ]
        events += [
            NewEvent(
                None, now, EventReason.FISSION_RECOVERED, f"Fission's {name} is no longer down.", {"service": name}
            )
            for name in old.down
            if not new.is_down(name)
        ]
        history.record(events)
        signals.notify_browsers()
        return bool(events) or old.setup != new.setup
