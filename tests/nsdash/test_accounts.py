"""Accounts and tokens, as an administrator manages them."""

import importlib
import re
from datetime import timedelta

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from controller.basics.errors import StartupError
from controller.models import Event
from nsdash.access import accounts, principal, tokens
from nsdash.access.models import Profile, SignInAttempt, Token
from tests.nsdash.forms import Form

PASSWORD = "a long phrase"


@pytest.fixture(autouse=True)
def quick_hashes(settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


@pytest.fixture
def admin(as_user):
    return as_user("administrator")


def change(admin, user, namespaces=(), **changes):
    """Saves an account's page, with these changes to what it shows."""
    names = {"role": "profile-0-role", "limited": "profile-0-limited"}
    changes = {names.get(name, name): value for name, value in changes.items()}
    changes["profile-0-namespaces"] = [record.uid for record in namespaces]
    response = Form.open(admin, f"/admin/auth/user/{user.pk}/change/").submit(**changes)
    user.refresh_from_db()
    return response.text


def signed_in(name, password=PASSWORD):
    client = Client(headers={"Host": "localhost"})
    client.answer = client.post("/login/", {"username": name, "password": password})
    return client


def last(reason):
    return Event.objects.filter(reason=reason).latest("id")


def test_an_account_with_no_profile_may_do_nothing(db):
    user = User.objects.create_user("old", password=PASSWORD)
    client = signed_in("old")
    assert "has no role" in client.answer.text
    client.force_login(user)
    assert [client.get(path).status_code for path in ("/", "/api/v1/summary", "/login/")] == [302, 401, 200]


def test_the_migration_makes_such_accounts_explicit_viewers(db):
    plain, root, limited = (
        User.objects.create(username=name, is_superuser=name == "root") for name in ("a", "root", "b")
    )
    Profile.objects.create(user=limited, role="operator", limited=True)
    importlib.import_module("nsdash.access.migrations.0003_explicit_roles").give_each_account_its_role(apps, None)
    found = [principal.of_user(user) for user in (plain, root, limited)]
    assert [(who.role, who.limited) for who in found] == [
        ("viewer", False),
        ("administrator", False),
        ("operator", True),
    ]


@pytest.mark.parametrize("how", ["demote", "disable", "delete", "delete many", "drop the password"])
def test_the_last_administrator_stays(admin, as_user, how):
    me, page = admin.user, "/admin/auth/user/"
    attempts = {
        "demote": lambda: change(admin, me, role="viewer"),
        "disable": lambda: change(admin, me, is_active=False),
        "delete": lambda: admin.post(f"{page}{me.pk}/delete/", {"post": "yes"}, follow=True).text,
        "delete many": lambda: (
            admin.post(page, {"action": "delete_selected", "_selected_action": me.pk, "post": "yes"}, follow=True).text
        ),
        "drop the password": lambda: (
            admin.post(f"{page}{me.pk}/password/", {"usable_password": "false", "unset-password": "1"}).text
        ),
    }
    said = attempts[how]()
    assert "no administrator who can sign in" in said and "uccessfully" not in said
    assert list(accounts.local_administrators()) == [me] and not Event.objects.filter(actor=me.username).exists()
    other = as_user("administrator")
    attempts[how]()
    assert list(accounts.local_administrators()) == [other.user]


def test_access_is_recovered_for_an_account_that_is_demoted_disabled_and_throttled(as_user):
    old = as_user("viewer", "mine")
    name = old.user.username
    User.objects.update(is_active=False)
    for _ in range(5):
        SignInAttempt.objects.create(username=name, address="127.0.0.1", at=timezone.now())
    assert signed_in(name, accounts.recover(name)).get("/admin/access/token/").status_code == 200
    assert old.get("/").status_code == 302 and last("AccessRecovered").actor == "command line"
    for bad in ("nsdash", "sso:ana", "a b", ""):
        with pytest.raises(StartupError):
            accounts.recover(bad)


def test_a_viewer_changes_their_password_and_the_history_has_that_and_the_sign_out(db):
    Profile.objects.create(user=User.objects.create_user("vi", password=PASSWORD))
    here, elsewhere = signed_in("vi"), signed_in("vi")
    form = {"old_password": "wrong", "new_password1": "another phrase", "new_password2": "another phrase"}
    assert "incorrectly" in here.post("/account/password/", form).text
    assert here.post("/account/password/", form | {"old_password": PASSWORD}).status_code == 302
    assert [each.get("/").status_code for each in (here, elsewhere, signed_in("vi", "another phrase"))] == [
        200,
        302,
        200,
    ]
    assert [here.post("/account/password/", form).status_code for _ in range(6)] == [200] * 5 + [429]
    here.post("/logout/")
    assert (last("PasswordChanged").actor, last("SignedOut").actor) == ("vi", "vi")


def test_a_password_that_an_administrator_sets_is_in_the_history(admin, as_user):
    user = as_user("viewer").user
    form = {"usable_password": "true", "password1": PASSWORD, "password2": PASSWORD}
    admin.post(f"/admin/auth/user/{user.pk}/password/", form)
    assert (last("PasswordChanged").actor, last("PasswordChanged").data) == (
        admin.user.username,
        {"name": user.username},
    )


@pytest.mark.parametrize("disabled_by", ["this release", "an earlier one"])
def test_enabling_an_account_revives_no_session(admin, as_user, disabled_by):
    viewer, bystander = as_user("viewer"), as_user("viewer")
    if disabled_by == "this release":
        change(admin, viewer.user, is_active=False)
    else:
        User.objects.filter(pk=viewer.user.pk).update(is_active=False)
    change(admin, viewer.user, is_active=True)
    assert (viewer.get("/").status_code, bystander.get("/").status_code) == (302, 200)


def test_scope_changes_do_what_they_say_and_name_the_namespaces(admin, as_user, fleet):
    user, mine, other = as_user("viewer", "mine").user, fleet.record("mine"), fleet.record("hidden-tenant")
    change(admin, user, [other])
    assert last("AccountChanged").message.endswith("Changed: namespaces. Added: hidden-tenant. Removed: mine.")
    assert last("AccountChanged").data["namespaces"] == ["hidden-tenant"]
    assert "Do only one of those" in change(admin, user, [other, mine], limited=False)
    assert principal.of_user(user).names == {"hidden-tenant"}
    assert "has the role viewer in all namespaces" in change(admin, user, [other], limited=False)
    assert not principal.of_user(user).limited and "was limited to hidden-tenant" in last("AccountChanged").message
    assert "has the role viewer in mine" in change(admin, user, [mine])


def test_the_picker_offers_no_deleted_namespace_and_keeps_one_that_was_chosen(admin, as_user, fleet):
    user, old = as_user("viewer", "mine").user, fleet.record("mine")
    fleet.delete("mine")
    fleet.set("mine")
    asked = {"app_label": "access", "model_name": "profile", "field_name": "namespaces", "term": "mine"}
    assert [each["id"] for each in admin.get("/admin/autocomplete/", asked).json()["results"]] == [
        fleet.record("mine").uid
    ]
    assert f"mine (deleted, {old.uid[:8]})" in change(admin, user, [old], role="operator")
    assert "valid choice" in change(admin, as_user("viewer").user, [old])


def test_the_role_filter_goes_by_the_real_role(admin):
    User.objects.create(username="root", is_superuser=True)
    User.objects.create(username="bare")

    def having(role):
        return {user.username for user in admin.get(f"/admin/auth/user/?role={role}").context["cl"].result_list}

    assert (having("administrator"), having("none")) == ({"root", admin.user.username}, {"bare"})


@pytest.mark.parametrize("name", ["nsdash", "NSdash", "token:ci", "sso:ana"])
def test_an_account_cannot_pose_as_another_actor(admin, as_user, name):
    form = {"username": name, "password1": PASSWORD, "password2": PASSWORD}
    admin.post("/admin/auth/user/add/", form | {"profile-TOTAL_FORMS": 0, "profile-INITIAL_FORMS": 0})
    change(admin, as_user("viewer").user, username=name)
    assert not User.objects.filter(username=name).exists()


def test_sending_the_new_token_form_again_makes_no_second_token(admin):
    form = {"name": "deploy", "role": "viewer"}
    first, again = (admin.post("/admin/access/token/add/", form).text for _ in range(2))
    assert "nsd_" in first and "nsd_" not in again and "no other was made" in again
    assert tokens.revoke(Token.objects.get(), "test") and not tokens.revoke(Token.objects.get(), "test")
    assert "nsd_" in admin.post("/admin/access/token/add/", form).text


@pytest.mark.parametrize(
    "mistake", [{"name": "local-cli"}, {"name": " Local-CLI"}, {"expires_at_0": "2020-01-01", "expires_at_1": "00:00"}]
)
def test_a_token_that_could_not_last_is_refused(admin, mistake):
    assert "errorlist" in admin.post("/admin/access/token/add/", {"name": "ci", "role": "viewer"} | mistake).text
    with pytest.raises(StartupError, match="replaces the token"):
        tokens.create_token("local-cli", "viewer")
    assert not Token.objects.exists()


def test_a_token_that_has_ended_looks_it(admin):
    for name in ("a", "b", "c"):
        tokens.create_token(name, "viewer")
    revoked = Token.objects.get(name="a")
    tokens.revoke(revoked, "test")
    Token.objects.filter(name="b").update(expires_at=timezone.now() - timedelta(seconds=1))
    page = admin.get("/admin/access/token/?o=1").text
    assert re.findall(r'badge (\w+)"><i[^>]*>.</i>(\w+)', page) == [
        ("bad", "revoked"),
        ("off", "expired"),
        ("good", "live"),
    ]
    own_page = admin.get(f"/admin/access/token/{revoked.pk}/change/").text
    assert "revoked</span>" in own_page and 'name="_save"' not in own_page
