"""Single sign-on in Chromium, against a real provider, with nsdash behind a proxy at /nsdash/."""

import re
import signal
import time
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from controller.sandbox.processes import free_port
from tests.browser.timers import keep_notes, refresh_only_on_hints
from tests.support.browser import sign_in
from tests.support.front_proxy import FrontProxy
from tests.support.product import Nsdash
from tests.support.provider import Provider


@pytest.fixture(scope="module")
def site(cluster, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("sso"), free_port()
    public = f"http://127.0.0.1:{port}/nsdash"
    with Provider(folder, f"{public}/sso/callback/") as provider:
        settings = provider.settings | {
            "NSDASH_PUBLIC_URL": f"{public}/",
            "NSDASH_OWNER_LABEL": "example.com/team",
            "NSDASH_OIDC_ADMIN_GROUPS": "Platform Admins",
            "NSDASH_OIDC_OPERATOR_GROUPS": "ops",
            "NSDASH_OIDC_OWNER_GROUPS": "acme:blog=blog-team",
            "NSDASH_CLUSTER_NAME": "eu-prod",
        }
        with (
            Nsdash(folder / "nsdash", cluster.kubeconfig, **settings) as app,
            FrontProxy(port, "/nsdash", app.url) as proxy,
        ):
            for name in ("shop", "blog"):
                cluster.namespace(name, **{"example.com/team": f"{name}-team"})
            app.start().wait("shop")
            yield SimpleNamespace(app=app, provider=provider, proxy=proxy, url=public)


@pytest.fixture
def visitor(browser, site):
    """Opens a browser that is signed in nowhere. A script error, or a missing file, fails the test."""
    contexts, problems = [], []

    def new():
        contexts.append(browser.new_context(base_url=f"{site.url}/"))
        # Another application has the root of this host.
        others = [
            {"name": name, "value": "x" * 32, "url": site.url.removesuffix("nsdash")}
            for name in ("sessionid", "csrftoken")
        ]
        contexts[-1].add_cookies(others)
        page = contexts[-1].new_page()
        keep_notes(page)
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("response", lambda response: response.status == 404 and problems.append(response.url))
        return page

    yield new
    for context in contexts:
        context.close()
    assert problems == []


def through_the_provider(page, name, path="namespaces/"):
    page.goto(path)
    page.get_by_role("link", name="Continue with single sign-on").click()
    page.get_by_label("Who are you?").fill(name)
    page.get_by_role("button", name="Go on").click()
    return page


def names(page):
    return page.locator("tbody th a")


def test_a_team_sees_the_namespaces_that_carry_its_label_and_follows_that_live(site, visitor, cluster):
    site.provider.know("ana", groups=["shop-team"])
    page = visitor()
    refresh_only_on_hints(page)
    through_the_provider(page, "ana", "namespaces/?sort=-name")
    expect(page).to_have_url(f"{site.url}/namespaces/?sort=-name")
    expect(names(page)).to_have_text(["shop"])
    expect(page.locator("#link")).to_have_text("Live")
    expect(page.locator("footer")).to_contain_text("sso:ana (viewer)")
    expect(page.locator("#cluster")).to_have_text("eu-prod")
    expect(page.get_by_role("button", name="Resync")).to_have_count(0)
    cluster.namespace("cart", **{"example.com/team": "shop-team"})
    expect(names(page)).to_have_text(["shop", "cart"])
    cluster.label("cart", "blog-team", "example.com/team")
    expect(names(page)).to_have_text(["shop"])

    [cookie] = [each for each in page.context.cookies(site.url + "/") if each["name"] == "nsdash_sessionid"]
    assert cookie["path"] == "/nsdash/" and 3000 < cookie["expires"] - time.time() <= 3600
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Password")).to_be_visible()
    history = site.app.get("/events", actor="sso:ana")["items"]
    assert [each["reason"] for each in history] == ["SignedOut", "SignedIn", "AccountCreated"]


@pytest.mark.parametrize("strips", [False, True])
def test_every_page_works_under_the_path_whether_the_proxy_strips_it_or_not(site, visitor, strips):
    site.proxy.strips = strips
    site.provider.know("root", groups=["Platform Admins"])
    page = through_the_provider(visitor(), "root")
    page.get_by_role("link", name="shop", exact=True).click()
    expect(page.locator("#link")).to_have_text("Live")
    page.get_by_role("button", name="Resync").click()
    expect(page.locator("#progress")).to_contain_text("Resynced shop")
    for path in ("", "namespaces/", "namespaces/shop/", "routes/?url=/x", "activity/", "admin/", "admin/auth/user/"):
        page.goto(path or "./")
        addresses = page.eval_on_selector_all(
            "a[href], form[action]", "all => all.map(e => e.href || e.getAttribute('action'))"
        )
        assert [each for each in addresses if not each.startswith((f"{site.url}/", "/nsdash/"))] == [], path
    page.goto("api/v1/docs")
    expect(page.get_by_text("/nsdash/api/v1/summary").first).to_be_visible()
    assert site.app.run("status", NSDASH_URL=site.url, NSDASH_TOKEN=site.app.token).returncode == 0
    assert [site.app.http.get(f"{base}/healthz").status_code for base in (site.url, site.app.url)] == [200, 200]


def test_groups_are_read_again_at_each_sign_in_and_also_from_userinfo(site, visitor):
    site.provider.know("bo", groups=["ops"], forged={"groups": None})
    first = through_the_provider(visitor(), "bo")
    expect(first.locator("footer")).to_contain_text("sso:bo (operator)")
    site.provider.know("bo", groups=[])
    second = through_the_provider(visitor(), "bo")
    expect(second.get_by_role("alert")).to_contain_text('the provider sent none in the claim "groups"')
    expect(first.get_by_label("Password")).to_be_visible()


def test_a_name_that_only_userinfo_has_is_used_and_refreshed(site, visitor):
    only_in_userinfo = dict.fromkeys(("preferred_username", "email"))
    for name in ("gil", "gil.renamed"):
        site.provider.know("gil", groups=["ops"], preferred_username=name, forged=only_in_userinfo)
        expect(through_the_provider(visitor(), "gil").locator("footer")).to_contain_text(f"sso:{name} (operator)")


def test_someone_who_is_refused_learns_why_and_can_use_another_account(site, visitor):
    site.provider.know("many", forged={"_claim_names": {"groups": "src1"}})
    site.provider.know("few", groups=["acme:blog"])
    page = through_the_provider(visitor(), "many")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("as many.*group overage"))
    page.get_by_role("link", name="Use another account").click()
    page.get_by_label("Who are you?").fill("few")
    page.get_by_role("button", name="Go on").click()
    expect(names(page).first).to_have_text("blog")


