import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.needs import missing
from tests.support.product import PASSWORD

# The first has no window of its own to draw, and takes far less time.
PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-sync",
    "--disable-quic",
    "--no-proxy-server",
]


@contextmanager
def chromium():
    program = next(filter(None, map(shutil.which, PROGRAMS)), None)
    if not program:
        missing("Chromium is not on PATH, so the browser tests cannot run")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield browser
        browser.close()


def sign_in(page, username="admin", password=PASSWORD):
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()


def signed_in_page(browser, url, cookies=(), **options):
    page = browser.new_context(base_url=url, **options).new_page()
    page.context.add_cookies(list(cookies))
    page.goto("/")
    if not cookies:
        sign_in(page)
    expect(page.locator("#link")).not_to_have_text("Connecting")
    return page


def visit(page, path):
    """Open a page and mark it, so that `never_reloaded` can tell."""
    page.goto(path)
    expect(page.locator("#link")).to_have_text("Live")
    page.evaluate("window.marked = true")


def never_reloaded(page):
    return page.evaluate("window.marked === true")
