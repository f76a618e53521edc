import pytest

from tests.support.chart import install_chart_account
from tests.support.cluster import Cluster
from tests.support.product import Nsdash
from tests.support.production import Production


@pytest.fixture(scope="module", params=["embedded", "production"])
def deploy(request):
    """Makes the product in each configuration. In production it has only the chart's ServiceAccount."""

    def production(folder, cluster, **settings):
        values = [
            f"fission.{part}Namespace={settings.get(f'FISSION_{part.upper()}_NAMESPACE', '')}"
            for part in ("function", "builder")
        ]
        return Production(
            folder, install_chart_account(cluster, *values), request.getfixturevalue("services"), **settings
        )

    def embedded(folder, cluster, **settings):
        return Nsdash(folder, cluster.kubeconfig, **settings)

    return production if request.param == "production" else embedded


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
        tmp_path_factory.mktemp("nsdash"), site, NSDASH_COMPONENTS=components, NSDASH_COMPONENT_TIMEOUT=8
    ) as product:
        yield product.start()