def test_a_scope_that_the_provider_refuses_is_named_with_its_setting(site, visitor):
    site.app.restart(NSDASH_OIDC_SCOPES="profile,teams")
    try:
        page = through_the_provider(visitor(), "anyone")
        expect(page.get_by_role("alert")).to_contain_text("NSDASH_OIDC_SCOPES")
    finally:
        site.app.restart(NSDASH_OIDC_SCOPES="")


@pytest.mark.parametrize(
    ("forged", "said"),
    [
        ({"aud": "another-client"}, "aud"),
        ({"aud": ["nsdash", "another-client"], "azp": "another-client"}, "azp"),
        ({"exp": int(time.time()) - 60}, "has expired"),
        ({"iss": "https://other.example"}, "iss"),
        ({"nonce": "another"}, "nonce"),
    ],
    ids=["audience", "party", "expired", "issuer", "nonce"],
)
def test_a_bad_id_token_signs_nobody_in(site, visitor, forged, said):
    site.provider.know("eve", groups=["Platform Admins"], forged=forged)
    page = through_the_provider(visitor(), "eve")
    expect(page.get_by_role("alert")).to_contain_text(re.compile(f"ID token.*{said}"))
    assert page.request.get("api/v1/summary").status == 401
    assert site.app.get("/events", actor="sso:eve")["count"] == 0


def test_a_wrong_state_or_another_browsers_answer_signs_nobody_in(site, visitor):
    site.provider.know("cy", groups=["ops"])
    page, other = visitor(), visitor()
    address = page.request.get("sso/", max_redirects=0).headers["location"]
    page.request.post(site.provider.issuer.replace("/o", "/who/?next=/who/"), form={"name": "cy"})
    answer = page.request.get(address, max_redirects=0).headers["location"]
    for browser, returned in ((page, answer.replace("state=", "state=x")), (other, answer)):
        browser.goto(returned)
        expect(browser.get_by_role("alert")).to_contain_text("not started in this browser")
        assert browser.request.get("api/v1/summary").status == 401
    page.goto(answer)
    expect(page.locator("footer")).to_contain_text("sso:cy (operator)")
    page.goto(answer)
    expect(page.get_by_role("alert")).to_contain_text("not started in this browser")


def test_with_the_provider_down_local_sign_in_works_and_a_new_key_is_accepted(site, visitor):
    site.provider.know("di", groups=["ops"])
    page, midway = visitor(), visitor()
    address = midway.request.get("sso/", max_redirects=0).headers["location"]
    midway.request.post(site.provider.issuer.replace("/o", "/who/?next=/who/"), form={"name": "di"})
    answer = midway.request.get(address, max_redirects=0).headers["location"]
    assert "single sign-on" in site.app.run("doctor").stdout

    site.provider.process.child.send_signal(signal.SIGSTOP)
    page.goto("sso/")
    expect(page.get_by_role("alert")).to_contain_text("did not answer within 5 s")
    site.provider.process.stop()
    midway.goto(answer)
    expect(midway.get_by_role("alert")).to_contain_text("cannot be reached")
    assert "cannot be reached" in site.app.run("doctor").stdout
    sign_in(page)
    expect(page.locator("footer")).to_contain_text("admin (administrator)")

    site.provider.start()
    expect(through_the_provider(visitor(), "di").locator("footer")).to_contain_text("sso:di")


def test_a_session_ends_on_time_however_much_it_is_used(site, visitor):
    site.app.restart(NSDASH_OIDC_SESSION="4s")
    site.provider.know("flo", groups=["ops"])
    page = through_the_provider(visitor(), "flo")
    expect(page.locator("footer")).to_contain_text("sso:flo")
    kept = page.context.cookies()
    expect(page.get_by_label("Password")).to_be_visible()
    page.context.add_cookies([each | {"expires": -1} for each in kept])
    assert page.request.get("api/v1/summary").status == 401
    assert "Traceback" not in site.app.log()
