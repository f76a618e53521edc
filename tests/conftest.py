import pytest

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
