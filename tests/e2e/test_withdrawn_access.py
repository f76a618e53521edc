"""In production, a change of access made through one web process reaches the sockets of another."""

import json
import re
from contextlib import contextmanager

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from controller.sandbox.processes import free_port
from tests.support.production import Production

PASSWORD = "a long phrase"


@pytest.fixture(scope="module")
def app(cluster, services, tmp_path_factory):
    with Production(tmp_path_factory.mktemp("nsdash"), cluster.kubeconfig, services, workers=1) as product:
        product.start()
        port = product.other_port = free_port()
        product.spawn(
            "other", "web", "--port", port, ready=lambda: product.http.get(f"http://127.0.0.1:{port}/readyz").ok
        )
        for name in ("kept", "taken"):
            cluster.namespace(name)
            product.wait(name)
        yield product


def save(app, admin, path, form):
    if shown := re.search(r'name="version" value="(\w+)"', admin.get(f"{app.url}/admin/{path}").text):
        form = form | {"version": shown[1]}
    response = admin.post(f"{app.url}/admin/{path}", data=form | {"csrfmiddlewaretoken": admin.cookies["csrftoken"]})
    assert response.ok and "errornote" not in response.text, response.text


@contextmanager
def other_socket(app, **headers):
    with connect(f"ws://127.0.0.1:{app.other_port}/ws/updates", additional_headers=headers, proxy=None) as socket:
        assert json.loads(socket.recv(30))["type"] == "heartbeat"
        yield socket


def heard_until(socket, name):
    heard = set()
    while name not in heard:
        heard |= {each["name"] for each in json.loads(socket.recv(30)).get("namespaces", ())}
    return heard


def closing_code(app, socket):
    """It must close before it tells of a change that came after."""
    app.post("/namespaces/taken/resync")
    with pytest.raises(ConnectionClosed) as closed:
        while True:
            assert "taken" not in socket.recv(30)
    return closed.value.rcvd.code


def test_narrowing_and_then_disabling_an_account(app):
    admin, uids = app.sign_in(), {name: app.wait(name)["uid"] for name in ("kept", "taken")}
    form = {"username": "vi", "profile-TOTAL_FORMS": 1, "profile-INITIAL_FORMS": 0, "profile-0-role": "viewer"}
    save(app, admin, "auth/user/add/", form | {"password1": PASSWORD, "password2": PASSWORD})
    [(user, profile)] = app.query("SELECT user_id, id FROM access_profile WHERE role = 'viewer'")
    form |= {"profile-INITIAL_FORMS": 1, "profile-0-id": profile, "profile-0-limited": "on"}

    with other_socket(app, Cookie=f"sessionid={app.sign_in('vi', PASSWORD).cookies['sessionid']}") as socket:
        app.post("/namespaces/taken/resync")
        app.wait("taken")
        app.post("/namespaces/kept/resync")
        assert heard_until(socket, "kept") == {"kept", "taken"}
        app.wait("kept")

        save(app, admin, f"auth/user/{user}/change/", form | {"is_active": "on", "profile-0-namespaces": uids["kept"]})
        while not json.loads(socket.recv(30)).get("all"):  # The page is told to fetch itself again.
            pass
        app.post("/namespaces/taken/resync")
        app.wait("taken")
        app.post("/namespaces/kept/resync")
        assert heard_until(socket, "kept") == {"kept"}

        save(app, admin, f"auth/user/{user}/change/", form | {"profile-0-namespaces": uids["taken"]})
        assert closing_code(app, socket) == 4401


@pytest.mark.parametrize("by", ["admin", "command"])
def test_revoking_a_token(app, by):
    secret = app.run("token", "create", by).stdout.strip()
    with other_socket(app, Authorization=f"Bearer {secret}") as socket:
        if by == "admin":
            [(number,)] = app.query("SELECT id FROM access_token WHERE name = 'admin'")
            save(app, app.sign_in(), "access/token/", {"action": "revoke", "_selected_action": number})
        else:
            assert app.run("token", "revoke", by).returncode == 0
        assert closing_code(app, socket) == 4401


def test_a_restore_closes_the_socket_of_a_token_until_it_is_confirmed(app):
    secret = app.run("token", "create", "restored").stdout.strip()
    try:
        with other_socket(app, Authorization=f"Bearer {secret}") as socket:
            app.query("UPDATE controller_cluster SET restored_at = now() RETURNING 1")
            assert app.run("token", "confirm", "tests").returncode == 0
            assert closing_code(app, socket) == 4401
        assert app.run("token", "confirm", "restored").returncode == 0
        with other_socket(app, Authorization=f"Bearer {secret}") as socket:
            app.post("/namespaces/kept/resync")
            assert "kept" in heard_until(socket, "kept")
    finally:
        app.query("UPDATE controller_cluster SET restored_at = NULL RETURNING 1")


def test_the_new_pages_and_searches_run_on_postgresql(app):
    admin, receipt = app.sign_in(), app.post("/resync")["receipt"]
    for path in (
        f"namespaces/?receipt={receipt}&q=a&sort=-health&hold=StillServed",
        f"actions/receipts/{receipt}/",
        "namespaces/kept/",
        "routes/?q=kept",
        "admin/controller/namespace/?q=ok&shown_health=ok&o=3",
        "admin/controller/componentstatus/?q=ready&verdict=ready",
        "admin/access/token/?q=live&state=live",
        "admin/auth/user/?q=admin&role=viewer",
    ):
        assert admin.get(f"{app.url}/{path}", allow_redirects=False).status_code == 200, path


def test_a_session_that_expires_unannounced_loses_its_socket_and_another_keeps_its_own(app):
    ending, lasting = (app.sign_in().cookies["sessionid"] for _ in range(2))
    with (
        other_socket(app, Cookie=f"sessionid={ending}") as socket,
        other_socket(app, Cookie=f"sessionid={lasting}") as other,
    ):
        app.query(f"UPDATE django_session SET expire_date = now() WHERE session_key = '{ending}' RETURNING 1")
        with pytest.raises(ConnectionClosed) as closed:
            for _ in range(3):  # A heartbeat may be on its way.
                socket.recv(30)
        assert closed.value.rcvd.code == 4401
        app.post("/namespaces/kept/resync")
        assert "kept" in heard_until(other, "kept")
