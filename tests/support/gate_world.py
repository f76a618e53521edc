"""A few tenants and profiles, what people do to them, and a model of rules 12, 14 and 19.

The real leader, gate, queue and profiles' component run against an API server in memory. Each write that they send is
judged by a model that knows only the rules, and reads only the manifests.
"""

import asyncio
import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from controller.components.profiles import Profiles
from controller.config import Config
from controller.contract.workspace import Workspace
from controller.database.db import writing
from controller.dispatch import claims, results
from controller.dispatch.attempts import attempt
from controller.dispatch.jobs import RoundResult
from controller.kube.kinds import MANAGED_BY, encode, project
from controller.kube.objects import KubeNamespace, Owned, RoleBinding, RunningPod
from controller.kube.reflector import ListEvent, ObjectEvent
from controller.leader.controllers import Controllers
from controller.leader.handler import EventHandler
from controller.leader.timed_work import TimedWork
from controller.lifecycle import actions, holds
from controller.models import Cluster, Namespace
from controller.profiles.kinds import TenantProfile
from tests.support.cluster import LABEL
from tests.support.fake_api import FakeApi
from tests.support.objects import without
from tests.support.profiles import binding, deny_all, profile, quota, thing

GRACE, LIMIT = timedelta(seconds=30), 2
NAMES = [f"t{number}" for number in range(5)]
BINDING = ("RoleBinding", "developers")
COMPONENTS = {Profiles.name: Profiles()}
WATCHED = {
    "Namespace": KubeNamespace,
    "TenantProfile": TenantProfile,
    "RoleBinding": RoleBinding,
    "Pod": RunningPod,
    "ResourceQuota": Owned.of("v1", "ResourceQuota"),
    "ConfigMap": Owned.of("v1", "ConfigMap"),
    "NetworkPolicy": Owned.of("networking.k8s.io/v1", "NetworkPolicy"),
}
# The versions of each profile that people switch between. None deletes it.
PROFILES = {
    "small": [
        profile("small", quota("5"), thing("ConfigMap", "settings", data={"for": "${namespace}"}), tier="small"),
        profile("small", quota("6"), tier="small"),
        profile("small", quota("5", "renamed"), tier="small"),
        profile("small", quota("5"), tier="smal"),
        None,
    ],
    "large": [profile("large", quota("50"), tier="large"), None],
    "rails": [
        profile("rails", deny_all(), on_remove="keep"),
        profile("rails", deny_all(), on_remove="keep", tier="small"),
        None,
    ],
    "access": [
        profile("access", binding(group="auditors"), team="a"),
        profile("access", binding(group="auditors")),
        None,
    ],
}


def key_of(manifest):
    return manifest["metadata"]["namespace"], manifest["kind"], manifest["metadata"]["name"]


def projected(manifest):
    kind = WATCHED[manifest["kind"]]
    is_selected = not kind.kind.selector or manifest["metadata"].get("labels", {}).get(MANAGED_BY) == "nsdash"
    seen = project(kind, manifest) if is_selected else None
    return seen and encode(seen)


def filed_as(manifest):
    name = manifest["metadata"]["name"]
    return name if manifest["kind"] == "Namespace" else manifest["metadata"].get("namespace", ""), name


