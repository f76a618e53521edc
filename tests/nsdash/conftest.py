import pytest
from channels.layers import InMemoryChannelLayer
from django.contrib.auth.models import User
from django.test import Client

from controller.sandbox import fission
from nsdash.access.models import Profile
from nsdash.access.tokens import create_token
from tests.support.fleet import MARKUP, Fleet


@pytest.fixture
def fleet(db):
    """`hidden-tenant` takes the route of `mine`, and has more that a limited viewer must not learn of."""
    world = Fleet()
    world.tenant("hidden-tenant", f"/shared{MARKUP}")
    world.tenant("mine", f"/shared{MARKUP}")
    world.set("hidden-unlabelled", {})
    world.add(fission.trigger("hidden-unlabelled", "t", "/unlabelled", "f"))
    return world


@pytest.fixture
def as_user(fleet):
    def sign_in(role, *scope):
        client = Client(headers={"Host": "localhost"})
        if role != "anonymous":
            user = User.objects.create(username=f"{role}-{User.objects.count()}")
            profile = Profile.objects.create(user=user, role=role, limited=bool(scope))
            profile.namespaces.set([fleet.record(name) for name in scope])
            client.force_login(user)
            client.user = user
        return client

    return sign_in


@pytest.fixture
def as_token(fleet):
    def with_token(role, *scope):
        return Client(
            enforce_csrf_checks=True,
            headers={"Host": "localhost", "Authorization": f"Bearer {create_token('ci', role, scope)}"},
        )

    return with_token


@pytest.fixture
def layer(monkeypatch):
    """A channel layer for the sockets alone, since the thread that sends hints may hold some from an earlier test."""
    own = InMemoryChannelLayer()
    monkeypatch.setattr("nsdash.live.hub.get_channel_layer", lambda: own)
    return own
