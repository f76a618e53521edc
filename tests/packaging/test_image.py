"""No Docker engine is needed: the image's own steps are run directly, and Compose only reads its file."""

import json
import os
import re
import shutil
import subprocess

import pytest

from controller.sandbox import programs
from controller.sandbox.processes import Process
from tests.support.chart import PACKAGING
from tests.support.cluster import PROVISIONED
from tests.support.needs import ROOT
from tests.support.product import environment
from tests.support.production import Production
from tests.support.waiting import until

DOCKERFILE = (ROOT / "docker/Dockerfile").read_text()


def instructions(name, text=DOCKERFILE):
    return re.findall(rf"^{name} (.*)", text, re.MULTILINE)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """What the image's build stage installs. The development environment would hide an undeclared dependency."""
    build = DOCKERFILE.rpartition("\nFROM")[0]
    source, prefix = tmp_path_factory.mktemp("src"), tmp_path_factory.mktemp("opt")
    for *names, target in map(str.split, instructions("COPY", build)):
        for name in names:
            (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / target)
    # pip keeps the user's settings for its index, and would not install what it finds on PYTHONPATH.
    variables = os.environ | {"PYTHONPATH": "", "PIP_COMPILE": "false"}
    for command in instructions("RUN", build):
        subprocess.run(command.replace("/opt/nsdash", str(prefix)), shell=True, check=True, cwd=source, env=variables)
    shutil.rmtree(source)
    return prefix


def only_from(prefix):
    return {"PYTHONPATH": "", "PATH": prefix / "bin"}


def test_the_install_sees_neither_the_checkout_nor_the_development_environment(prefix, tmp_path):
    def python(code):
        variables = environment(**only_from(prefix))
        return subprocess.run(["python", "-c", code], env=variables, cwd=tmp_path, capture_output=True, text=True)

    for package in ("nsdash", "controller", "django"):
        assert python(f"import {package}; print({package}.__file__)").stdout.startswith(str(prefix))
    assert "No module named 'tests'" in python("import tests").stderr
    assert "No module named 'pytest'" in python("import pytest").stderr


def test_the_images_entry_point_and_health_check_work(prefix, cluster, nsdash, tmp_path):
    command = [*json.loads(instructions("ENTRYPOINT")[0]), *json.loads(instructions("CMD")[0])]
    command = [*(part.replace("0.0.0.0", "127.0.0.1") for part in command), "--port", nsdash.port]
    variables = environment(**nsdash.settings, **only_from(prefix))
    probe = json.loads(instructions("HEALTHCHECK CMD")[0].replace("8000", str(nsdash.port)))
    nsdash.processes["image"] = Process(command, tmp_path / "image.log", env=variables, cwd="/")
    nsdash.processes["image"].start(lambda: subprocess.run(probe, env=variables, capture_output=True).returncode == 0)
    cluster.namespace("from-the-image")
    assert subprocess.run(["nsdash", "wait", "from-the-image"], env=variables, cwd="/").returncode == 0
    assert "from-the-image" in nsdash.sign_in().get(nsdash.url).text
    assert instructions("USER") == ["10001"]


def test_temporary_files_have_a_place_under_a_read_only_root():
    """SQLite's and Python's last resort is the working folder. Without one, the first migration fails."""
    assert instructions("WORKDIR")[-1:] == instructions("VOLUME") == ["/data"]


def test_production_works_with_only_the_images_packages(prefix, cluster, services, tmp_path):
    with Production(tmp_path, cluster.kubeconfig, services, workers=1, **only_from(prefix)) as app:
        app.command = [prefix / "bin" / "nsdash"]
        app.start()
        with app.socket() as socket:
            cluster.namespace("in-production")
            update = {"name": "in-production", "phase": "active"}
            until(lambda: update in json.loads(socket.recv(30)).get("namespaces", ()), what="a live update")
        assert cluster.our_names("in-production") == PROVISIONED
        assert "in-production" in app.sign_in().get(f"{app.url}/namespaces/").text

        doctor = app.run("doctor", "--output", "json")
        assert doctor.returncode == 0, doctor.stdout + doctor.stderr
        said = {check["name"]: check["message"] for check in json.loads(doctor.stdout)["items"]}
        assert (said["database"], said["broker"]) == ("PostgreSQL, migrated.", "It answers.")


def test_the_compose_file_is_valid_and_only_workers_get_the_kubeconfig(tmp_path):
    compose = next(
        path
        for path in programs.fetch(PACKAGING).rglob("docker-compose")
        if os.access(path, os.X_OK) and path.is_file()
    )
    command = [compose, "--file", ROOT / "docker/compose.yaml", "config", "--format", "json"]
    given = {"HOME": str(tmp_path), "POSTGRES_PASSWORD": "p", "NSDASH_KUBECONFIG": "/k"}
    assert "NSDASH_SECRET_KEY" in subprocess.run(command, env=given, capture_output=True, text=True).stderr
    services = json.loads(subprocess.check_output(command, env=given | {"NSDASH_SECRET_KEY": "k"}))["services"]
    assert services.keys() == {"migrate", "web", "worker", "postgres", "valkey"}
    assert [name for name, service in services.items() if "secrets" in service] == ["worker"]
