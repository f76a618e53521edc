"""An open page fetches itself again, and gets the present state as its reader may see it now."""

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.utils import timezone

from nsdash.access.models import Profile
from nsdash.live.consumer import jitter_seconds

LIVE = {"HX-Request": "true"}


@pytest.fixture
def operator(as_user):
    """Its page has refreshed once already."""
    client = as_user("operator")
    assert "csrfmiddlewaretoken" in client.get("/namespaces/", headers=LIVE).text
    return client


def test_a_refresh_shows_a_change_at_once_and_leaves_the_frame_out(operator, fleet):
    fleet.set("newcomer")
    page = operator.get("/namespaces/", headers=LIVE).text
    assert "newcomer" in page and "<html" not in page


def test_a_refresh_shows_only_what_its_own_reader_may_see(operator, as_user):
    assert "hidden-tenant" in operator.get("/namespaces/", headers=LIVE).text
    assert "hidden-tenant" not in as_user("operator", "mine").get("/namespaces/", headers=LIVE).text


@pytest.mark.parametrize(("sockets", "longest"), [(1, 0), (8, 0), (40, 1), (200, 5), (5000, 5)])
def test_the_jitter_grows_with_the_number_of_sockets_up_to_a_limit(sockets, longest):
    delays = [jitter_seconds(sockets) for _ in range(500)]
    assert 0 <= min(delays) <= longest / 2 <= max(delays) <= longest


def test_a_page_that_waits_for_its_namespace_follows_only_that_one(as_user):
    assert 'data-namespace="not-yet"' in as_user("viewer").get("/namespaces/not-yet/").text


def change_password(user):
    user.set_password("another one")
    user.save()


@pytest.mark.parametrize(
    "withdraw",
    [
        change_password,
        lambda user: user.delete(),
        lambda user: User.objects.update(is_active=False),
        lambda user: Profile.objects.get(user=user).delete(),
        lambda user: Session.objects.all().delete(),
        lambda user: Session.objects.update(expire_date=timezone.now()),
    ],
)
def test_access_that_is_withdrawn_ends_with_the_next_refresh(operator, withdraw):
    withdraw(operator.user)
    assert operator.get("/namespaces/", headers=LIVE).status_code == 401


def test_a_lowered_role_applies_to_the_next_refresh(operator):
    profile = Profile.objects.get(user=operator.user)
    profile.role = "viewer"
    profile.save()
    assert "csrfmiddlewaretoken" not in operator.get("/namespaces/", headers=LIVE).text
