"""Runs the tests in live/ inside new network, mount and process namespaces. Other arguments go to pytest."""

import argparse
import os
import shutil
import sys
from pathlib import Path

from controller.basics.errors import StartupError
from controller.sandbox import programs
from tests.conformance.lab.images import BUBBLEWRAP
from tests.conformance.lab.site import PROGRAMS, Release
from tests.support.chart import PACKAGING
from tests.support.prometheus import PROMETHEUS
from tests.support.services import SERVICES


def main():
    parser = argparse.ArgumentParser(prog="make conformance PROGRAMS=… CHECKOUT=…", usage="%(prog)s")
    parser.add_argument("--programs", default="")
    parser.add_argument("--checkout", default="")
    for option in ("--earlier-programs", "--earlier-checkout", "--examples"):
        parser.add_argument(option, type=lambda text: Path(text).expanduser().resolve(strict=True))
    parser.add_argument("--scenarios", default="*")
    given, others = parser.parse_known_args()
    release = Release(Path(given.programs).expanduser().resolve(), Path(given.checkout).expanduser().resolve())
    if not given.programs or any(not os.access(release.programs / name, os.X_OK) for name in PROGRAMS):
        parser.error(f"PROGRAMS must be a folder with Fission's programs {', '.join(PROGRAMS)}")
    if not given.checkout or not (release.chart / "Chart.yaml").exists():
        parser.error("CHECKOUT must be a checkout of Fission, with charts/fission-all")
    if sys.platform != "linux" or not all(map(shutil.which, ("unshare", "nsenter", "ip"))):
        parser.error("the lab needs Linux, with unshare and nsenter (util-linux) and ip (iproute2) on PATH")
    if (built := release.built_version()) not in ("", release.version):
        parser.error(f"the programs are Fission {built}, but the checkout is {release.version}")

    # There is no way out of the lab, so everything is fetched first.
    try:
        for bundle in (programs.CONTROL_PLANE, PACKAGING, BUBBLEWRAP, PROMETHEUS, SERVICES):
            programs.fetch(bundle)
    except StartupError as error:
        parser.error(f"a program could not be fetched: {error}")
    os.environ |= {"LAB_PROGRAMS": str(release.programs), "LAB_CHECKOUT": str(release.checkout)}
    os.environ["LAB_SCENARIOS"] = given.scenarios
    for name in ("earlier_programs", "earlier_checkout", "examples"):
        os.environ[f"LAB_{name.upper()}"] = str(getattr(given, name) or "")
    isolate = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if os.geteuid() != 0:
        isolate.append("--map-root-user")
    pytest = [sys.executable, "-m", "pytest", str(Path(__file__).with_name("live")), "-v", "--timeout=1800", *others]
    os.execvp("unshare", [*isolate, *pytest])


main()
