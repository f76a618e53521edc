"""The migration that finds in the history who made each token and account."""

import importlib
from datetime import timedelta
from unittest.mock import MagicMock

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.utils import timezone

from controller.models import Event
from nsdash.access.models import Token

pytestmark = pytest.mark.django_db


class Past:
    """Writes rows and lines as the admin of a release did, an hour apart."""

    def __init__(self, scope):
        self.now, self.scope = timezone.now() - timedelta(days=30), scope

    def note(self, actor, noun, verb, name, more=""):
        message = f"{noun} {name}, with the role operator{self.scope}.{more}"
        at = self.now + timedelta(milliseconds=300)
        Event.objects.create(at=at, actor=actor, reason=noun + verb, message=message)
        self.now += timedelta(hours=1)

    def account(self, name, by="admin"):
        User.objects.create(username=name, date_joined=self.now)
        self.note(by, "Account", "Created", name)

    def token(self, name, by):
        token = Token.objects.create(name=name, digest=str(self.now))
        Token.objects.filter(pk=token.pk).update(created_at=self.now)
        self.note(by, "Token", "Created", name)

    def rename(self, old, new):
        User.objects.filter(username=old).update(username=new)
        self.note("admin", "Account", "Changed", new, " Changed: username, email.")

    def disable(self, name):
        User.objects.filter(username=name).update(is_active=False)
        self.note("admin", "Account", "Changed", name, " Changed: is active.")

    def delete(self, name):
        User.objects.filter(username=name).delete()
        self.note("admin", "Account", "Deleted", name)


@pytest.fixture(params=[" in all namespaces", ""], ids=["b5d99e5", "c3f3f59"])
def past(request):
    past = Past(request.param)
    User.objects.create(username="admin", date_joined=past.now - timedelta(hours=1))
    return past


@pytest.fixture(autouse=True)
def without_hour(monkeypatch):
    """The migration fills in `Event.hour`, a column that a later one drops."""
    create = Event.objects.create
    monkeypatch.setattr(Event.objects, "create", lambda hour=None, **fields: create(**fields))


class PresentModels:
    """The `apps` of a migration. It also advances `Revision`, whose table a later migration drops."""

    @staticmethod
    def get_model(*name):
        return MagicMock() if name == ("access", "Revision") else apps.get_model(*name)


def migrate():
    """For each token: the account that it is tied to, the name that is recorded, and whether it is revoked."""
    importlib.import_module("nsdash.access.migrations.0005_creators_from_history").record_creators(PresentModels, None)
    return {
        each.name: (each.created_by and each.created_by.username, each.created_by_name, each.revoked)
        for each in Token.objects.all()
    }


def test_the_tokens_of_accounts_that_have_left_are_revoked(past):
    for name in ("stays", "disabled", "deleted"):
        past.account(name)
        past.token(f"of {name} (1)", by=name)
    past.account("spare", by="disabled")
    past.token("shell", by="command line")
    past.disable("disabled")
    past.delete("deleted")
    assert migrate() == {
        "of stays (1)": ("stays", "stays", False),
        "of disabled (1)": ("disabled", "disabled", True),
        "of deleted (1)": (None, "deleted", True),
        "shell": (None, "command line", False),
    }
    said = Event.objects.filter(reason="TokenRevoked", actor="nsdash").values_list("message", flat=True)
    assert sorted(message.rpartition(", ")[2] for message in said) == ["was deleted.", "was disabled."]
    assert User.objects.get(username="spare").origin.created_by.username == "disabled"


def test_an_account_that_took_the_name_of_a_deleted_one_gets_none_of_its_tokens(past):
    past.account("ops")
    past.token("old", by="ops")
    past.delete("ops")
    past.account("ops")
    past.token("new", by="ops")
    assert migrate() == {"old": (None, "ops", True), "new": ("ops", "ops", False)}


def test_renamed_accounts_and_tokens_are_followed(past):
    past.account("first")
    past.account("second")
    past.token("a", by="first")
    past.rename("first", "left")
    past.rename("second", "first")
    past.token("b", by="first")
    past.disable("left")
    Token.objects.filter(name="a").update(name="renamed")
    past.note("admin", "Token", "Changed", "renamed", " Changed: name.")
    assert migrate() == {"renamed": ("left", "first", True), "b": ("first", "first", False)}


def test_rule_19_a_token_whose_maker_is_in_doubt_is_left_working(past):
    past.token("forgotten", by="admin")
    Event.objects.all().delete()
    past.token("of the first admin", by="admin")
    past.rename("admin", "root")
    past.account("admin", by="root")
    past.delete("admin")
    assert migrate() == {"forgotten": (None, "", False), "of the first admin": (None, "admin", False)}
