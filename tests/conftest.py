import gc

import pytest

from tests.support.cluster import Cluster
from tests.support.fission_sources import FIXTURES, Own, Real
from tests.support.product import Nsdash
from tests.support.services import Services

# `make conformance` names its folder, which overrides this.
collect_ignore = ["conformance/live", *([] if FIXTURES else ["test_stand_ins.py"])]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A real control plane, shared by the tests of one file."""
    with Cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture
def nsdash(cluster, tmp_path):
    """`nsdash up` with a new database, not started yet."""
    with Nsdash(tmp_path, cluster.kubeconfig) as product:
        yield product


@pytest.fixture(scope="session")
def services():
    """Real PostgreSQL and Valkey. Each install gets a database of its own in them."""
    with Services() as running:
        yield running


@pytest.fixture(scope="module")
def fission_source(request):
    """Gives Fission's CRDs, installs and sample applications."""
    return request.param()


def pytest_generate_tests(metafunc):
    if "fission_source" in metafunc.fixturenames:
        sources = [Own, Real] if FIXTURES and metafunc.definition.get_closest_marker("also_real") else [Own]
        metafunc.parametrize("fission_source", sources, ids=[each.name for each in sources], indirect=True)


def pytest_configure(config):
    gc.set_threshold(100_000, 10, 10)  # As the command does.
    config.addinivalue_line("markers", "also_real: runs again on Fission's own files when FISSION_FIXTURES is set")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The slow files go first, so that the quick ones fill the gaps at the end."""
    slow = ("browser", "conformance", "e2e", "faults", "kube", "lifecycle", "packaging", "upgrade")
    items.sort(key=lambda item: item.path.parent.name not in slow)


def pytest_ignore_collect(collection_path, config):
    """A count of faults chooses the soak in place of the suite that has each fault once."""
    is_soaking = config.getoption("--fault-count") > 0
    return True if collection_path.name == ("test_faults.py" if is_soaking else "test_soak.py") else None


def pytest_addoption(parser):
    parser.addoption("--fault-count", type=int, default=0, help="Run the soak, with this many faults.")
    parser.addoption("--faults", choices=("short", "full"), default="short", help="How much of the fault suite to run.")
    parser.addoption("--fault-seed", type=int, default=1, help="Seeds the fault suite's random changes.")
