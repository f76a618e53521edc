"""What each image name means in the lab: a few files on an otherwise empty root, made by bubblewrap."""

import sys
from dataclasses import dataclass
from pathlib import Path

from controller.sandbox import programs

BUBBLEWRAP = programs.Bundle("lab-1", ("bubblewrap",))
RUNTIME, SERVER, BUILDER = "lab/runtime", "lab/server", "lab/builder"
CONNECTOR = "redis-http-connector"  # Of fission/keda-connectors. Only one test needs it.
CODE = "lab/code"  # The one image that can be a volume.
KILLED = 137  # The lab has no memory limits, so the kubelet reports this exit code as an OOM kill.
_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Image:
    sandbox: list
    entrypoint: list


class Images:
    def __init__(self, fission_programs):
        python = Path(sys.executable).resolve()
        system = {path: path for path in ("/usr", "/bin", "/lib", "/lib64", sys.base_prefix) if Path(path).exists()}
        ours = system | {"/runtime.py": _HERE / "runtime.py"}
        builder = {"/builder": fission_programs / "builder", "/build": _HERE / "build"}
        self._images = {
            "fission/fission-bundle": _image({"/fission-bundle": fission_programs / "fission-bundle"}),
            "fission/fetcher": _image({"/fetcher": fission_programs / "fetcher"}),
            "fission/keda-redis-http-connector": _image({"/connector": fission_programs / CONNECTOR}, "/connector"),
            BUILDER: _image(system | builder),
            RUNTIME: _image(ours, python, "-I", "/runtime.py"),
            SERVER: _image(ours, python, "-I", "/runtime.py", "from a container"),
            "lab/outdated": _image(ours, "/usr/bin/env", "OUTDATED=1", python, "-I", "/runtime.py"),
            "lab/done": _image(system, "/bin/true"),
            "lab/slow": _image(system, "/bin/sleep", "15"),
            "lab/silent": _image(system, "/bin/sleep", "infinity"),
            "lab/crash": _image(system, "/bin/false"),
            "lab/hungry": _image(system, "/bin/sh", "-c", f"exit {KILLED}"),
        }

    def find(self, reference):
        """By its last two parts, whatever the registry and the tag."""
        return self._images.get("/".join(reference.split("/")[-2:]).partition(":")[0])


def _image(files, *entrypoint):
    # Without the first two flags, killing bubblewrap would leave the program running.
    flags = ["--die-with-parent", "--unshare-pid", "--dev", "/dev", "--tmpfs", "/tmp", "--chdir", "/"]
    sandbox = [programs.fetch(BUBBLEWRAP) / "bin" / "bwrap", *flags]
    for target, source in (files | {"/etc/resolv.conf": "/etc/resolv.conf"}).items():
        sandbox += ["--ro-bind", source, target]
    return Image(sandbox, list(entrypoint))
