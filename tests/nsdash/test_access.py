"""Every route, as each kind of caller."""

import re
from datetime import timedelta
from urllib.parse import quote

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.urls import URLResolver, get_resolver
from django.utils import timezone

from controller.models import Cluster, Event, Namespace
from nsdash.access.models import Profile, Token
from nsdash.api import api
from nsdash.web.limits import BURST_SECONDS, Buckets

SHARED = quote("/shared<script>alert(1)</script>\x1b[31m")
QUERY = f"?path={SHARED}&url={SHARED}"
NOT_PLAIN_PAGES = ("login", "logout", "act", "confirm", "receipt", "password", "sso", "sso-callback")
PAGES = [
    "/"
    + str(pattern.pattern)
    .replace("<str:namespace>/functions/<str:name>", "mine/functions/f")
    .replace("<str:name>", "mine")
    for pattern in get_resolver().url_patterns
    if not isinstance(pattern, URLResolver) and pattern.name not in NOT_PLAIN_PAGES
]
API = [
    (method, path.format(name="mine", receipt="resync-1"))
    for path, item in api.get_openapi_schema()["paths"].items()
    for method in item
]
APART = ("receipts", "fission-values", "/check", "/release/preview", "/resume/global")  # These have tests of their own.
READS = [*PAGES, *(path for method, path in API if method == "get" and not any(each in path for each in APART))]
WRITES = [path for method, path in API if method == "post" and not any(each in path for each in APART)]


def text_of(response):
    return (b"".join(response.streaming_content) if response.streaming else response.content).decode()


@pytest.mark.parametrize(
    ("role", "scope", "may_write", "in_admin"),
    [
        ("viewer", ["mine"], False, False),
        ("viewer", [], False, False),
        ("operator", ["mine"], True, False),
        ("operator", [], True, True),
    ],
)
def test_every_route_by_role(as_user, as_token, role, scope, may_write, in_admin):
    assert len(READS) >= 16 and len(WRITES) == 10
    for client in (as_token(role, *scope), browser := as_user(role, *scope)):
        for path in READS:
            response = client.get(path + QUERY)
            text = text_of(response)
            assert response.status_code == 200, path
            assert not scope or "hidden-" not in text, path
            assert "\x1b" not in text and ("<script>alert" not in text or "html" not in response["Content-Type"]), path
        for path in WRITES:
            body = {"all": True, "reason": "Known", "expires_in": 60} if path.endswith("/silence") else ""
            assert client.post(path, body, content_type="application/json").status_code in (
                (202, 409) if may_write else (403,)
            ), path
    form = {"action": "resync", "uid": list(Namespace.objects.values_list("uid", flat=True))}
    assert browser.post("/actions/confirm/", form).status_code == (200 if may_write else 403)
    assert browser.post("/actions/", form).status_code == (302 if may_write else 403)
    for model in ("namespace", "componentstatus", "storedfinding", "event"):
        assert browser.get(f"/admin/controller/{model}/").status_code == (200 if in_admin else 302)
    assert browser.get("/admin/access/token/").status_code == (403 if in_admin else 302)
    assert Event.objects.filter(namespace__name="hidden-tenant").exclude(actor="nsdash").exists() == in_admin


def test_every_route_as_anonymous(as_user):
    client = as_user("anonymous")
    for path in [
        *PAGES,
        "/actions/receipts/resync-1/",
        "/account/password/",
        "/admin/",
        "/api/v1/docs",
        "/api/v1/openapi.json",
    ]:
        assert client.get(path).status_code == (401 if path == "/metrics" else 302), path
    for method, path in API:
        assert getattr(Client(enforce_csrf_checks=True), method)(path, HTTP_HOST="localhost").status_code == 401, path
    assert [client.get(path, HTTP_HOST="pod-address").status_code for path in ("/healthz", "/readyz")] == [200, 200]


def test_a_limited_caller_sees_its_own_conflict_and_counts_but_not_the_other_tenant(as_token):
    limited, full = as_token("operator", "mine"), as_token("viewer")
    assert "a trigger in another namespace" in limited.get("/api/v1/namespaces/mine").text
    assert "hidden-tenant/t" in full.get("/api/v1/namespaces/mine").text
    assert limited.get("/api/v1/summary").json()["phases"]["active"] == 1
    assert 'nsdash_namespaces{phase="active"} 1.0' in limited.get("/metrics").text
    assert limited.get("/api/v1/namespaces/hidden-tenant").text == limited.get("/api/v1/namespaces/no-such").text
    assert "hidden-" not in limited.get("/api/v1/explain?path=/unlabelled").text
    assert limited.post("/api/v1/resync", {"names": ["hidden-tenant"]}, "application/json").status_code == 404
    limited.post("/api/v1/pause", content_type="application/json")
    assert not Cluster.load().paused and [r.name for r in Namespace.objects.filter(paused=True)] == ["mine"]


