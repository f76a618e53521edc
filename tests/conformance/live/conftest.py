import os
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.conformance.lab import network
from tests.conformance.lab.site import STORAGESVC, Release, Site
from tests.conformance.scenario import MODES
from tests.support.chart import install_chart_account
from tests.support.product import Nsdash

if "LAB_PROGRAMS" not in os.environ:
    raise pytest.UsageError("Start these tests with `make conformance`.")
RELEASE = Release(Path(os.environ["LAB_PROGRAMS"]), Path(os.environ["LAB_CHECKOUT"]))
NEED_TENANCY = ["test_dynamic.py", "test_pruner.py", "test_traffic.py", "test_ways_in.py"]
collect_ignore = [] if RELEASE.has_tenancy else NEED_TENANCY
collect_ignore += [] if RELEASE.name == "main" else ["test_main_branch.py"]
collect_ignore += ["test_dry_runs.py"] if RELEASE.name == "main" else []
collect_ignore += [] if os.environ["LAB_EARLIER_PROGRAMS"] else ["test_preflight.py"]


def pytest_generate_tests(metafunc):
    if "mode" in metafunc.fixturenames:
        modes = ["dynamic"] if RELEASE.name == "main" else MODES if RELEASE.has_tenancy else ["static"]
        metafunc.parametrize("mode", modes, scope="module")


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """Makes a new cluster with running Fission, and an nsdash that has only its chart's account."""
    network.prepare(tmp_path_factory.mktemp("network"))

    @contextmanager
    def start(mode, values, namespaces=(), chart=(), release=RELEASE, **settings):
        """`namespaces` are created first, since Fission's chart needs those that it lists. `chart` is for nsdash's."""
        folder = tmp_path_factory.mktemp(mode)
        with Site(folder / "cluster", release) as site:
            for name in namespaces:
                site.namespace(name, labelled=False)
            site.install(values | ({"tenancy.mode": mode} if release.has_tenancy else {}))
            archives = {"NSDASH_STORAGESVC_URL": STORAGESVC, "NSDASH_STORAGESVC_KEY": site.master_key()}
            account = install_chart_account(site, "checkSecrets=true", *chart)
            traffic = {"NSDASH_TRAFFIC": "direct", "NSDASH_TRAFFIC_INTERVAL": 1}  # As in a pod, but more often.
            settings = {"NSDASH_RECONCILE_INTERVAL": 2, "NSDASH_CHECK_SECRETS": "true"} | traffic | settings
            with Nsdash(folder / "nsdash", account, **settings, **archives) as app:
                yield site, app.start()

    return start
