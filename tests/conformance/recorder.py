"""Plays a scenario in the lab, and notes the cluster, Fission's answer and nsdash's verdict at each moment."""

import shlex
import time
from urllib.parse import unquote

from controller.components import accounts, catalog
from controller.components.judge import Judge
from controller.kube.kinds import project
from tests.conformance.agreement import disagreements
from tests.conformance.cutting import cut, read_objects
from tests.conformance.recording import Moment
from tests.conformance.replay import right
from tests.support.objects import KINDS
from tests.support.waiting import until

QUIET, PATIENCE = 3, 40


class Recorder:
    def __init__(self, site, app, scenario):
        self._site, self._app, self._scenario = site, app, scenario
        self.moments, self.disagreements = [], []

    def play(self):
        site, scenario = self._site, self._scenario
        site.patch("Namespace", scenario.name, metadata={"labels": scenario.labels})
        self._settle()
        for manifest in scenario.objects:
            site.create(manifest)
        self._record("its objects")
        for step in scenario.steps:
            for command in step.splitlines():
                self._run(*shlex.split(command))
            self._record("; ".join(step.splitlines()))
        return self

    def _run(self, program, *arguments):
        if program == "nsdash":
            done = self._app.run(*arguments)
            assert done.returncode == 0, done.stdout + done.stderr
        elif (program, *arguments) == ("await", "router-resync"):
            self._site.wait_for_router_resync()
        elif (program, *arguments) == ("await", "pruner"):
            until(lambda: not self._archives(self._read()), 180, "the pruner", every=1)
        elif program == "follow-advice":
            self._run(*shlex.split(self._app.get(f"/namespaces/{self._scenario.name}")["findings"][0]["fix"]))
        elif (program, *arguments) == ("await", "quiet"):
            self._settle()
        else:
            {"kubectl": self._site.kubectl, "fission": self._site.fission}[program](*arguments)

    def _record(self, after):
        scenario = self._scenario
        objects = self._settle()
        explanation = self._app.get("/explain", **scenario.request)
        found = {name: self._app.request("GET", f"/namespaces/{name}") for name in scenario.namespaces}
        before = {"at": round(time.time()), "denied": self._denied(), "archives": self._archives(objects)}
        status, body = self._site.call(**scenario.request)
        moment = Moment(
            after=after,
            namespace=scenario.name,
            request=scenario.request,
            status=status,
            body=body if status == 200 else "",
            objects={kind: [cut(kind, raw) for raw in listed] for kind, listed in objects.items()},
            **before,
        )
        records = {name: response.json() for name, response in found.items() if response.ok}
        self.moments.append(moment)
        self.disagreements += [
            f"{scenario.name}, after {after}: {each}" for each in disagreements(moment, explanation, records)
        ]

    def _settle(self):
        """The objects, once they have stopped changing. Something unfinished is given longer to finish."""
        last, since = None, time.monotonic()

        def still():
            nonlocal last, since
            objects = self._read()
            seen = [project(KINDS[kind], raw) for kind, listed in objects.items() for raw in listed]
            if seen != last:
                last, since = seen, time.monotonic()
            building = ("running", "pending") if "BuilderPod" in objects else ()
            unfinished = any(
                not getattr(each, "ready", True) or getattr(each, "status", "") in building for each in seen
            )
            return time.monotonic() - since > (PATIENCE if unfinished else QUIET) and objects

        return until(still, 240, f"{self._scenario.name} to settle", every=1)

    def _read(self):
        return read_objects(self._site, self._scenario.namespaces)

    def _archives(self, objects):
        referred = unquote(str(objects.get("Package")))
        return sorted(each for each in self._site.stored_archives() if each in referred)

    def _denied(self):
        name = self._scenario.name
        rights = {(f"{name}:{account}", *need) for account, needs in accounts.PERMISSIONS.items() for need in needs}
        rights.add((f"{name}:fission-fetcher", *accounts.FOR_OCI_PACKAGES))
        for judge in catalog.load(()).values():
            if isinstance(judge, Judge):
                rights |= {(f"fission:{judge.account}", *need.split()) for need in judge.needs}
        return [
            right(user, verb, resource, name)
            for user, verb, resource in sorted(rights)
            if not self._site.allowed(user, verb, resource.partition(".")[0], name, resource.partition(".")[2])
        ]
