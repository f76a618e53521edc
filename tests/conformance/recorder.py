"""Plays a scenario in the lab, and notes the cluster, Fission's answer and nsdash's verdict at each moment."""

import json
import time
from contextlib import suppress
from itertools import chain, repeat
from urllib.parse import unquote

from controller.components import accounts, catalog
from controller.components.judge import Judge
from controller.leader.storagesvc import StorageError
from tests.conformance.actions import Actions
from tests.conformance.agreement import Verdict, changes_something, commands_shown, disagreements, unheeded, untried
from tests.conformance.cutting import cut
from tests.conformance.recording import Moment
from tests.conformance.replay import right
from tests.support.waiting import until

# All in seconds.
QUIET = 2
TIMEOUT, TIMEOUT_IF_BROKEN = 30, 6
TIME_TO_CURE = 150  # The executor waits 120 for a Deployment before it looks at its Function again.
WATCHERS = {"timetriggers": "fission-timer", "kuberneteswatchtriggers": "fission-kubewatcher"}
STUCK = ("CrashLoopBackOff", "ImagePullBackOff", "CreateContainerConfigError", "Unschedulable")


class Recorder:
    def __init__(self, site, app, survey, meter, scenario):
        self._meter, self._metered_since = meter, time.time()
        self._site, self._app, self._survey, self.scenario = site, app, survey, scenario
        self._actions = Actions(site, app, scenario.name, self._settle)
        self._shown = []  # The commands that nsdash has shown since the last fix.
        self.moments, self.disagreements = [], []

    def play(self):
        for name in self.scenario.tenants:
            self._site.patch("Namespace", name, metadata={"labels": self.scenario.labels})
        self._settle()
        noticed = []
        for number, step in enumerate(self.scenario.steps):
            moment, verdict = self._take(step)
            self.moments.append(moment)
            noticed += verdict.notices
            self._shown += commands_shown(step, moment, verdict)
            found = disagreements(step, moment, verdict)
            self.disagreements += [f"{self.scenario.name}/{number}: {each}" for each in found]
        left = [*untried(self._shown, ()), *unheeded(noticed, self.moments)]
        self.disagreements += [f"{self.scenario.name}: {each}" for each in left]

    def clear(self):
        for name in self.scenario.namespaces:
            self._actions.clear(name)

    def _take(self, step):
        heeded = self._heed(step.heed) if step.heed else []
        self._actions.run(step.before)
        for manifest in step.objects:
            self._site.create(manifest)
        self._actions.run(step.run)
        ran = self._follow_advice(step.fix) if step.fix else []
        if step.fix:
            timeouts = chain([TIMEOUT_IF_BROKEN] * 3, repeat(TIMEOUT))  # A function may be slow and yet cured.
            with suppress(AssertionError):  # The moment then shows that it was no cure.
                until(lambda: self._actions.request(step.request, next(timeouts))[0] == 200, TIME_TO_CURE, every=1)
        return self._observe(step, ran, heeded)

    def _heed(self, reason):
        """A notice's command cures it if the notice then ends."""
        commands = [each["command"] for each in self._notices() if each["reason"] == reason]
        assert commands, f"nsdash shows no {reason}"
        for command in commands:
            self._actions.run(command)
        until(lambda: all(each["reason"] != reason for each in self._notices()), TIME_TO_CURE, f"{reason} to end")
        return commands

    def _notices(self):
        everyones = self._app.get("/notices", limit=1000)["items"]
        return [each for each in everyones if each["namespace"] in self.scenario.namespaces]

    def _follow_advice(self, cure):
        """The scenario may act by itself only if no command does, so that it cannot hide one that is no cure."""
        commands, self._shown = list(dict.fromkeys(self._shown)), []
        self._actions.run(cure.first)
        for command in sorted(commands, key=changes_something):
            self._actions.run(command, cure.edit)
        if not any(map(changes_something, commands)):
            self._actions.run(cure.run)
            for name, patch in ({} if cure.run else cure.edit).items():
                self._site.kubectl("patch", "-n", self.scenario.name, name, "--type=merge", "-p", json.dumps(patch))
        self._actions.run(cure.then)
        return commands

    def _observe(self, step, ran, heeded):
        """nsdash is asked first, since the request itself can start or mend things."""
        objects = self._settle(step.patience)
        verdict = self._verdict(step)
        before = {"at": round(time.time()), "denied": self._denied(), "archives": self._archives(objects)}
        before["readings"] = self._meter.readings(step.tenant, self._metered_since)
        uids = [seen.uid for _, seen in objects.get("Function", ())]
        before["executor_errors"] = self._meter.executor_errors(step.tenant, uids)
        status, body = self._actions.request(step.request, TIMEOUT_IF_BROKEN if step.at_fault else TIMEOUT)
        self._metered_since = time.time()
        moment = Moment(
            after=str(step),
            namespace=step.tenant,
            request=step.request,
            status=status,
            body=body[:100] if status == 200 else "",
            ran=ran,
            heeded=heeded,
            objects={kind: [cut(kind, raw) for raw, _ in listed] for kind, listed in objects.items()},
            **before,
        )
        return moment, verdict

    def _verdict(self, step):
        def records():
            found = {name: self._app.request("GET", f"/namespaces/{name}") for name in self.scenario.namespaces}
            return {name: response.json() for name, response in found.items() if response.ok}

        with suppress(AssertionError):  # If it never catches up, what it says is judged as it is.
            until(lambda: all(each["observed_generation"] == each["generation"] for each in records().values()), 5)
        query = step.request
        if "trigger" in query:
            query = {"object": query["trigger"], "namespace": step.tenant}
        return Verdict(self._app.get("/explain", **query), records(), self._notices())

    def _settle(self, patience=40):
        """The objects, once they have stopped changing. Something unfinished is given longer to finish."""
        last, since = None, time.monotonic()

        def still():
            nonlocal last, since
            taken, objects = self._survey.of(self.scenario.namespaces)
            # Other scenarios' Ingresses are in Fission's namespace too.
            seen = [each for kind, listed in objects.items() for _, each in listed if "Ingress" not in kind]
            if seen != last:
                last, since = seen, time.monotonic()
            return taken - since > (patience if _unfinished(objects) else QUIET) and objects

        return until(still, 180, f"{self.scenario.name} to settle")

    def _archives(self, objects):
        referred = unquote(str(objects.get("Package")))
        with suppress(StorageError):
            return sorted(each for each in self._site.stored_archives() if each in referred)

    def _denied(self):
        name = self.scenario.name
        rights = {(f"{name}:{account}", *need) for account, needs in accounts.PERMISSIONS.items() for need in needs}
        rights.add((f"{name}:fission-fetcher", *accounts.FOR_OCI_PACKAGES))
        for judge in catalog.load(()).values():
            if isinstance(judge, Judge):
                rights |= {(f"fission:{judge.account}", *permission.split()) for permission in judge.permissions}
        rights.add(("fission:fission-buildermgr", "update", "packages.fission.io/status"))
        rights.add(("fission:fission-kubewatcher", "watch", "replicationcontrollers"))
        rights |= {(f"fission:{account}", "watch", f"{plural}.fission.io") for plural, account in WATCHERS.items()}
        return [right(*each, name) for each in sorted(rights) if not self._allowed(*each)]

    def _allowed(self, user, verb, resource):
        resource, slash, subresource = resource.partition("/")
        plural, _, group = resource.partition(".")
        return self._site.allowed(user, verb, plural + slash + subresource, self.scenario.name, group)


def _unfinished(objects):
    """By the cluster's own word, not nsdash's: a pod that is starting, or a build that has a builder."""
    raws = [raw for listed in objects.values() for raw, _ in listed]
    pods = [raw["status"] for raw in raws if "containers" in raw.get("spec", {})]
    if any(reason in str(pods) for reason in STUCK):
        return False
    ready = [any((c["type"], c["status"]) == ("Ready", "True") for c in pod.get("conditions", ())) for pod in pods]
    building = any(raw.get("status", {}).get("buildstatus") in ("pending", "running") for raw in raws)
    return not all(ready) or (building and "BuilderPod" in objects)
