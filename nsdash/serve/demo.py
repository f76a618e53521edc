"""`nsdash demo`: `up` on a throwaway control plane with sample tenants."""

import os
import shlex
import shutil

from controller.basics.errors import StartupError
from controller.profiles import shipped
from controller.sandbox import dynamic_mode, fission, programs, samples
from controller.sandbox.cluster import Sandbox
from controller.tenant_status import shipped as for_statuses
from nsdash.config import datadir
from nsdash.serve import listening
from nsdash.startup import process

# Every other setting describes the user's own cluster and database, which the demo must not reach.
KEPT = ("NSDASH_ADMIN_PASSWORD", "NSDASH_CACHE_DIR", "NSDASH_REMOVAL_", "NSDASH_LOG_", "NSDASH_ALLOWED_HOSTS")
DROPPED = ("NSDASH_", "FISSION_", "DATABASE_URL", "REDIS_URL", "KUBECONFIG")


def run(host: str, port: int) -> None:
    root = datadir.prepare()
    folder = root / datadir.DEMO_FOLDER
    busy = "Another `nsdash demo` is already running. Stop it, or set NSDASH_DATA_DIR."
    with process.exclusive(root / "demo.lock", busy), listening.listen(host, port) as listeners:
        marker = folder / "made-by-nsdash-demo"
        if folder.exists() and not marker.exists():
            raise StartupError(
                f"{folder} was not made by the demo, which would empty it. Move it, or set NSDASH_DATA_DIR."
            )
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(mode=0o700)
        marker.touch()
        try:
            sandbox = Sandbox(folder / "cluster")
            ignored = _drop_settings()
            os.environ["NSDASH_DATA_DIR"] = str(folder)
            os.environ.setdefault("NSDASH_REMOVAL_GRACE", "10")
            os.environ.setdefault("NSDASH_LOG_LEVEL", "WARNING")  # Or the password would scroll away.
            os.environ |= {"NSDASH_OWNER_LABEL": "team", "NSDASH_CLUSTER_NAME": "demo"}
            os.environ |= {"NSDASH_TRAFFIC": "direct", "NSDASH_TRAFFIC_INTERVAL": "2s"}
            config = process.configure(kubeconfig=str(sandbox.kubeconfig))
            from nsdash.serve import demo_history, embedded  # They import models, so Django must be set up first.
            from nsdash.startup import schema

            process.announce("Starting a sample cluster on loopback. Your own cluster is not touched.")
            if ignored:
                process.announce(f"The demo ignores these settings: {', '.join(ignored)}. `nsdash up` obeys them.")
            with sandbox:
                samples.install(sandbox)
                samples.install_the_rest(sandbox)
                dynamic_mode.switch_on(sandbox)
                fission.install_crds(sandbox, [shipped.definition(), for_statuses.definition()])
                for manifest in shipped.starter(config.fission_namespace):
                    sandbox.create(manifest)
                datadir.prepare()
                schema.migrate()  # The samples' history is written from another thread, which must find its tables.
                with dynamic_mode.tenant_controller(sandbox), samples.live_traffic(sandbox, first=demo_history.fill_in):
                    embedded.run(config, host, port, listeners=listeners, epilogue=_things_to_try(sandbox))
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _drop_settings() -> list[str]:
    """Take the user's own settings out of the environment. Returns those that a user might expect to apply."""
    names = sorted(name for name in os.environ if name.startswith(DROPPED) and not name.startswith(KEPT))
    were_set = [name for name in names if os.environ.pop(name)]
    # The demo's folder lies in the data folder, and it says anyway that it does not touch the user's cluster.
    return [name for name in were_set if name not in ("NSDASH_DATA_DIR", "KUBECONFIG")]


def _things_to_try(sandbox: Sandbox) -> list[str]:
    try:
        program = "kubectl" if shutil.which("kubectl") else str(programs.find("kubectl"))
    except StartupError:
        program = "kubectl"
    kubectl = shlex.join([program, "--kubeconfig", str(sandbox.kubeconfig)])
    return [
        f"Kubeconfig: {sandbox.kubeconfig}",
        "",
        "With the dashboard open, onboard a namespace:",
        f"  {kubectl} label namespace {samples.UNLABELLED} fission.io/managed=true",
        "Then offboard it. nsdash waits until its functions are gone:",
        f"  {kubectl} label namespace {samples.UNLABELLED} fission.io/managed-",
        f"  {kubectl} delete httptriggers,functions --all -n {samples.UNLABELLED}",
        "Or move a tenant to another profile:",
        f"  {kubectl} label namespace sample-healthy tier=small --overwrite",
        "",
        "Ctrl-C stops everything and deletes the sample cluster.",
    ]
