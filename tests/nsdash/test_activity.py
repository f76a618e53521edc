"""The Activity page's presets, suggestions and badges, and the admin's History button."""

import re

import pytest

from controller.models import ComponentStatus, Event, Namespace, StoredFinding
from controller.models.history import EventReason
from controller.sandbox import fission
from nsdash.access import audit, tokens
from nsdash.access.models import Token
from nsdash.pages.templatetags.events import event_style
from nsdash.reading.activity import MAX_SUGGESTIONS


def suggested(client, name, **filters):
    options = re.search(f'<datalist id="{name}-suggestions">(.*?)</datalist>', client.get("/activity/", filters).text)
    return re.findall('value="(.*?)"', options[1])


def test_a_preset_replaces_the_period_and_keeps_the_other_filters(as_user):
    page = as_user("viewer").get("/activity/?namespace=mine&since=1h&page=2").text
    assert 'href="?namespace=mine&amp;since=1h" aria-current="true">1 hour<' in page
    page = as_user("viewer").get("/activity/?since=1h&until=5m").text
    assert 'href="?since=24h">24 hours<' in page and 'aria-current="true"' not in page


def test_suggestions_tell_a_limited_viewer_nothing_of_other_tenants(as_user, fleet):
    for name in ("mine", "hidden-tenant", None):
        record = fleet.record(name)
        Event.objects.create(namespace=record, at=fleet.now, reason="Paused", actor=f"of-{name}")
    everyone, limited = as_user("viewer"), as_user("viewer", "mine")
    assert suggested(everyone, "namespace") == ["hidden-tenant", "mine"]
    assert suggested(everyone, "actor") == ["nsdash", "of-None", "of-hidden-tenant", "of-mine"]
    assert (suggested(limited, "namespace"), suggested(limited, "actor")) == (["mine"], ["nsdash", "of-mine"])
    assert suggested(limited, "namespace", namespace="hid") == []
    assert suggested(limited, "reason") == sorted(EventReason)


def test_suggestions_are_few_and_follow_what_is_typed(as_user, fleet):
    names = [*(f"a-shop-{number}" for number in range(50)), "shop-2", "shop"]
    Namespace.objects.bulk_create(
        Namespace(uid=name, name=name, first_seen=fleet.now, phase_since=fleet.now) for name in names
    )
    found = suggested(as_user("viewer"), "namespace", namespace="Shop")
    assert found[:3] == ["shop", "shop-2", "a-shop-0"] and len(found) == MAX_SUGGESTIONS


def test_opened_and_resolved_look_different(as_user, fleet):
    for function in ("typo", "f"):
        fleet.write(fission.trigger("mine", "own", "/own", function))
    page = as_user("viewer").get("/activity/", {"q": "FunctionNotFound"}).text
    badges = re.findall(r'class="badge (\w+)"><i aria-hidden="true">.</i>(Finding\w+)', page)
    assert badges == [("good", "FindingResolved"), ("bad", "FindingOpened")]


@pytest.mark.parametrize(
    ("fields", "style"),
    [
        ({"reason": "FindingOpened", "data": {"severity": "warning"}}, "warn"),
        ({"reason": "FindingResolved", "message": "X is over, or is only hidden by an outage of Fission."}, "off"),
        ({"reason": "HealthChanged", "data": {"to": "ok"}}, "good"),
        ({"reason": "Failed", "phase": "failed"}, "bad"),
        ({"reason": "ObjectChanged"}, ""),
    ],
)
def test_the_style_of_a_line(fields, style):
    assert event_style(Event(**fields)) == style


def test_the_admins_history_of_a_tenants_rows_is_that_tenants_history(as_user, fleet):
    client, record = as_user("operator"), fleet.record("mine")
    for name in ("mine", "hidden-tenant"):
        Event.objects.create(namespace=fleet.record(name), at=fleet.now, reason="Held", message=f"<b>{name}")
    rows = [model.objects.filter(namespace=record).first() for model in (ComponentStatus, StoredFinding, Event)]
    for row in (record, *rows):
        page = client.get(f"/admin/controller/{row._meta.model_name}/{row.pk}/history/").text
        assert "&lt;b&gt;mine" in page and "hidden-tenant" not in page


def test_the_admins_history_of_an_account_follows_a_rename_and_leaves_out_namesakes(as_user):
    client = as_user("administrator")
    name = client.user.username
    for reason, message, data in (
        ("AccountCreated", "line-of-an-earlier-ann", {"name": "ann"}),
        ("AccountCreated", "line-created", {"name": "ann"}),
        ("AccountChanged", "line-renamed", {"name": name, "old_name": "ann"}),
        ("AccountCreated", "line-of-a-later-ann", {"name": "ann"}),
        ("TokenCreated", "line-of-a-token", {"name": name}),
        ("PasswordChanged", "line-password", {"name": name}),
    ):
        audit.note(EventReason(reason), "root", message, **data)
    address = f"/admin/auth/user/{client.user.pk}/history/"
    assert re.findall(r"line-[\w-]+", client.get(address).text) == ["line-password", "line-renamed", "line-created"]
    assert as_user("operator").get(address).status_code == 403


def test_the_admins_history_of_a_token_leaves_out_its_successor(as_user):
    client = as_user("administrator")
    tokens.create_token("ci", "viewer", ())
    tokens.revoke(Token.objects.get(), "root")
    tokens.create_token("ci", "operator", ())
    pages = [client.get(f"/admin/access/token/{each.pk}/history/").text for each in Token.objects.order_by("pk")]
    lines = [re.findall(r"<strong>(Token\w+)</strong>", page) for page in pages]
    assert lines == [["TokenRevoked", "TokenCreated"], ["TokenCreated"]]
