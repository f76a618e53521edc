"""The real event handler, reconciler, claims and results, around a pretend cluster and a pretend clock."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from msgspec import convert

from controller.config import Config
from controller.database.db import writing
from controller.dispatch import claims, results
from controller.dispatch.jobs import AttemptResult, Purpose, RoundResult
from controller.kube.kinds import encode
from controller.kube.objects import KubeNamespace
from controller.kube.reflector import ListEvent, ObjectEvent
from controller.leader.controllers import Controllers
from controller.leader.handler import EventHandler
from controller.leader.timed_work import TimedWork
from controller.models import Cluster, Namespace, State
from tests.support.components import Blocking, Moody
from tests.support.objects import without

LABELLED = {"fission.io/managed": "true"}


class Last(Blocking):
    name = "last"
    detach_after = ("moody",)


class Simulation:
    components = {"moody": Moody(), "last": Last()}

    def __init__(self, **settings):
        self.config = replace(Config(), **settings)
        self.now = datetime(2030, 1, 1, tzinfo=UTC)
        self.cluster = {"kube-system": self._namespace("kube-system", {})}
        self.failing = set()
        self.running = False
        self.start()

    def start(self, hint=None, **settings):
        self.config = replace(self.config, **settings)
        Cluster.load()
        claims.free_after_restart(self.now)
        self.controllers = Controllers(self.config, writing, hint)
        self.controllers.kinds.store(without())
        self.handler, self.reconciler = EventHandler(self.controllers), TimedWork(self.controllers)
        listing = {(name, name): encode(convert(seen, KubeNamespace)) for name, seen in self.cluster.items()}
        self.handler.apply([ListEvent("Namespace", listing)], self.now)
        self.handler.rebuild(self.now)
        Cluster.objects.update(synced=True)
        self.running = True

    def set(self, name, labels=LABELLED, **fields):
        self.cluster[name] = self.cluster.get(name, self._namespace(name, labels)) | {
            "labels": labels,
            **fields,
        }
        self._tell(name)

    def delete(self, name):
        self.cluster.pop(name, None)
        self._tell(name)

    def advance(self, seconds):
        self.now += timedelta(seconds=seconds)
        if self.running:
            self.reconciler.expire(self.now)
            self.reconciler.start_removals(self.now)

    def claim(self):
        return [
            (job, [c.name for c in job.to_run(self.components, self.now)])
            for job in claims.claim(self.config, self.now)
        ]

    def outcome(self, job, name):
        if (job.record.name, name) in self.failing:
            return AttemptResult(State.FAILED, "Told", "It was told to fail.", retry=True)
        return AttemptResult(State.READY if job.purpose == Purpose.ATTACH else State.REMOVED)

    def answer(self, job, names, running=(), late=False):
        outcomes = {name: self.outcome(job, name) for name in names}
        results.store([RoundResult(job, outcomes, running, late)], self.components, self.config, self.now)

    def dispatch(self):
        """Run everything that is due now, which must come to an end."""
        # One pause of the garbage collector can use up a namespace's time slice for routes.
        while self.running and self.controllers.routes.has_backlog:
            self.controllers.serving.catch_up_on_routes(self.now, writing)
        for _ in range(20):
            if not (jobs := self.claim()):
                return
            for job, names in jobs:
                self.answer(job, names)
        raise AssertionError("The same work stays due for ever")

    def record(self, name):
        return Namespace.objects.filter(name=name).order_by("gone", "-first_seen").first()

    def _tell(self, name):
        if self.running:
            seen = self.cluster.get(name)
            self.handler.apply(
                [ObjectEvent("Namespace", name, name, seen and encode(convert(seen, KubeNamespace)))], self.now
            )

    @staticmethod
    def _namespace(name, labels):
        return {
            "kind": "Namespace",
            "namespace": name,
            "name": name,
            "uid": str(uuid4()),
            "labels": labels,
            "blockers": [],
        }
