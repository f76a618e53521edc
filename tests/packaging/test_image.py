"""No Docker engine is needed: the image's own steps are run directly, and Compose only reads its file."""

import json
import os
import re
import shutil
import subprocess

from controller.sandbox import programs
from controller.sandbox.processes import Process
from tests.support.needs import ROOT
from tests.support.product import environment

DOCKERFILE = (ROOT / "docker/Dockerfile").read_text()


def instructions(name, text=DOCKERFILE):
    return re.findall(rf"^{name} (.*)", text, re.MULTILINE)


def test_the_images_install_steps_entry_point_and_health_check_work(cluster, nsdash, tmp_path):
    build, source, prefix = DOCKERFILE.rpartition("\nFROM")[0], tmp_path / "src", tmp_path / "opt"
    source.mkdir()
    for *names, target in map(str.split, instructions("COPY", build)):
        for name in names:
            (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / target)
    for command in instructions("RUN", build):
        subprocess.run(command.replace("/opt/nsdash", str(prefix)), shell=True, check=True, cwd=source)
    shutil.rmtree(source)

    command = [*json.loads(instructions("ENTRYPOINT")[0]), *json.loads(instructions("CMD")[0])]
    command = [*(part.replace("0.0.0.0", "127.0.0.1") for part in command), "--port", nsdash.port]
    variables = environment(**nsdash.settings, PYTHONPATH="", PATH=prefix / "bin")
    probe = json.loads(instructions("HEALTHCHECK CMD")[0].replace("8000", str(nsdash.port)))
    nsdash.processes["image"] = Process(command, tmp_path / "image.log", env=variables, cwd="/")
    nsdash.processes["image"].start(lambda: subprocess.run(probe, env=variables, capture_output=True).returncode == 0)
    cluster.namespace("from-the-image")
    assert subprocess.run(["nsdash", "wait", "from-the-image"], env=variables, cwd="/").returncode == 0
    assert "from-the-image" in nsdash.sign_in().get(nsdash.url).text
    assert instructions("USER") == ["10001"]


def test_the_compose_file_is_valid_and_only_workers_get_the_kubeconfig(tmp_path):
    compose = next(
        path
        for path in programs.fetch(programs.PACKAGING).rglob("docker-compose")
        if os.access(path, os.X_OK) and path.is_file()
    )
    command = [compose, "--file", ROOT / "docker/compose.yaml", "config", "--format", "json"]
    given = {"HOME": str(tmp_path), "POSTGRES_PASSWORD": "p", "NSDASH_KUBECONFIG": "/k"}
    assert "NSDASH_SECRET_KEY" in subprocess.run(command, env=given, capture_output=True, text=True).stderr
    services = json.loads(subprocess.check_output(command, env=given | {"NSDASH_SECRET_KEY": "k"}))["services"]
    assert services.keys() == {"migrate", "web", "worker", "postgres", "valkey"}
    assert [name for name, service in services.items() if "secrets" in service] == ["worker"]
