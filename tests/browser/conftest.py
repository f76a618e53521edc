import pytest

from tests.browser.timers import keep_notes
from tests.support.browser import chromium, signed_in_page
from tests.support.product import Nsdash


@pytest.fixture(scope="module")
def app(cluster, tmp_path_factory):
    components = "tests.support.components.Moody"
    with Nsdash(
        tmp_path_factory.mktemp("nsdash"),
        cluster.kubeconfig,
        NSDASH_REMOVAL_GRACE="10m",
        NSDASH_COMPONENTS=components,
    ) as product:
        yield product.start()


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def cookies(app):
    """Of one session for the file, since checking a password is slow on purpose."""
    return [{"name": name, "value": value, "url": app.url} for name, value in app.sign_in().cookies.items()]


@pytest.fixture
def page(browser, app, cookies):
    """Signed in. Any script error, policy violation or request to another site fails the test."""
    page = signed_in_page(browser, app.url, cookies, permissions=["clipboard-read", "clipboard-write"])
    keep_notes(page)
    problems = []
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("console", lambda message: "Content Security Policy" in message.text and problems.append(message.text))
    page.on("request", lambda request: request.url.startswith((app.url, "data:")) or problems.append(request.url))
    yield page
    page.context.close()
    assert problems == []
