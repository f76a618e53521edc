"""The charts, the map, the functions and the report, on the demo's tenants and their day of traffic."""

import csv
import io
import json
import re
import signal

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.browser import visit
from tests.support.product import Nsdash
from tests.support.waiting import until

FAILING = "sample-failing-requests"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with Nsdash(tmp_path_factory.mktemp("demo"), "/nonexistent") as demo:
        demo.spawn("demo", "demo", "--port", demo.port, ready=lambda: demo.http.get(f"{demo.url}/readyz").ok)
        demo.token = json.loads((demo.settings["NSDASH_DATA_DIR"] / "demo" / "local.json").read_text())["token"]
        until(lambda: demo.get(f"/namespaces/{FAILING}")["reasons"] == ["RequestsFailing"], 120)
        yield demo
        demo.stop(signal.SIGINT)


def test_a_chart_gives_exact_values_to_the_keyboard_and_to_the_pointer(page):
    visit(page, "/")
    readout, bars = page.locator(".readout"), page.locator("#chart-requests [data-text]")
    page.locator("#span-24h").focus()
    page.keyboard.press("Tab")
    expect(readout).to_have_text(re.compile(r"\d\d:00 to .* UTC: [\d,]+ requests"))
    page.keyboard.press("Home")
    page.keyboard.press("ArrowRight")
    expect(readout).to_have_text(bars.nth(1).get_attribute("data-text"))
    page.keyboard.press("Escape")
    expect(readout).to_be_hidden()
    bars.nth(5).hover()
    expect(readout).to_have_text(bars.nth(5).get_attribute("data-text"))


def test_the_map_opens_the_worst_tenant_by_keyboard(page):
    visit(page, "/")
    page.get_by_role("link", name="As a list").focus()
    page.keyboard.press("Tab")
    expect(page.locator(".readout")).to_contain_text("sample-failed-build")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(FAILING)


def test_the_worst_function_leads_to_its_page_and_to_all_who_run_its_image(page, app):
    [worst] = app.get("/functions", namespace=FAILING, state="broken")["items"]
    visit(page, "/")
    page.locator("#worst").get_by_role("link", name=worst["name"]).first.click()
    expect(page.locator("h1")).to_have_text(f"{FAILING} / {worst['name']}")
    expect(page.locator("#findings")).to_contain_text("RequestsFailing")
    expect(page.locator(".chart")).to_have_count(4)
    page.get_by_title("Who else runs this image?").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    rows = list(csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig"))))
    assert len(rows) == app.get("/functions", image=worst["image"])["count"] > 1
    assert {row["image"] for row in rows} == {worst["image"]}


def test_the_lists_header_and_actions_stay_in_view(page):
    page.set_viewport_size({"width": 1280, "height": 600})
    visit(page, "/namespaces/")
    page.locator("footer").scroll_into_view_if_needed()
    assert page.evaluate("scrollY") > 500
    for part in (page.locator("#sort-health"), page.get_by_role("button", name="Resync selected")):
        expect(part).to_be_in_viewport(ratio=1)
        part.click(trial=True)  # Nothing covers it.


def test_the_command_and_the_page_give_the_same_report(page, app):
    def figures(text):
        """Only what stands still while the samples get requests."""
        rows = csv.DictReader(io.StringIO(text))
        return {row["tenant"]: (row["owner"], row["functions"], int(row["requests"]) > 1000) for row in rows}

    visit(page, "/report/")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    printed = figures(app.run("report", "--since", "7d", "-o", "csv").stdout)
    assert printed == figures(download.value.path().read_text("utf-8-sig"))
    assert printed["sample-ads"] == ("growth", "2", True)
    rows = {row["tenant"]: row for row in json.loads(app.run("report", "-o", "json").stdout)["items"]}
    assert rows[FAILING]["failed"] > 0 == rows["sample-ads"]["seconds_in_error"]
    assert "sample-ads growth 2" in " ".join(app.run("report").stdout.split())
    refused = app.run("report", "--since", "soon")
    assert refused.returncode == 2 and "soon" in refused.stderr


@pytest.mark.parametrize(("scheme", "width"), [("dark", 1280), ("light", 390)])
def test_axe_finds_no_violation(page, app, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    [worst] = app.get("/functions", namespace=FAILING, state="broken")["items"]
    tenant = f"/namespaces/{FAILING}/"
    tabs = [f"{tenant}?tab={tab}" for tab in ("summary", "functions", "triggers", "profiles", "history", "offboarding")]
    for path in ("/", "/namespaces/", "/functions/", "/report/", f"{tenant}functions/{worst['name']}/", *tabs):
        page.goto(path)
        found = Axe().run(page).response["violations"]
        assert [(each["id"], each["nodes"][0]["html"]) for each in found] == [], path
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
