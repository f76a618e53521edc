"""Each page's main job, the reconnect, and accessibility."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from controller.sandbox import fission, samples
from tests.support.browser import never_reloaded, visit
from tests.support.cluster import in_parallel
from tests.support.fission import working_function
from tests.support.waiting import until


@pytest.fixture(scope="module", autouse=True)
def sample_tenants(cluster, app):
    samples.install(cluster)
    app.wait("sample-route-conflict", reasons=["RouteConflict", "RouteShadowed"])


def test_the_overview_leads_from_a_cause_to_a_fix_that_can_be_copied(page):
    visit(page, "/")
    expect(page.locator("#controller")).to_contain_text("label mode")
    expect(page.locator("#notices")).to_contain_text("sample-unlabelled")
    page.get_by_role("link", name="1 namespace: Route conflict").click()
    page.get_by_role("link", name="sample-route-conflict").click()
    expect(page.locator("#link")).to_have_text("Live")
    page.get_by_role("button", name="Copy").first.click()
    assert (
        page.evaluate("navigator.clipboard.readText()") == "kubectl edit -n sample-route-conflict httptrigger/checkout"
    )


def test_live_updates_keep_the_selection_focus_and_scroll_and_bulk_actions_work(page, cluster, app):
    in_parallel(cluster.namespace, [f"bulk-{number:02}" for number in range(1, 56)])
    app.wait_count("active", 55, q="bulk-")
    visit(page, "/namespaces/")
    page.keyboard.press("/")
    page.keyboard.type("bulk")
    expect(page).to_have_url(re.compile(r"\?q=bulk$"))
    expect(page.locator("h1")).to_have_text("Namespaces 55")
    page.get_by_label("Select bulk-02").check()
    last = page.get_by_label("Select bulk-40")
    last.focus()
    page.keyboard.press("Space")
    place = last.bounding_box()["y"]
    cluster.namespace("bulk-00")
    expect(page.get_by_role("row").filter(has_text="bulk-00")).to_contain_text("active")
    expect(last).to_be_checked()
    expect(last).to_be_focused()
    assert abs(last.bounding_box()["y"] - place) < 60 < page.evaluate("scrollY")

    page.get_by_role("button", name="Pause").click()
    page.get_by_role("dialog").get_by_label("Reason").fill("maintenance")
    page.keyboard.press("Enter")
    expect(page.get_by_role("row").filter(has_text="paused")).to_have_count(2)
    page.get_by_label("Select bulk-02").check()
    last.check()
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("row").filter(has_text="paused")).to_have_count(0)
    page.get_by_label("All 56 that match").check()
    page.get_by_role("button", name="Resync selected").click()
    page.get_by_role("button", name="Resync 56 namespaces").click()
    expect(page.locator("#progress")).to_contain_text("Resynced 56 of 56")
    assert never_reloaded(page)


def test_a_selection_survives_paging_and_sorting(page, cluster, app):
    in_parallel(cluster.namespace, [f"paged-{number:02}" for number in range(51)])
    app.wait_count("active", 51, q="paged-")
    visit(page, "/namespaces/?q=paged-")
    page.get_by_label("Select paged-00").check()
    page.get_by_role("link", name="Next").click()
    page.get_by_label("Select paged-50").check()
    expect(page.locator("#selected")).to_have_text("2 selected (1 not shown)")
    page.get_by_role("link", name="Health").click()
    expect(page.get_by_label("Select paged-00")).to_be_checked()
    page.get_by_role("link", name="Overview").click()
    page.get_by_role("link", name="Namespaces", exact=True).click()
    expect(page.locator("#selected")).to_have_text("None selected")


def test_an_action_says_that_it_waits_while_the_server_hangs(page):
    visit(page, "/namespaces/sample-healthy/")
    held = []
    page.route("**/actions/", lambda route: held.append(route))
    page.get_by_role("button", name="Resync").click()
    expect(page.get_by_text("Waiting for nsdash")).to_be_visible()
    held[0].continue_()
    expect(page.locator("#progress")).to_contain_text("Resynced")
    expect(page.get_by_text("Waiting for nsdash")).to_be_hidden()


def test_a_leaving_namespace_shows_what_goes_and_can_be_removed_now(page, cluster, app):
    cluster.namespace("goodbye", labelled=False)
    cluster.make("ServiceAccount", "fission-builder", "goodbye")
    cluster.label("goodbye")
    app.wait("goodbye")
    visit(page, "/namespaces/goodbye/")
    cluster.unlabel("goodbye")
    expect(page.locator("#leaving")).to_contain_text(re.compile(r"Removal starts in \d+ min"))
    page.locator("#ending a").click()
    expect(page.locator("#going")).to_contain_text("ServiceAccount/fission-fetcher")
    expect(page.locator("#staying")).to_contain_text("fission-builder: nsdash did not create it")
    page.get_by_role("button", name="Remove now").click()
    page.get_by_role("dialog").get_by_role("button", name="Release").click()
    expect(page.locator("#progress")).to_contain_text("Removed goodbye.")
    expect(page.locator("#removed")).to_be_visible()


def test_the_routes_page_explains_a_url_and_keeps_markup_as_text(page, cluster):
    markup = "/<img src=x onerror=alert(1)>"
    visit(page, "/routes/")
    cluster.create(fission.trigger("sample-healthy", "markup", markup, "catalog"))
    expect(page.locator("#table")).to_contain_text(markup)
    expect(page.locator("main img")).to_have_count(0)
    page.get_by_label("URL").fill("https://example.com/reports/daily")
    page.keyboard.press("Enter")
    expect(page.locator("#explanation")).to_contain_text("The first broken link is: package")
    page.get_by_label("Only problems").check()
    expect(page.locator("#table tbody tr")).to_have_count(4)


def test_an_export_has_the_filters_that_were_just_typed_and_history_has_exact_times(page):
    visit(page, "/activity/")
    page.route("**/activity/?*", lambda route: None)  # The page has not been refreshed yet.
    page.get_by_label("Namespace", exact=True).fill("sample-healthy")
    page.get_by_label("Reason").fill("Pending")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 2
    page.unroute_all(behavior="ignoreErrors")
    page.reload()
    expect(page.locator("#events tbody tr")).to_contain_text([re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC")])


def test_the_api_docs_are_served_locally_and_their_examples_work_with_a_session(page):
    page.goto("/api/v1/docs")
    for path in ("resync", "pause", "resume", "release"):
        operation = page.locator(".opblock-post").filter(has=page.locator(f'[data-path="/api/v1/{path}"]'))
        operation.locator(".opblock-summary-control").click()
        operation.get_by_role("button", name="Try it out").click()
        with page.expect_response(f"**/api/v1/{path}") as answer:
            operation.get_by_role("button", name="Execute").click()
        assert (answer.value.status, answer.value.request.post_data_json["phase"]) == (202, "failed")


def test_the_list_is_filtered_by_cause_and_searched_by_the_reasons_that_it_prints(page):
    visit(page, "/namespaces/")
    rows = page.locator("tbody th a")
    page.get_by_label("Filter by cause").select_option("PackageBuildFailed")
    expect(rows).to_have_text(["sample-failed-build"])
    page.get_by_label("Filter by cause").select_option("")
    page.get_by_label("Search by name or reason").fill("RouteShadowed")
    page.get_by_role("link", name="Health").click()
    expect(page).to_have_url(re.compile(r"q=RouteShadowed.*sort=health"))
    expect(rows).to_have_text(["sample-route-conflict"])
    visit(page, "/routes/")
    page.get_by_label("Search routes").fill("sample-missing-function/suggest")
    expect(page.locator("#table tbody tr")).to_contain_text(["FunctionNotFound"])


def test_the_graph_leads_from_a_broken_function_to_the_picture_of_its_chain(page):
    visit(page, "/namespaces/sample-failed-build/")
    expect(page.locator("#cluster")).to_have_text("nsdash-sandbox")
    broken = page.locator("#graph .node.bad").evaluate_all("all => all.map(node => node.dataset.part)")
    assert sorted(broken) == ["Function/report", "HTTPTrigger/report", "Package/source"]
    expect(page.locator("#component-executor\\.poolmgr")).to_contain_text(re.compile(r"✕error\s+1 broken"))
    page.get_by_role("link", name="Function report: broken").click()
    expect(page.locator("#routes .badge")).to_have_text(["✕function broken"])
    expect(page.locator("#chain .first-broken")).to_have_text(re.compile(r"package\s*breaks here"))
    expect(page.locator("#chain .good")).to_have_count(5)


def test_a_tenant_with_500_functions_stays_usable(page, cluster, app):
    cluster.namespace("large")
    working_function(cluster, "large")
    in_parallel(cluster.create, [fission.function("large", f"f{n:03}", "hello", "hello") for n in range(498)])
    cluster.create(fission.function("large", "zz-broken", "hello", "absent"))
    until(lambda: len(app.wait("large")["functions"]) == 500)
    visit(page, "/namespaces/large/")
    functions = page.locator('#graph [data-part^="Function/"] .name')
    expect(functions.first).to_have_text("zz-broken")
    assert page.evaluate("document.documentElement.scrollHeight") < 3500
    page.get_by_label("Search functions").fill("f497")
    expect(functions).to_have_text(["f497"])
    cluster.delete("Package", "hello", "large")
    expect(page.locator("#findings summary")).to_contain_text("499 more of this cause")
    assert page.evaluate("document.getElementById('functions').offsetTop") < 800
    assert never_reloaded(page)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 390)])
def test_axe_finds_no_serious_violation(page, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    paths = [
        "/",
        "/namespaces/?q=sample",
        "/namespaces/sample-failed-build/",
        "/namespaces/sample-failed-build/?tab=offboarding",
        "/routes/?url=/suggest",
        "/routes/?namespace=sample-failed-build",
        "/activity/?q=label",
        "/profiles/",
    ]
    for path in [*paths, "/login/", "/account/password/", "/nowhere"]:
        page.goto(path)
        found = Axe().run(page).response["violations"]
        assert [(v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")] == [], path
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
        assert page.locator(".top nav").evaluate_all("all => all.every(n => n.scrollWidth <= n.clientWidth)"), path


def test_a_lost_connection_is_obvious_and_the_page_catches_up(page, cluster, app):
    overview = page.context.new_page()
    visit(overview, "/")
    expect(overview.locator("main")).to_contain_text("fresh", use_inner_text=True)
    visit(page, "/namespaces/?q=missed")
    app.stop()
    expect(overview.locator("main")).not_to_contain_text("fresh", use_inner_text=True)
    expect(page.get_by_text("Connection lost.")).to_be_visible()
    cluster.namespace("missed")
    app.start()
    expect(page.get_by_role("row").filter(has_text="missed")).to_contain_text("active")
    expect(page.get_by_text("Connection lost.")).to_be_hidden()
    cluster.apiserver.stop()
    expect(page.locator("#stale")).to_be_visible()
    overview.set_viewport_size({"width": 390, "height": 500})
    expect(overview.locator("#stale")).to_be_visible()
    overview.locator("footer").scroll_into_view_if_needed()
    expect(overview.locator("#stale")).to_be_in_viewport(ratio=1)
    cluster.start_apiserver()
    expect(page.locator("#link")).to_have_text("Live")
    assert never_reloaded(page)
