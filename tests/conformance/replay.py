"""Puts a recorded moment through the real event handler, components and `explain`, with no cluster."""

import asyncio
import json
import re
import threading
from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from unittest.mock import patch
from urllib.parse import urlencode
from uuid import uuid4

from controller.components import catalog
from controller.components.accounts import Accounts, needed_access
from controller.components.judge import Judge
from controller.components.router import Router
from controller.components.tenancy import Tenancy
from controller.config import Config
from controller.contract.workspace import Workspace
from controller.database.db import writing
from controller.dispatch import claims, results
from controller.dispatch.attempts import attempt
from controller.dispatch.jobs import RoundResult
from controller.dispatch.threads import Threads
from controller.fission.judges.routes import read_routes
from controller.fission.judges.tenancy import judge_tenancy
from controller.fission.objects import FissionTenant
from controller.fission.routes.parsing import Routed
from controller.fission.traffic import executor_log
from controller.fission.traffic.counters import PodCounters
from controller.fission.traffic.counts import Counts
from controller.kube.discovery import Resource
from controller.kube.kinds import encode, project
from controller.kube.paths import guess_plural
from controller.kube.reflector import ListEvent
from controller.leader import storagesvc
from controller.leader.archives import Archives
from controller.leader.controllers import Controllers
from controller.leader.handler import EventHandler
from controller.models import Cluster
from controller.scan import survey, verdicts
from controller.traffic import workload_errors
from controller.traffic.storing import TrafficStore
from nsdash.access.models import Role
from nsdash.access.principal import Principal
from nsdash.cli.scan_output import as_rows
from nsdash.reading import ScopedQueries, fleet, namespaces
from nsdash.reading.explain import explain, explain_named
from tests.conformance.agreement import Verdict
from tests.conformance.cutting import list_path
from tests.support.objects import KINDS

# A change to one of these runs every component, so none has to list them in `reads`.
LIFECYCLE_KINDS = {
    "Namespace",
    "ServiceAccount",
    "RoleBinding",
    "ClusterRole",
    "ClusterRoleBinding",
    "FissionTenant",
    "FissionService",
    "FissionPod",
    "RouterPolicy",
    "UnknownDefinition",
}


def right(user, verb, resource, namespace):
    """How a recording names one right."""
    return f"{user.removeprefix('system:serviceaccount:')} {verb} {resource} in {namespace}"


class RecordedServer:
    """Answers access reviews as the API server did. It accepts nsdash's own objects, which are not recorded."""

    def __init__(self, denied):
        self._denied = denied

    async def find(self, path):
        return None

    async def request(self, method, path, body):
        if not path.endswith("accessreviews"):
            return body | {"metadata": body["metadata"] | {"uid": str(uuid4())}}
        asked = body["spec"]["resourceAttributes"]
        resource = f"{asked['resource']}.{asked['group']}".rstrip(".")
        resource = f"{resource}/{asked.get('subresource', '')}".rstrip("/")
        name = right(body["spec"]["user"], asked["verb"], resource, asked["namespace"])
        return {"status": {"allowed": name not in self._denied and resource != "namespaces"}}  # Fission is no fork.


class RecordedCluster(RecordedServer):
    """Also answers the lists of `scan`, and accepts no write."""

    def __init__(self, moment):
        super().__init__(moment.denied)
        self.discovery, self._objects, self._moment = self, moment.objects, moment

    async def stream(self, path, timeout):
        """A pod's log, or its metrics as they were last read."""
        pod = re.search(r"/pods/([^:/]+)", path)[1]
        by_pod = self._moment.readings[-1][1] if self._moment.readings else {}
        yield _log_of(self._moment) if "/log?" in path else "\n".join(by_pod.get(pod, ())).encode()

    async def resource(self, api_version, kind):
        return Resource(guess_plural(kind))

    async def pages(self, path, query, names_only):
        asked = f"{path}?{urlencode({'labelSelector': query.get('labelSelector', '')})}"
        [name] = [name for name, declared in KINDS.items() if list_path(declared.kind) == asked]
        yield {"items": self._objects.get(name, [])}

    async def request(self, method, path, body):
        assert path.endswith("accessreviews"), path
        return await super().request(method, path, body)


