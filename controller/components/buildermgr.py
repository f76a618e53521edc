"""Builders and builds."""

from controller.components import tokens
from controller.components.contract import Finding, Result
from controller.components.fission import Judge, invalid, kubectl, name_of, not_found, readiness, referred, soonest
from controller.components.snapshot import Snapshot
from controller.fission.install import NO
from controller.kube.projection import Projection
from controller.text import counted, span

BUILDER_STARTUP = 300
STUCK_AFTER = 15 * 60


class BuilderManager(Judge):
    account = "fission-buildermgr"

    def home(self, snapshot: Snapshot) -> str:
        return snapshot.install.builder_home(snapshot.config, snapshot.name)


class Environments(BuilderManager):
    name = "buildermgr.environments"
    needs = ("watch environments.fission.io", "create deployments.apps")

    def judge(self, snapshot: Snapshot) -> Result:
        findings, states = [], []
        builders, pods = (snapshot.all(kind, self.home(snapshot)) for kind in ("Builder", "BuilderPod"))
        for environment in snapshot.all("Environment"):
            if environment.get("invalid"):
                findings.append(invalid(environment))
            elif environment["builder"]:
                own, own_pods = _made_for(environment, builders), _made_for(environment, pods)
                states.append(state := readiness(snapshot, environment, own, own_pods, BUILDER_STARTUP, "buildermgr"))
                if state.state == "broken":
                    message = f"Its builder cannot build: {state.cause}."
                    findings.append(Finding("error", "BuilderUnavailable", name_of(environment), message, state.fix))
        ready = sum(state.state == "ready" for state in states)
        message = f"{ready} of {counted(len(states), 'builder')} ready." if states else "No builders."
        stale = tokens.of_builders(snapshot, pods)
        waits = [stale.recheck_in, *(state.recheck_in for state in states)]
        return Result([*findings, *stale.findings], message, recheck_in=soonest(waits))


class Packages(BuilderManager):
    name = "buildermgr.packages"
    needs = ("watch packages.fission.io", "update packages.fission.io")

    def judge(self, snapshot: Snapshot) -> Result:
        packages = snapshot.all("Package")
        findings = [finding for package in packages if (finding := judge_package(snapshot, package))]
        rows = [
            {
                "name": each["name"],
                "environment": each["environment"][1],
                "status": each["status"] or "unknown",
                "updated": _since(each),
            }
            for each in packages
        ]
        waits = (
            _since(each) + STUCK_AFTER - snapshot.now for each in packages if each["status"] in ("pending", "running")
        )
        message = f"{counted(len(packages), 'package')}." if packages else "No packages."
        return Result(findings, message, {"builds": rows} if rows else None, soonest(w + 0.1 for w in waits if w > 0))


def judge_package(snapshot: Snapshot, package: Projection) -> Finding | None:
    name, status = name_of(package), package["status"]
    rebuild = f"fission package rebuild --name {package['name']} --namespace {package['namespace']}"
    if package.get("invalid"):
        return invalid(package)
    if status == "failed":
        message = (
            f"The build failed. Its log ends:\n{package['log']}" if package["log"] else "The build failed, with no log."
        )
        return Finding("error", "PackageBuildFailed", name, message, rebuild)
    if status not in ("pending", "running"):
        return None
    environment = referred(snapshot, "Environment", package)
    if environment is None:
        return not_found("Environment", package)
    if snapshot.served != NO and snapshot.now - _since(package) >= STUCK_AFTER:
        message = f"The build has been {status} for more than {span(STUCK_AFTER)}."
        if not environment["builder"]:
            fix = f"Set spec.builder.image and version 2 or 3: {kubectl('edit', environment)}"
            return Finding("warning", "BuildStuck", name, f"{message} Its Environment has no builder.", fix)
        return Finding("warning", "BuildStuck", name, message, rebuild)
    return None


def _made_for(environment: Projection, workloads: list[Projection]) -> list[Projection]:
    """A build waits for the builder of this very version of the Environment."""
    wanted = (environment["name"], environment["resourceVersion"])
    return [each for each in workloads if (each["environment"], each["resourceVersion"]) == wanted]


def _since(package: Projection) -> int:
    return int(package["updated"] or package["created"])
