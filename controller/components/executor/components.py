from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from controller.components import tokens
from controller.components.contract import Finding, Result
from controller.components.executor.functions import EXECUTORS, Workloads, judge_function
from controller.components.fission import Judge, kubectl, name_of, soonest
from controller.components.snapshot import Snapshot

_KINDS = {"Function", "Deployment", "Service", "Pod"}


class Executor(Judge):
    account = "fission-executor"
    executor: str

    def home(self, snapshot: Snapshot) -> str:
        return snapshot.install.function_home(snapshot.config, snapshot.name)

    def judge(self, snapshot: Snapshot) -> Result:
        if not any(snapshot.objects.get(home, {}).keys() & _KINDS for home in (snapshot.name, self.home(snapshot))):
            return Result(message="No functions.")
        # A function of no known executor falls to the default one, which reports it.
        mine = [
            f
            for f in snapshot.all("Function")
            if (f["executor"] if f["executor"] in EXECUTORS else "poolmgr") == self.executor
        ]
        workloads = Workloads(snapshot)
        verdicts = {function["name"]: judge_function(snapshot, function, workloads) for function in mine}
        findings = [
            *dict.fromkeys(f for verdict in verdicts.values() for f in verdict.findings),
            *self._orphans(snapshot),
        ]
        rows = [
            {"name": name, "executor": self.executor, "state": v.state, "address": v.address, "message": v.message}
            for name, v in verdicts.items()
        ]
        states = Counter(verdict.state for verdict in verdicts.values())
        message = f"{', '.join(f'{count} {state}' for state, count in sorted(states.items())) or 'No functions'}."
        return Result(
            findings, message, {"functions": rows} if rows else None, soonest(v.recheck_in for v in verdicts.values())
        )

    def _orphans(self, snapshot: Snapshot) -> Iterator[Finding]:
        home = self.home(snapshot)
        workloads = [each for kind in ("Deployment", "Service", "Pod") for each in snapshot.all(kind, home)]
        if not workloads:
            return
        alive = {owner["uid"] for kind in ("Function", "Environment") for owner in snapshot.all(kind)}
        for each in workloads:
            own = (each["tenant"] or home) == snapshot.name and each["executor"] == self.executor
            # Other pods go with their Deployment.
            if not own or each.get("deleting") or (each["kind"] == "Pod" and not each["specialised"]):
                continue
            kind = "Function" if each["function"] else "Environment"
            if (owner := each["function"] or each["environment"]) and owner not in alive:
                yield Finding(
                    "warning",
                    "OrphanWorkload",
                    name_of(each),
                    f"The {kind} that it was made for is gone.",
                    kubectl("delete", each),
                )


class PoolManager(Executor):
    name, executor = "executor.poolmgr", "poolmgr"
    needs = ("watch environments.fission.io", "create deployments.apps", "patch pods")

    def judge(self, snapshot: Snapshot) -> Result:
        result = super().judge(snapshot)
        stale = tokens.of_pool(snapshot, snapshot.all("Pod", self.home(snapshot)))
        findings = list(dict.fromkeys([*result.findings, *stale.findings]))
        return replace(result, findings=findings, recheck_in=soonest([result.recheck_in, stale.recheck_in]))


class NewDeploy(Executor):
    name, executor = "executor.newdeploy", "newdeploy"
    needs = ("watch functions.fission.io", "create deployments.apps", "create horizontalpodautoscalers.autoscaling")


class Container(Executor):
    name, executor = "executor.container", "container"
    needs = ("watch functions.fission.io", "create deployments.apps", "create services")