def scan(moment):
    """What `nsdash scan -o json` prints."""

    async def stored_ids(*_):
        if moment.archives is None:
            raise storagesvc.StorageError("Cannot reach storagesvc.")
        return set(moment.archives)

    async def look():
        client, config = RecordedCluster(moment), Config(check_secrets=True, storagesvc_url="recorded")
        found = await survey.take(client, config, "", len)
        return await verdicts.judge(client, found, config, "", moment.at, len)

    with patch.object(storagesvc, "stored_ids", stored_ids):
        return as_rows(asyncio.run(look()))


def load(moment):
    """Into an empty database, as far as the leader takes it. Returns the settings, and a lens at that moment."""
    config, now = Config(check_secrets=True), datetime.fromtimestamp(moment.at, UTC)
    controllers = Controllers(config, writing)
    handler = EventHandler(controllers)
    handler.apply([_listed(kind, moment.objects.get(kind, ())) for kind in KINDS], now)
    handler.rebuild(now)
    archives = Archives(controllers, None, threading.Event())
    archives.expect_present_references()
    if moment.archives is None:
        archives.compare(None, now, problem="Cannot reach storagesvc.")
    else:
        archives.compare(set(moment.archives), now, packages_complete=True)
    Cluster.objects.update(synced=True, watcher_contact_at=now, reconciler_ran_at=now)

    lens = ScopedQueries(Principal("replay", Role.VIEWER))
    lens.now = now
    return config, lens


def verdict(moment):
    """nsdash's explanation of the moment's request, and its records by name. It needs an empty database."""
    config, lens = load(moment)
    now, components = lens.now, catalog.load(())
    read_errors = partial(executor_log.last_errors, _log_of(moment))
    _replay_traffic(moment, config, read_errors)
    while jobs := claims.claim(config, now):  # A finding can make nsdash look for an error, and judge again.
        results.store([asyncio.run(_round(job, components, moment)) for job in jobs], components, config, now)
        workload_errors.update(read_errors, writing, now)

    request = moment.request
    if "trigger" in request:
        explanation = explain_named(lens, moment.namespace, request["trigger"])
    else:
        explanation = explain(lens, request.get("method", "GET"), request.get("host", ""), request["path"])
    records = {record.name: namespaces.detail(lens, record).model_dump() for record in lens.namespaces}
    return Verdict(explanation.model_dump(), records, [fleet.notice(each).model_dump() for each in fleet.notices(lens)])


def _log_of(moment):
    return "\n".join(map(json.dumps, moment.executor_errors)).encode()


def _replay_traffic(moment, config, read_errors):
    """Each reading is judged against the objects of the moment, since earlier ones are not recorded."""
    store = TrafficStore(config, writing, read_errors)
    counters = {}
    for number, (at, by_pod) in enumerate(moment.readings):
        growth = defaultdict(Counts)
        for pod, lines in by_pod.items():
            grown = counters.setdefault(pod, PodCounters(from_zero=number > 0)).read(map(str.encode, lines))
            for function, counts in grown.items():
                growth[function].add(counts)
        store.add(growth, datetime.fromtimestamp(min(at, moment.at), UTC), is_complete=True)
    if moment.readings:
        Cluster.objects.update(traffic_problem="")


def _listed(kind, listed):
    seen = [project(KINDS[kind], raw) for raw in listed]
    return ListEvent(kind, {(each.namespace, each.name): encode(each) for each in seen})


async def _round(job, components, moment):
    workspace = Workspace(RecordedServer(moment.denied), job.snapshot, writable=True)
    outcomes = {name: await attempt(component, job, workspace, Threads()) for name, component in components.items()}
    for name, component in components.items():
        assert undeclared_reads(component, job.snapshot) == set(), f"{name} would miss changes to these kinds"
    return RoundResult(job, outcomes)


def undeclared_reads(component, snapshot):
    """The kinds that this component depends on in this snapshot, and that its `reads` does not list."""
    looked_at = set()
    view = replace(snapshot, objects=snapshot.objects.noting(looked_at))
    component.objects(view)
    if isinstance(component, Judge):
        for method in (component.judge, component.accesses, component.review_key, component.is_used_in):
            method(view)
    if isinstance(component, Accounts):
        needed_access(view)
    if isinstance(component, Tenancy):
        judge_tenancy(view, view.all(FissionTenant))
    if isinstance(component, Router):
        read_routes(view, Routed.ALL)  # The leader works out `view.routes` from the same kinds.
    return looked_at - LIFECYCLE_KINDS - {each.kind.name for each in component.reads}
