"""The real event handler and judges over a pretend cluster."""

from copy import deepcopy

from django.utils import timezone

from controller.components import catalog
from controller.components.judge import Judge
from controller.dispatch.jobs import AttemptResult
from controller.fission.ignoring import without_ignored
from controller.kube.reflector import ObjectEvent
from controller.models import Cluster
from controller.sandbox import fission
from tests.support.objects import event, from_manifest
from tests.support.simulation import Simulation

MARKUP = "<script>alert(1)</script>\x1b[31m"


class Fleet(Simulation):
    components = catalog.load(())

    def __init__(self, **settings):
        super().__init__(**{"removal_grace": 600, "owner_label": "team"} | settings)
        self.now = timezone.now()
        self._generations = {}
        Cluster.objects.update(watcher_contact_at=self.now, reconciler_ran_at=self.now)

    def add(self, *manifests):
        for manifest in manifests:
            self.handler.apply([event(from_manifest(manifest))], self.now)

    def write(self, manifest, manager="kubectl"):
        """With the metadata that the server gives a spec which was written now."""
        manifest = deepcopy(manifest)
        metadata = manifest["metadata"]
        key = (manifest["kind"], metadata["namespace"], metadata["name"])
        metadata["generation"] = self._generations[key] = self._generations.get(key, 0) + 1
        metadata["managedFields"] = [{"manager": manager, "time": self.now.isoformat(), "fieldsV1": {"f:spec": {}}}]
        self.add(manifest)
        self.dispatch()

    def remove(self, kind, namespace, *names):
        self.handler.apply([ObjectEvent(kind, namespace, name, None) for name in names], self.now)
        self.dispatch()

    def tenant(self, name, path):
        self.set(name)
        self.add(
            fission.environment(name, "env"),
            fission.package(name, "pkg", "env", "failed", MARKUP),
            fission.function(name, "f", "env", "pkg"),
            fission.trigger(name, "t", path, "f"),
        )
        self.dispatch()

    def outcome(self, job, name):
        failing = (job.record.name, name) in self.failing
        if failing or not isinstance(self.components[name], Judge) or job.purpose.name != "ATTACH":
            return super().outcome(job, name)
        result = without_ignored(job.snapshot, self.components[name].judge(job.snapshot))
        rest = {"broken": result.broken, "ignored": result.ignored, "idle": result.idle}
        return AttemptResult("ready", "", result.message, result.findings, result.details, **rest)
