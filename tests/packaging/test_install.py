"""The product works from a wheel and from git, far from the checkout; and the demo cleans up."""

import re
import shlex
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support.needs import ROOT
from tests.support.product import COMMAND, Nsdash, environment
from tests.support.waiting import until


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """The working tree as a repository of its own, so that uncommitted changes count."""
    folder = tmp_path_factory.mktemp("checkout") / "nsdash"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    for arguments in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "test"],
    ):
        subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_nsdash_serves_its_pages_and_static_files(nsdash, cluster, checkout, tmp_path, source):
    requirement = f"git+file://{checkout}"
    if source == "wheel":
        subprocess.run(
            [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, checkout], check=True
        )
        requirement = next(tmp_path.glob("*.whl"))
    target = tmp_path / "site"
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", target]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, requirement], check=True)
    assert {path.name for path in target.iterdir() if "dist-info" not in path.name} == {
        "bin",
        "controller",
        "nsdash",
    }

    (target / "nsdash/static/nsdash/logo.svg").write_text("installed")  # To tell it from the checkout's.
    cluster.namespace(f"from-{source}")
    nsdash.start(PYTHONPATH=target).wait(f"from-{source}")
    client = nsdash.sign_in()
    page = client.get(f"{nsdash.url}/namespaces/").text
    assets = re.findall(r'"(/static/[^"]+)"', page)
    assert f"from-{source}" in page and assets
    assert all(client.get(nsdash.url + asset).ok for asset in assets)
    assert client.get(f"{nsdash.url}/static/nsdash/logo.svg").text == "installed"


def scan_the_demo(demo):
    kubeconfig = re.search(r"Kubeconfig: (.*)", demo.log())[1]
    scanned = demo.run("scan", "--kubeconfig", kubeconfig, NSDASH_TRAFFIC="direct").stdout
    assert "RouteConflict" in scanned and "RequestsFailing" in scanned and "Not checked" not in scanned


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_demo_prints_lines_that_work_and_leaves_no_process(tmp_path, how):
    demo = Nsdash(tmp_path, "/the/users/own/kubeconfig", DATABASE_URL="postgres://must-not-be-used/x")
    with demo:
        demo.spawn("demo", "demo", "--port", demo.port, ready=lambda: demo.http.get(f"{demo.url}/readyz").ok)
        children = psutil.Process(demo.processes["demo"].child.pid).children(recursive=True)
        assert len(children) >= 3
        for child in children:
            assert all(link.laddr.ip == "127.0.0.1" for link in child.net_connections())
        if how == signal.SIGINT:
            demo.http = demo.sign_in()
            demo.request = lambda method, path, **options: demo.http.request(
                method, f"{demo.url}/api/v1{path}", **options
            )
            samples = {"healthy": [], "failed-build": ["PackageBuildFailed"], "missing-function": ["FunctionNotFound"]}
            samples |= {"route-conflict": ["RouteConflict", "RouteShadowed"], "failing-requests": ["RequestsFailing"]}
            for name, reasons in samples.items():
                demo.wait(f"sample-{name}", reasons=reasons, served="yes")
            assert [notice["reason"] for notice in demo.get("/summary")["notices"]] == ["NotLabelled"]
            assert demo.get("/summary")["fission"]["mode"] == "dynamic"
            assert "ignores these settings: DATABASE_URL, NSDASH_RATE_LIMIT." in demo.log()
            scan_the_demo(demo)
            label, unlabel, delete, move = re.findall(r"^  (\S*kubectl .*)", demo.log(), re.MULTILINE)
            subprocess.run([*shlex.split(label), "--cache-dir", tmp_path], check=True)
            demo.wait("sample-unlabelled")
            subprocess.run([*shlex.split(unlabel), "--cache-dir", tmp_path], check=True)
            until(lambda: [h["reason"] for h in demo.wait("sample-unlabelled", "leaving")["holds"]] == ["StillServed"])
            subprocess.run([*shlex.split(delete), "--cache-dir", tmp_path], check=True)
            demo.wait("sample-unlabelled", "removed")
            subprocess.run([*shlex.split(move), "--cache-dir", tmp_path], check=True)
            until(lambda: "small" in [each["name"] for each in demo.wait("sample-healthy")["profiles"]])
        demo.stop(how)
        until(lambda: not any(child.is_running() and child.status() != "zombie" for child in children))


def test_the_demo_says_what_to_do_when_it_cannot_get_its_programs(tmp_path):
    (tmp_path / "rattler.py").write_text("raise ImportError")
    variables = environment(PATH="", NSDASH_DATA_DIR=tmp_path, NSDASH_CACHE_DIR=tmp_path / "cache")
    done = subprocess.run(
        [*COMMAND, "demo", "--port", "0"], env=variables, cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "KUBEBUILDER_ASSETS" in done.stderr and "py-rattler" in done.stderr
