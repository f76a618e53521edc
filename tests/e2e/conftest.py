import pytest

from tests.support.cluster import Cluster
from tests.support.product import Nsdash


@pytest.fixture(scope="module")
def deploy():
    """Makes the product, in each configuration that the lifecycle must hold in."""
    return Nsdash


@pytest.fixture(scope="module")
def site(deploy, tmp_path_factory):
    """A cluster for one file and one configuration."""
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def app(deploy, site, tmp_path_factory):
    """One running nsdash for the file. A test that changes its settings puts them back."""
    components = "tests.support.components.Moody, tests.support.components.Blocking"
    with deploy(
        tmp_path_factory.mktemp("nsdash"),
        site.kubeconfig,
        NSDASH_COMPONENTS=components,
        NSDASH_COMPONENT_TIMEOUT=8,
    ) as product:
        yield product.start()


@pytest.fixture(scope="module")
def install_nsdash():
    return lambda cluster, folder, **settings: Nsdash(folder, cluster.kubeconfig, **settings)
