"""A browser gets a page of ours for every error, and a program gets JSON."""

import pytest
from django.db import ProgrammingError, connection
from django.db.migrations.recorder import MigrationRecorder
from django.test import Client

from controller.database import faults
from nsdash.config.public_url import OWN_PATHS
from nsdash.reading import fleet as reading
from nsdash.urls import urlpatterns
from nsdash.web.errors import database_error_response

HTML = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}


@pytest.mark.parametrize(
    ("method", "path", "headers", "status"),
    [
        ("GET", "/nowhere", {}, 404),
        ("GET", "/admin/nowhere/", {}, 404),
        ("GET", "/sso/", {}, 404),
        ("GET", "/admin/access/token/", {}, 403),
        ("GET", "/logout/", {}, 405),
        ("GET", "/actions/", {}, 405),
        ("POST", "/actions/", {}, 403),
        ("POST", "/admin/controller/namespace/", {}, 403),
        ("GET", "/", {"Host": "other.example"}, 400),
        ("GET", "/?q=%00", {}, 400),
        ("GET", f"/?q={'x' * 9000}", {}, 414),
        ("GET", "/", {}, 500),
    ],
    ids=lambda value: str(value)[:30],
)
def test_every_error_has_a_page(as_user, monkeypatch, method, path, headers, status):
    client = as_user("operator")
    client.handler.enforce_csrf_checks, client.raise_request_exception = True, False
    monkeypatch.setattr(reading, "summary", lambda _: 1 / 0)
    response = client.generic(method, path, headers=HTML | headers)
    assert (response.status_code, int(response["Content-Length"])) == (status, len(response.content))
    assert 'id="error"' in response.text and "default-src 'self'" in response["Content-Security-Policy"]


def test_the_api_answers_json_even_to_a_browser(as_user):
    for path in ("/api/v1/nowhere", "/api/v1/namespaces/nowhere"):
        assert as_user("viewer").get(path, headers=HTML).json()["detail"]


@pytest.mark.parametrize("path", ["/logout/", "/admin/logout/"])
@pytest.mark.parametrize(
    ("origin", "ends"),
    [("http://localhost", True), ("http://other.example", False), ("null", False), ("http://[", False)],
)
def test_signing_out_with_an_outdated_form_works_only_from_our_own_page(as_user, path, origin, ends):
    client = as_user("operator")
    client.handler.enforce_csrf_checks = True
    client.post(path, {"csrfmiddlewaretoken": "x" * 64}, headers={"Origin": origin})
    assert client.get("/").status_code == (302 if ends else 200)


def test_an_outdated_sign_in_form_is_shown_again(db):
    client = Client(enforce_csrf_checks=True, headers={"Host": "localhost", "Origin": "http://localhost"} | HTML)
    page = client.post("/login/", {"username": "ana", "password": "x", "next": "/routes/"}).text
    assert "out of date" in page and 'value="ana"' in page and 'value="/routes/"' in page


def test_the_public_path_knows_every_page_of_ours():
    assert {str(each.pattern).partition("/")[0] for each in urlpatterns} - {""} <= set(OWN_PATHS.split())


def test_a_failed_query_is_put_down_to_a_newer_schema_even_just_after_a_probe(db, monkeypatch):
    monkeypatch.setattr(faults, "tracker", faults.FaultTracker())
    assert faults.tracker.current(suspect=True) is None
    assert database_error_response(ProgrammingError("no such column")) is None
    MigrationRecorder(connection).record_applied("controller", "9999_newer")
    response = database_error_response(ProgrammingError("no such column"))
    assert response.status_code == 503 and b"A newer nsdash" in response.content
