"""After a restore, a token works only once an administrator has confirmed it."""

import asyncio
from datetime import timedelta

import pytest
from channels.db import database_sync_to_async
from django.utils import timezone

from controller.database import signals
from controller.models import Cluster, Event
from nsdash.access import tokens
from nsdash.access.models import Token
from nsdash.live.consumer import UpdatesConsumer
from tests.nsdash.test_deactivation import EVERYTHING, bearer, can, make_token

TOKENS = "/admin/access/token/"
REFUSED = [401] * 4


@pytest.fixture
def admin(as_user):
    return as_user("administrator")


def restore(ahead=0):
    Cluster.objects.update(restored_at=timezone.now() + timedelta(seconds=ahead))


def act(admin, action, *names):
    chosen = list(Token.objects.filter(name__in=names).values_list("pk", flat=True))
    return admin.post(TOKENS, {"action": action, "_selected_action": chosen}, follow=True)


def test_a_token_waits_for_confirmation_after_each_restore(admin):
    holder = make_token(admin, "deploy")
    for _ in range(2):
        restore()
        assert can(holder) == REFUSED
        for path in ("/api/v1/summary", "/activity/export.csv", "/metrics"):
            assert "restored from a backup" in holder.get(path).json()["detail"]
        assert "Confirmed 1 token." in act(admin, "confirm", "deploy").text
        assert can(holder) == EVERYTHING
    assert "Not waiting for confirmation: deploy (live)" in act(admin, "confirm", "deploy").text
    confirmations = Event.objects.filter(reason="TokenConfirmed")
    assert [(each.actor, each.data["name"]) for each in confirmations] == [(admin.user.username, "deploy")] * 2


def test_a_confirmation_counts_when_the_clock_that_timed_the_restore_is_ahead(admin):
    holder = make_token(admin, "deploy")
    restore(ahead=3600)
    act(admin, "confirm", "deploy")
    assert can(holder) == EVERYTHING


def test_a_new_token_the_local_one_and_the_scrapers_need_no_confirmation(fleet, settings):
    local, stored = bearer(tokens.local_token()), tokens.create_token("scraper", "viewer", ["mine"])
    restore()
    assert can(local) == EVERYTHING and bearer(tokens.create_token("new", "viewer")).get("/metrics").status_code == 200
    settings.METRICS_TOKEN = "a secret of the settings"
    assert bearer(settings.METRICS_TOKEN).get("/metrics").status_code == 200

    settings.METRICS_TOKEN = stored
    assert 'nsdash_namespaces{phase="active"} 1.0' in bearer(stored).get("/metrics").text, "Its scope still counts"
    assert bearer(stored).get("/api/v1/summary").status_code == 401
    tokens.revoke(Token.objects.get(name="scraper"), "test")
    assert bearer(stored).get("/metrics").status_code == 401


def test_only_administrators_are_told_and_may_confirm(admin, as_user):
    holders = [make_token(admin, name) for name in ("a", "b")]
    assert "will not work" not in admin.get("/admin/").text
    restore()
    assert "2 tokens</a>" in admin.get("/admin/").text
    assert admin.get(f"{TOKENS}?state=unconfirmed").text.count("unconfirmed</span>") == 2
    operator = as_user("operator")
    assert "will not work" not in operator.get("/admin/").text and act(operator, "confirm", "a").status_code == 403
    assert "no other was made" in admin.post(f"{TOKENS}add/", {"name": "a", "role": "viewer"}).text
    act(admin, "confirm", "a")
    act(admin, "revoke", "b")
    assert [each.get("/api/v1/summary").status_code for each in holders] == [200, 401]
    assert "will not work" not in admin.get("/admin/").text


@pytest.mark.parametrize("end", [{"revoked": True}, {"expires_at": timezone.now()}])
def test_confirming_revives_no_token_that_has_ended(admin, end):
    holder = make_token(admin, "deploy")
    Token.objects.update(**end)
    restore()
    assert "Not waiting for confirmation" in act(admin, "confirm", "deploy").text
    answer = holder.get("/api/v1/summary")
    assert answer.status_code == 401 and "restored" not in answer.text


@pytest.mark.django_db(transaction=True)
def test_an_open_socket_hears_of_no_change_after_a_restore(layer):
    Cluster.load()
    header = f"Bearer {tokens.create_token('t', 'viewer')}".encode()

    async def connect():
        incoming, sent = asyncio.Queue(), asyncio.Queue()
        incoming.put_nowait({"type": "websocket.connect"})
        scope = {"type": "websocket", "headers": [(b"authorization", header)]}
        sent.task = asyncio.create_task(UpdatesConsumer()(scope, incoming.get, sent.put))
        return sent

    async def main():
        sent = await connect()
        assert [(await sent.get())["type"] for _ in range(2)] == ["websocket.accept", "websocket.send"]
        await database_sync_to_async(restore)()
        change = {"type": "changed", "changes": [("uid", "shop", "active")], "more": False}
        await layer.group_send(signals.GROUP, change)
        assert await sent.get() == {"type": "websocket.close", "code": 4401}
        assert (await (await connect()).get())["type"] == "websocket.close"

    asyncio.run(asyncio.wait_for(main(), 60))
