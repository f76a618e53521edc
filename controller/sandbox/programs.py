"""Finds the programs that the sandbox runs, or fetches them once from conda-forge."""

import asyncio
import fcntl
import os
import platform
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from controller.basics.errors import StartupError
from controller.basics.text import one_line


@dataclass(frozen=True)
class Bundle:
    """Packages from conda-forge that are installed together, into a folder of this name."""

    name: str
    packages: tuple[str, ...]


CONTROL_PLANE = Bundle("kubernetes-1.34", ("kubernetes-server=1.34", "kubernetes-client=1.34", "etcd"))


def find(program: str) -> Path:
    """A control-plane program: from KUBEBUILDER_ASSETS, from PATH, or else fetched."""
    for folders in (os.environ.get("KUBEBUILDER_ASSETS"), os.environ.get("PATH")):
        if folders and (found := shutil.which(program, path=folders)):
            return Path(found).absolute()
    try:
        return fetch(CONTROL_PLANE) / "bin" / program
    except StartupError as error:
        raise StartupError(
            f"{program} was not found, and {error}. Put etcd, kube-apiserver and kube-controller-manager on "
            "PATH or in the folder that KUBEBUILDER_ASSETS names, or use a cluster of your own with `nsdash up`."
        ) from None


def fetch(bundle: Bundle, root: Path | None = None) -> Path:
    """The folder that holds the bundle, installed on first use."""
    root = root or Path(os.environ.get("NSDASH_CACHE_DIR") or user_cache_path("nsdash"))
    prefix = root / bundle.name
    complete = prefix / ".complete"
    if complete.exists():
        return prefix
    try:
        root.mkdir(parents=True, exist_ok=True)
        with (root / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # Parallel test runs share the folder.
            if not complete.exists():
                print(f"Fetching {', '.join(bundle.packages)} from conda-forge into {prefix}", file=sys.stderr)
                _install_on_a_new_loop(bundle, prefix)
                complete.touch()
    except ImportError:
        raise StartupError("fetching it needs the `demo` extra (pip install py-rattler)") from None
    except Exception as error:
        system = f"{platform.system()} {platform.machine()}"
        raise StartupError(f"conda-forge did not supply it for {system} ({one_line(error)[:200]})") from None
    return prefix


def _install_on_a_new_loop(bundle: Bundle, prefix: Path) -> None:
    """`asyncio.run` refuses a thread whose event loop is running, so a caller on such a thread gets a second one."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        asyncio.run(_install(bundle, prefix))  # On this thread, so that Ctrl-C ends it.
    else:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(asyncio.run, _install(bundle, prefix)).result()


async def _install(bundle: Bundle, prefix: Path) -> None:
    from rattler import VirtualPackage, install, solve

    records = await solve(["conda-forge"], bundle.packages, virtual_packages=VirtualPackage.detect())
    print(f"Downloading {sum(record.size or 0 for record in records) / 1e6:.0f} MB", file=sys.stderr)
    await install(records, prefix, show_progress=True)