class World:
    def __init__(self, seed):
        self.random, self.now = random.Random(seed), datetime(2030, 1, 1, tzinfo=UTC)
        self.config = replace(Config(), removal_grace=GRACE.total_seconds(), removal_hold=LIMIT)
        self.events, self.handler, self.jobs = [], None, []
        self.api = FakeApi(self.watch)
        self.api.on_request = lambda *write: self.writes.append(write)
        self.writes, self.deletions, self.may_fail = [], 0, False
        # The model.
        self.unwanted_since, self.leaving_since, self.losses = {}, {}, []
        self.released, self.ever_wanted, self.offboarded = set(), set(), set()
        self.may_have_access, self.held_access = set(), set()

        self.api.put(thing("Namespace", "kube-system"))
        for name in NAMES:
            self.label([name], {LABEL: "true", "tier": "small", "team": "a" if name == NAMES[0] else "b"})
        for versions in PROFILES.values():
            self.api.put(versions[0])
        self.start()
        self.work()

    # nsdash

    def watch(self, before, after):
        manifest = after or before
        self.events.append(
            ObjectEvent(WATCHED[manifest["kind"]].kind.name, *filed_as(manifest), after and projected(after))
        )

    def start(self):
        Cluster.load()
        claims.free_after_restart(self.now)
        self.jobs, self.events = [], []
        self.controllers = Controllers(self.config, writing)
        self.controllers.kinds.store(without())
        self.handler, self.reconciler = EventHandler(self.controllers), TimedWork(self.controllers)
        lists = [
            ListEvent(
                kind.kind.name, {filed_as(each): projected(each) for each in self.api.all(name) if projected(each)}
            )
            for name, kind in WATCHED.items()
        ]
        self.handler.apply(lists, self.now)
        self.handler.rebuild(self.now)
        Cluster.objects.update(synced=True)
        self.note_what_is_wanted()

    def lead(self):
        if self.handler:
            events, self.events = self.events, []
            self.handler.apply(events, self.now)
            self.note_what_is_wanted()
            self.controllers.due_work.check_echoes(self.now, writing)
            self.reconciler.expire(self.now)
            self.reconciler.start_removals(self.now)
            self.reconciler.restart_removals(self.now)
            self.note_offboardings()

    def claim(self):
        """A round may act on what was true at its claim, so the model is asked now."""
        self.lead()
        for job in claims.claim(self.config, self.now) if self.handler else ():
            self.jobs.append((job, self.permission(job.record.name)))

    def answer(self, crash=False):
        jobs, self.jobs = self.jobs, []
        for job, check in jobs:
            workspace = Workspace(self.api, job.snapshot, writable=not job.read_only, repairs=job.repairs)
            outcomes = {
                each.name: asyncio.run(attempt(each, job, workspace, None)) for each in job.to_run(COMPONENTS, self.now)
            }
            assert self.may_fail or [each.message for each in outcomes.values() if each.state == "failed"] == []
            while self.writes:
                check(*self.writes.pop(0))
            if not crash:
                results.store([RoundResult(job, outcomes)], COMPONENTS, self.config, self.now)

    def work(self):
        for _ in range(20):
            self.answer()
            self.claim()
            if not self.jobs:
                self.forget_ended_access()
                return
        raise AssertionError("The same work stays due for ever")

    # The model

    def labels(self, name):
        return self.api.objects[f"/api/v1/namespaces/{name}"]["metadata"]["labels"]

    def wanted(self, name):
        return {
            (name, each["kind"], each["metadata"]["name"]): one["spec"]["onRemove"]
            for one in self.api.all("TenantProfile")
            if one["spec"]["namespaceSelector"]["matchLabels"].items() <= self.labels(name).items()
            for each in one["spec"]["objects"]
        }

    def present(self, name):
        return {key_of(each) for each in self.api.all(namespace=name) if each["kind"] != "Pod"}

    def note_what_is_wanted(self):
        """Only when nsdash can see it. It cannot know what came and went while it was down."""
        for name in NAMES:
            wanted = self.wanted(name)
            for key in {*self.present(name), *wanted, *(key for key in self.ever_wanted if key[0] == name)}:
                if key in wanted:
                    self.ever_wanted.add(key)
                    self.unwanted_since.pop(key, None)
                    self.released.discard(key)
                else:
                    self.unwanted_since.setdefault(key, self.now)
            if LABEL in self.labels(name):
                self.leaving_since.pop(name, None)
                self.released.discard(name)
            else:
                self.leaving_since.setdefault(name, self.now)

        provisioned = Namespace.objects.filter(phase__in=("active", "leaving")).values_list("name", flat=True)
        bound = {name for name in NAMES if (name, *BINDING) in self.wanted(name)}
        self.held_access &= bound
        self.may_have_access |= set(NAMES) - set(provisioned) - self.held_access
        gaining = bound - self.may_have_access - self.held_access
        (self.held_access if len(gaining) > LIMIT else self.may_have_access).update(gaining)

    def forget_ended_access(self):
        if self.handler:
            provisioned = Namespace.objects.filter(phase__in=("active", "leaving")).values_list("name", flat=True)
            self.may_have_access -= {
                name for name in provisioned if (name, *BINDING) not in {*self.present(name), *self.wanted(name)}
            }

    def note_offboardings(self):
        offboarded = set(Namespace.objects.filter(phase__in=("removing", "removed")).values_list("name", flat=True))
        for name in offboarded - self.offboarded - self.released:
            assert self.now - self.leaving_since[name] >= GRACE, f"{name} got no grace period"
            self.note_loss(name, self.now)
        self.offboarded = offboarded

    def note_loss(self, name, now):
        self.losses.append((now, name))
        recent = {loser for at, loser in self.losses if now - at < timedelta(minutes=8)}
        assert len(recent) <= LIMIT, f"{recent} all lost something"

    def permission(self, name):
        record = Namespace.objects.get(name=name)
        is_paused, claimed_at = record.paused or Cluster.load().paused, self.now
        unwanted_since, released = dict(self.unwanted_since), set(self.released)
        may_have_access, is_offboarded = name in self.may_have_access, name in self.offboarded

        def check(method, manifest):
            key = key_of(manifest)
            assert not is_paused, f"{key} was written under a pause"
            assert not key[2].startswith("copy"), f"{key} is the tenant's own"
            if method != "DELETE":
                assert key[1] != "RoleBinding" or may_have_access, f"{name} got access that nobody confirmed"
                return
            self.deletions += 1
            if is_offboarded:
                assert key[1] != "NetworkPolicy", f"{key} is to be kept"
                assert key[1] != "ResourceQuota" or not self.api.all("Pod", name), f"{key} still has a pod to limit"
                return
            assert LABEL in self.labels(name) and key in unwanted_since, f"{key} may not be pruned"
            if key not in released:
                assert claimed_at - unwanted_since[key] >= GRACE, f"{key} got no grace period"
                self.note_loss(name, claimed_at)

        return check

    # What people do

    def label(self, names, changes):
        for name in names:
            before = self.api.objects.get(f"/api/v1/namespaces/{name}", {"metadata": {"labels": {}}})["metadata"][
                "labels"
            ]
            labels = {key: value for key, value in (before | changes).items() if value}
            self.api.put(thing("Namespace", name) | {"metadata": {"name": name, "labels": labels}})

    def some(self):
        return self.random.sample(NAMES, self.random.choice([1, 1, 2, 3, 5]))

    def relabel(self):
        changes = [{"tier": "small"}, {"tier": "large"}, {"tier": "smal"}, {"tier": None}, {LABEL: "true"}]
        changes += [{LABEL: "true", "tier": "small"}, {LABEL: None}, {LABEL: None, "tier": None}]
        self.label(self.some(), self.random.choice(changes))

    def edit_profile(self):
        name = self.random.choice(list(PROFILES))
        version = self.random.choice(PROFILES[name])
        if version is None or self.random.random() < 0.3:  # As `kubectl replace --force` does.
            self.api.delete(PROFILES[name][0])
            self.lead()
        if version:
            self.api.put(version)

    def tamper(self):
        if found := [each for name in self.some() for each in self.api.all(namespace=name) if each["kind"] != "Pod"]:
            manifest = self.random.choice(found)
            labels = manifest["metadata"]["labels"]
            how = self.random.choice(["copy", "keep", "strip"])
            if how == "copy":
                manifest["metadata"]["name"] = "copy"
            elif how == "keep":
                labels["nsdash.io/on-remove"] = "keep"
            elif Namespace.objects.filter(owned_objects__uid=manifest["metadata"]["uid"]).exists():
                labels.pop(MANAGED_BY, None)
            self.api.put(manifest)

    def start_or_end_a_pod(self):
        pod = thing("Pod", "job") | {"metadata": {"name": "job", "namespace": self.random.choice(NAMES)}}
        (self.api.delete if self.api.all("Pod", pod["metadata"]["namespace"]) else self.api.put)(pod)

    def pause(self):
        if self.random.random() < 0.3:
            actions.pause_all(actions.Pause("someone", "", None))
        else:
            actions.pause(Namespace.objects.filter(name__in=self.some()), actions.Pause("someone", "", None))

    def resume(self):
        actions.resume_all("someone")
        actions.resume(Namespace.objects.all(), "someone")

    def release(self, names=None):
        self.lead()
        for record in Namespace.objects.filter(holds.ANY, name__in=names or self.some()):
            if record.phase == "leaving":
                self.released.add(record.name)
            else:
                self.released |= self.present(record.name) - self.wanted(record.name).keys()
                if record.name in self.held_access:
                    self.held_access.remove(record.name)
                    self.may_have_access.add(record.name)
            actions.release(Namespace.objects.filter(pk=record.pk), "someone")

    def restart(self):
        self.stop()
        self.start()

    def stop(self):
        self.answer(crash=True)
        self.handler = None

    def wait(self):
        self.answer()
        self.lead()
        for _ in range(self.random.choice([1, 1, 3])):
            self.now += timedelta(seconds=self.random.choice([1, 10, 31, 31, 200]))
            self.work()
