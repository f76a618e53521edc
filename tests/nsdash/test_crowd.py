"""Many open pages share their renderings, and nothing else."""

import re

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.utils import timezone

from nsdash.access import revision
from nsdash.access.models import Profile
from nsdash.live import crowd, regulars
from nsdash.live.hub import hub

LIVE = {"HX-Request": "true"}


@pytest.fixture
def crowded(monkeypatch, as_user):
    monkeypatch.setattr(crowd, "crowd", crowd.Crowd())
    monkeypatch.setattr(regulars, "crowd", crowd.crowd)
    monkeypatch.setattr(crowd, "SHARED_FOR", 600)
    monkeypatch.setattr(hub, "listeners", set(range(100)))
    assert crowd.crowd.rendering_age() == crowd.crowd.spread() == 0  # Sockets alone are no pages.
    client = as_user("viewer")
    for _ in range(crowd.FEW + 1):
        client.get("/routes/", headers=LIVE)
    return crowd.crowd


def test_a_hint_waits_for_as_long_as_a_rendering_is_shared(crowded, fleet, as_user):
    first, second = as_user("operator"), as_user("operator")
    assert "newcomer" not in first.get("/namespaces/", headers=LIVE).text
    fleet.set("newcomer")
    assert "newcomer" not in second.get("/namespaces/", headers=LIVE).text
    assert "newcomer" in second.get("/namespaces/").text
    assert crowded.rendering_age() == crowd.SHARED_FOR


def test_nobody_gets_a_rendering_that_was_made_for_other_rights_or_another_token(crowded, as_user):
    assert "hidden-tenant" in as_user("operator").get("/namespaces/", headers=LIVE).text
    assert "hidden-tenant" not in as_user("operator", "mine").get("/namespaces/", headers=LIVE).text
    assert "csrfmiddlewaretoken" not in as_user("viewer").get("/namespaces/", headers=LIVE).text
    other = as_user("operator")
    other.handler.enforce_csrf_checks = True
    token = re.search(r'csrfmiddlewaretoken" value="(\w+)', other.get("/namespaces/", headers=LIVE).text)[1]
    form = {"action": "resync", "everything": "yes", "csrfmiddlewaretoken": token}
    assert other.post("/actions/", form).status_code == 302


def test_a_hint_still_waits_just_after_the_crowd_has_thinned(crowded, monkeypatch):
    monkeypatch.setattr(hub, "listeners", set())
    assert (crowded.rendering_age(), crowded.spread()) == (crowd.SHARED_FOR, 0)


def test_a_page_that_waits_for_its_namespace_follows_only_that_one(as_user):
    assert 'data-namespace="not-yet"' in as_user("viewer").get("/namespaces/not-yet/").text


@pytest.fixture
def regular(crowded, as_user):
    client = as_user("operator")
    assert "csrfmiddlewaretoken" in client.get("/namespaces/", headers=LIVE).text
    return client


def test_a_shared_refresh_costs_one_query(regular, django_assert_num_queries):
    with django_assert_num_queries(1):
        assert regular.get("/namespaces/", headers=LIVE).status_code == 200


def change_password(user):
    user.set_password("another one")
    user.save()


@pytest.mark.parametrize(
    "withdraw",
    [
        change_password,
        lambda user: user.delete(),
        lambda user: Profile.objects.get(user=user).delete(),
        lambda user: Session.objects.all().delete(),
        lambda user: Session.objects.update(expire_date=timezone.now()),
    ],
)
def test_access_that_is_withdrawn_ends_with_the_next_refresh(regular, withdraw):
    withdraw(regular.user)
    assert regular.get("/namespaces/", headers=LIVE).status_code == 401


def test_a_lowered_role_applies_to_the_next_refresh(regular):
    profile = Profile.objects.get(user=regular.user)
    profile.role = "viewer"
    profile.save()
    assert "csrfmiddlewaretoken" not in regular.get("/namespaces/", headers=LIVE).text


def test_a_change_in_the_database_itself_stops_actions_at_once_and_refreshes_in_time(regular, monkeypatch):
    User.objects.update(is_active=False)
    assert regular.post("/actions/", {"action": "resync", "everything": "yes"}, headers=LIVE).status_code == 401
    monkeypatch.setattr(revision, "TRUSTED_FOR", 0)
    assert regular.get("/namespaces/", headers=LIVE).status_code == 401
