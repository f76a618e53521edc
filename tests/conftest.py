import pytest

from controller.sandbox.services import Services
from tests.support.cluster import Cluster
from tests.support.product import Nsdash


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


def pytest_addoption(parser):
    parser.addoption("--faults", choices=("short", "full"), default="short", help="How much of the fault suite to run.")
    parser.addoption("--fault-seed", type=int, default=1, help="Seeds the fault suite's random changes.")