def test_rule_08_a_reused_name_inherits_no_access_or_pause(as_token, fleet):
    limited = as_token("operator", "mine")
    limited.post("/api/v1/namespaces/mine/pause", content_type="application/json")
    old = fleet.record("mine").uid
    fleet.delete("mine")
    fleet.set("mine")
    assert limited.get("/api/v1/namespaces/mine").json()["uid"] == old
    assert limited.get("/api/v1/routes").json()["count"] == 0
    assert not fleet.record("mine").paused


@pytest.mark.parametrize("change", [{"revoked": True}, {"expires_at": timezone.now() - timedelta(seconds=1)}])
def test_a_revoked_or_expired_token_stops_working(as_token, change):
    client = as_token("viewer")
    assert client.get("/api/v1/summary").status_code == 200 and Token.objects.get().last_used_at
    Token.objects.update(**change)
    assert client.get("/api/v1/summary").status_code == 401


def test_a_session_needs_its_csrf_token(as_user):
    client = as_user("operator")
    client.handler.enforce_csrf_checks = True
    assert [
        client.post(path, content_type="application/json").status_code for path in ("/api/v1/resync", "/actions/")
    ] == [403, 403]
    assert "default-src 'self'" in client.get("/")["Content-Security-Policy"]
    headers = {"X-CSRFToken": client.cookies["csrftoken"].value}
    assert client.post("/api/v1/resync", content_type="application/json", headers=headers).status_code == 202


def test_sign_in_is_throttled_on_both_forms_whatever_the_spelling(as_user):
    Profile.objects.create(user=User.objects.create_user("ana", password="right"))
    client = as_user("anonymous")
    for path, name in zip(["/login/", "/admin/login/"] * 3, ["ana", " ana", "ANA", "\uff41na", "ana"], strict=False):
        assert client.post(path, {"username": name, "password": "wrong"}).status_code == 200
    assert client.post("/login/", {"username": "ana", "password": "right"}).status_code == 429
    assert client.post("/login/", {"username": "ana", "password": "right"}, REMOTE_ADDR="127.0.0.2").status_code == 302


def test_an_administrator_manages_accounts_and_tokens_and_the_history_says_so(as_user, fleet):
    admin, scope = as_user("administrator"), [fleet.record("mine").uid]
    created = admin.post("/admin/access/token/add/", {"name": "deploy", "role": "viewer", "namespaces": scope})
    secret = re.search(r'id="secret">([^<]+)', created.text)[1]
    holder = Client(headers={"Host": "localhost", "Authorization": f"Bearer {secret}"})
    assert holder.get("/api/v1/namespaces").json()["count"] == 1
    admin.post("/admin/access/token/", {"action": "revoke", "_selected_action": [Token.objects.get().pk]})
    assert holder.get("/api/v1/namespaces").status_code == 401

    inline = {
        "profile-TOTAL_FORMS": 1,
        "profile-INITIAL_FORMS": 0,
        "profile-0-role": "operator",
        "profile-0-namespaces": scope,
    }
    admin.post(
        "/admin/auth/user/add/",
        {"username": "bo", "password1": "a long phrase", "password2": "a long phrase", **inline},
    )
    assert (User.objects.get(username="bo").profile.role, User.objects.get(username="bo").profile.limited) == (
        "operator",
        True,
    )
    assert admin.get("/admin/auth/user/").status_code == 200
    history = Event.objects.filter(actor=admin.user.username).order_by("id").values_list("reason", flat=True)
    assert list(history) == ["TokenCreated", "TokenRevoked", "AccountCreated"]


def test_the_controllers_state_is_read_only_in_the_admin(as_user, fleet):
    admin, uid = as_user("administrator"), fleet.record("mine").uid
    assert admin.get(f"/admin/controller/namespace/{uid}/change/").status_code == 200
    for path in (f"{uid}/change/", f"{uid}/delete/", "add/"):
        assert admin.post(f"/admin/controller/namespace/{path}", {"phase": "removed"}).status_code == 403
    admin.post("/admin/controller/namespace/", {"action": "resync", "_selected_action": [uid]})
    assert fleet.record("mine").resync_generation == fleet.record("mine").generation


def test_requests_past_the_limits_are_refused(as_token, settings):
    client = as_token("operator")
    assert client.post("/api/v1/resync", "x" * 2_000_000, "application/json").status_code == 413
    assert client.get(f"/api/v1/namespaces?q={'x' * 9000}").status_code == 414
    assert client.get("/api/v1/namespaces?q=%00").status_code == 400
    assert client.get("/api/v1/namespaces?limit=1001").status_code == 422
    assert client.post("/api/v1/resync", {"name": "mine"}, "application/json").status_code == 422
    settings.RATE_LIMIT = 1
    refused = next(response for _ in range(500) if (response := client.get("/api/v1/notices")).status_code != 200)
    assert (refused.status_code, refused["Retry-After"]) == (429, "1")


def test_a_bucket_allows_its_burst_and_then_its_rate():
    buckets = Buckets()
    assert sum(buckets.wait("a", 2, 0) == 0 for _ in range(100)) == 2 * BURST_SECONDS
    assert buckets.wait("b", 2, 0) == 0
    assert sum(buckets.wait("a", 2, 1) == 0 for _ in range(100)) == 2
