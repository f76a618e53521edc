"""The commands of `plan --offboard`, run as they stand against Fission and Helm."""

import json
import os
import shlex
import subprocess

from controller.sandbox import programs
from nsdash.reading.offboarding_steps import FISSION_CHARTS
from tests.conformance.lab.site import PACKAGING
from tests.conformance.live.functions import create_environment, create_function, first_answer
from tests.support.product import COMMAND, environment
from tests.support.waiting import until

KINDS = ("poolmgr", "newdeploy")


def test_the_steps_leave_no_url_no_pod_and_nothing_of_ours(lab, mode, tmp_path):
    values = {"additionalFissionNamespaces": ["going", "staying"] if mode == "static" else []}
    with lab(mode, values | {"storagesvc.archivePruner.enabled": False}, ["going", "staying"]) as (site, app):
        for name in ("going", "staying"):
            site.label(name)
            app.wait(name, served="yes")
            create_environment(site, name)
            for kind in KINDS:
                text = create_function(site, name, kind)
                assert first_answer(site, f"/{name}/{kind}") == (200, text)

        (tmp_path / "nsdash").write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
        (tmp_path / "nsdash").chmod(0o700)
        folders = [tmp_path, programs.find("kubectl").parent, programs.fetch(PACKAGING) / "bin", os.defpath]
        own = {"PATH": os.pathsep.join(map(str, folders)), "KUBECONFIG": str(site.kubeconfig), "HOME": str(tmp_path)}
        for step in json.loads(app.run("plan", "--offboard", "going", "-o", "json").stdout)["steps"]:
            # The lab has no way out, so the same chart comes from Fission's source.
            line = step["command"].replace(f"fission-all --repo {FISSION_CHARTS}", str(site.release.chart))
            variables = environment(**app.settings) | own
            done = subprocess.run(["sh", "-c", line], env=variables, cwd=tmp_path, capture_output=True, text=True)
            assert line and done.returncode == 0, (step, done.stdout, done.stderr)

        assert done.stdout == "going is removed.\n"
        assert site.ours("going") == []
        until(lambda: not site.request("GET", site.path("Pod", "", "going"))["items"], 120, "its pods to end")
        until(lambda: [site.call(f"/going/{kind}", timeout=5)[0] for kind in KINDS] == [404, 404], 120, every=1)
        until(lambda: site.call("/staying/newdeploy", timeout=5)[0] == 200, 120, every=1)
