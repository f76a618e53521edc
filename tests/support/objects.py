"""Typed objects, views and jobs made by hand, for tests that need no cluster."""

from datetime import UTC, datetime

from controller.components import Snapshot, catalog
from controller.config import Config
from controller.dispatch.jobs import Job
from controller.fission.install import Install
from controller.fission.view import Objects
from controller.kube.kinds import Availability, encode, project
from controller.kube.objects import KubeNamespace
from controller.kube.reflector import ObjectEvent
from controller.lifecycle.queue import Round
from controller.models import Namespace

CREATED = 1000
KINDS = {each.kind.name: each for each in catalog.kinds_read(catalog.load(()).values())}


def make(kind, name, namespace="a", **fields):
    """What is not given is as in an object with nothing but a name."""
    blank = {"metadata": {"name": "fission-blank", "labels": {"svc": "executor"}}, "subjects": [{"name": "fission-"}]}
    blank["metadata"]["ownerReferences"] = [{"kind": "MessageQueueTrigger"}]  # Or a connector is not kept.
    seen = project(kind, blank)
    for field, value in ({"name": name, "namespace": namespace, "uid": name, "created": CREATED} | fields).items():
        setattr(seen, field, value)
    return seen


def from_manifest(manifest):
    """As the watch would project it. Its UID is made up from its name."""
    metadata = manifest["metadata"]
    metadata.setdefault("uid", f"{manifest['kind']}-{metadata.get('namespace')}-{metadata['name']}")
    return project(KINDS[manifest["kind"]], manifest)


def event(seen):
    return ObjectEvent(seen.kind.name, seen.namespace, seen.name, encode(seen))


def without(*unreadable):
    """The state of each watch, when nsdash may read all but these."""
    states = dict.fromkeys(KINDS, Availability.WATCHED)
    return states | {kind.kind.name: Availability.UNREADABLE for kind in unreadable}


def view(*seen, name="a", now=CREATED, labels=None, config=None, install=None, **fields):
    """Of a tenant that static Fission serves, unless `install` says otherwise."""
    objects = Objects([make(KubeNamespace, name, name, labels=labels or {}), *seen])
    objects.cover("")
    found = Install(**{"found": True, "mode": "static", "version": "1.27.0", "listed": [name]} | (install or {}))
    return Snapshot(name, name, config or Config(), now, objects, found, **{"kinds": without()} | fields)


def job(snapshot, **statuses):
    return Job(Namespace(name=snapshot.name), statuses, snapshot, Round("token", 1, True, datetime.now(UTC)))
