"""The admin's lists at the width of a laptop. Django's test client renders them, so no cluster is needed."""

from urllib.parse import urlsplit

import pytest
from django.contrib.auth.models import User
from django.contrib.staticfiles import finders
from django.test import Client

from controller.models import ComponentStatus, Event, StoredFinding
from tests.support.browser import chromium
from tests.support.fleet import Fleet

LONG = "The image registry.example.com/payments/checkout@sha256:" + "0123456789abcdef" * 4 + " cannot be pulled."
OVERFLOW = "table => table.getBoundingClientRect().right - table.parentElement.getBoundingClientRect().right"


@pytest.mark.django_db
def test_no_list_cuts_its_messages_off_at_1280_pixels():
    fleet, name = Fleet(), "payments-checkout-production"
    fleet.tenant(name, "/pay")
    for model in (ComponentStatus, Event, StoredFinding):
        model.objects.update(message=LONG)
    ComponentStatus.objects.update(reason="ComponentTimedOut", due_at=fleet.now)
    client = Client(headers={"Host": "localhost"})
    client.force_login(User.objects.create(username="root", is_superuser=True))
    lists = ("componentstatus", "storedfinding", "event", f"namespace/{fleet.record(name).uid}/history")
    pages = {path: client.get(path).text for path in (f"/admin/controller/{each}/" for each in lists)}

    def answer(route):
        path = urlsplit(route.request.url).path
        if path in pages:
            route.fulfill(body=pages[path], content_type="text/html; charset=utf-8")
        else:
            route.fulfill(path=finders.find(path.removeprefix("/static/")))

    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.route("**/*", answer)
        overflows = {}
        for path in pages:
            page.goto(f"http://localhost{path}")
            overflows[path] = page.locator("#result_list, #history").evaluate(OVERFLOW)
    assert {path: pixels for path, pixels in overflows.items() if pixels > 1} == {}
