"""What becomes of the tokens and accounts that a person made, when that person is disabled, deleted or demoted."""

import re
from dataclasses import replace
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from controller.config.environment import Environment
from controller.models import Event
from nsdash.access import accounts, principal, tokens
from nsdash.access.models import Profile, Token
from nsdash.config.sso import SsoConfig
from tests.nsdash.forms import Form
from tests.nsdash.test_sso import VARIABLES, account
from tests.support.fleet import MARKUP

PASSWORD = "a long phrase"
ACCOUNTS = "/admin/auth/user/"


@pytest.fixture
def admin(as_user):
    return as_user("administrator")


@pytest.fixture
def leaver(as_user):
    return as_user("administrator")


def make_token(maker, name, role="operator", **more):
    page = maker.post("/admin/access/token/add/", {"name": name, "role": role} | more).text
    return bearer(re.search(r'id="secret">([^<]+)', page)[1])


def bearer(secret):
    return Client(headers={"Host": "localhost", "Authorization": f"Bearer {secret}"})


def make_account(maker, name, role="viewer"):
    form = {"username": name, "password1": PASSWORD, "password2": PASSWORD}
    Form.open(maker, f"{ACCOUNTS}add/").submit(**form, **{"profile-0-role": role, "profile-0-limited": False})
    return User.objects.get(username=name)


def form_of(admin, user):
    return Form.open(admin, f"{ACCOUNTS}{user.pk}/change/")


def can(holder):
    """The answers to reading, exporting the history, scraping and pausing."""
    reads = [holder.get(path).status_code for path in ("/api/v1/summary", "/activity/export.csv", "/metrics")]
    return [*reads, holder.post("/api/v1/pause", content_type="application/json").status_code]


EVERYTHING, ONLY_READ, NOTHING = [200, 200, 200, 202], [200, 200, 200, 403], [401, 302, 401, 401]
ROUTES = {
    "disable": lambda admin, user: form_of(admin, user).submit(is_active=False),
    "delete": lambda admin, user: admin.get(f"{ACCOUNTS}{user.pk}/delete/"),
    "delete unasked": lambda admin, user: admin.post(f"{ACCOUNTS}{user.pk}/delete/", {"post": "yes"}),
    "delete many": lambda admin, user: admin.post(ACCOUNTS, {"action": "delete_selected", "_selected_action": user.pk}),
    "delete all that match": lambda admin, user: admin.post(
        f"{ACCOUNTS}?q={user.username}",
        {"action": "delete_selected", "_selected_action": user.pk, "select_across": 1, "index": 0, "post": "yes"},
    ),
}


def lines(reason):
    return list(Event.objects.filter(reason=reason).order_by("id"))


@pytest.mark.parametrize("route", ROUTES)
def test_leaving_ends_its_tokens_after_a_page_that_lists_them_and_its_accounts(admin, leaver, route):
    theirs, others = make_token(leaver, "<b>deploy</b>"), make_token(admin, "bystander")
    made = make_account(leaver, "spare", "administrator")
    question = Form(admin, ROUTES[route](admin, leaver.user))
    assert "&lt;b&gt;deploy" in question.text and "<b>deploy" not in question.text
    assert ">spare</a>" in question.text and "bystander" not in question.text
    assert can(theirs) == EVERYTHING and leaver.get("/").status_code == 200

    assert "Revoked 1 token" in question.submit().text
    assert (can(theirs), can(others), leaver.get("/").status_code) == (NOTHING, EVERYTHING, 302)
    assert User.objects.get(pk=made.pk).is_active
    [revoked] = lines("TokenRevoked")
    happened = "disabled" if route == "disable" else "deleted"
    assert revoked.actor == admin.user.username and f"{leaver.user.username}, was {happened}." in revoked.message
    for listing in ("/admin/access/token/", ACCOUNTS):
        assert re.search(rf'field-creat\w+">{leaver.user.username}<', admin.get(listing).text)


@pytest.mark.parametrize("route", ROUTES)
def test_rule_19_a_token_made_after_the_page_was_shown_is_shown_before_it_ends(admin, leaver, route):
    make_token(leaver, "first")
    question = Form(admin, ROUTES[route](admin, leaver.user))
    late = make_token(leaver, "late")
    again = Form(admin, question.submit())
    assert "has changed since you saw it" in again.text and ">late</a>" in again.text and can(late) == EVERYTHING
    again.submit()
    assert can(late) == NOTHING


def test_the_page_names_the_tokens_that_belong_to_no_account(admin, leaver):
    unowned, local = bearer(tokens.create_token("from-a-shell", "operator")), bearer(tokens.local_token())
    question = Form(admin, ROUTES["disable"](admin, leaver.user))
    assert ">from-a-shell</a>" in question.text and "local-cli" not in question.text
    question.submit()
    assert can(unowned) == can(local) == EVERYTHING


def test_the_last_administrators_tokens_stay_with_it(admin):
    holder = make_token(admin, "deploy")
    said = Form(admin, ROUTES["disable"](admin, admin.user)).submit().text
    assert "no administrator who can sign in" in said and "Revoked" not in said
    assert can(holder) == EVERYTHING and lines("TokenRevoked") == []


@pytest.mark.parametrize("how", ["save", "delete", "delete many", "update"])
def test_its_tokens_end_for_good_when_it_leaves_outside_the_admin(admin, leaver, how):
    holder, user = make_token(leaver, "deploy"), leaver.user
    name, user.is_active = user.username, False
    rows = User.objects.filter(pk=user.pk)
    {
        "save": user.save,
        "delete": user.delete,
        "delete many": rows.delete,
        "update": lambda: rows.update(is_active=False),
    }[how]()
    assert can(holder) == NOTHING
    accounts.recover(name)
    assert can(holder) == NOTHING and len(lines("TokenRevoked")) == 1


def test_a_token_does_no_more_than_its_demoted_maker(admin, leaver, fleet):
    mine, hidden = (fleet.record(name).uid for name in ("mine", "hidden-tenant"))
    wide, narrow = make_token(leaver, "wide"), make_token(leaver, "narrow", namespaces=[hidden])

    def seen(holder):
        return [row["name"] for row in holder.get("/api/v1/namespaces").json()["items"]]

    said = form_of(admin, leaver.user).submit(**{"profile-0-role": "viewer"}).text
    assert can(wide) == ONLY_READ and "can do no more than" in said and "narrow, wide" in said
    assert "whose role viewer it cannot exceed" in admin.get("/admin/access/token/").text
    form_of(admin, leaver.user).submit(**{"profile-0-role": "operator", "profile-0-namespaces": [mine]})
    assert (seen(wide), seen(narrow)) == (["mine"], [])
    assert wide.post("/api/v1/resync", content_type="application/json").json()["count"] == 1
    assert lines("ResyncRequested")[-1].actor == "token:wide"


def test_a_token_follows_the_groups_of_its_maker_from_single_sign_on(admin, settings):
    settings.SSO = SsoConfig.read(Environment(VARIABLES))
    leaver = Client(headers={"Host": "localhost"})
    leaver.force_login(user := account("Platform Admins"))
    holder = make_token(leaver, "deploy")
    assert can(holder) == EVERYTHING
    settings.SSO = replace(settings.SSO, admin_groups=frozenset(), viewer_groups=frozenset({"Platform Admins"}))
    assert can(holder) == ONLY_READ
    account()  # A sign-in with no group.
    assert can(holder) == [401] * 4 and "no longer has a role" in holder.get("/api/v1/summary").json()["detail"]

    assert "disable it instead" in ROUTES["delete"](admin, user).text
    Form(admin, ROUTES["disable"](admin, user)).submit()
    account("Platform Admins")
    assert can(holder) == NOTHING
    assert ROUTES["delete unasked"](admin, user).status_code == 403


@pytest.mark.parametrize(
    "newer", [{"is_active": False}, {"profile-0-role": "viewer"}, {"profile-0-limited": True}, {"username": "renamed"}]
)
def test_an_account_form_that_was_opened_earlier_undoes_nothing(admin, as_user, newer):
    user = as_user("operator").user

    def access():
        now = User.objects.get(pk=user.pk)
        return now.is_active, now.email, principal.of_user(now)

    earlier = form_of(admin, user)
    form_of(as_user("administrator"), user).submit(**newer)
    before = access()
    refused = earlier.submit(email="new@example.com")
    assert access() == before and "so nothing was saved" in refused.text
    Form(admin, refused).submit(email="new@example.com")
    assert access() == (before[0], "new@example.com", before[2])


def test_a_form_that_is_sent_back_with_a_mistake_stays_as_old_as_it_was(admin, as_user):
    user = as_user("operator").user
    corrected = Form(admin, form_of(admin, user).submit(email="no address"))
    form_of(admin, user).submit(is_active=False)
    corrected.submit(email="")
    assert not User.objects.get(pk=user.pk).is_active


@pytest.mark.parametrize("newer", [{"role": "viewer"}, {"limited": True}, {"expires_at_0": "2999-01-01"}])
def test_a_token_form_that_was_opened_earlier_undoes_nothing(admin, newer):
    make_token(admin, "deploy", expires_at_0="3000-01-01", expires_at_1="00:00")
    path = f"/admin/access/token/{Token.objects.get().pk}/change/"
    earlier = Form.open(admin, path)
    Form.open(admin, path).submit(**newer)
    before = Token.objects.values().get()
    assert "so nothing was saved" in earlier.submit().text and Token.objects.values().get() == before


@pytest.mark.parametrize("by", ["itself", "an administrator"])
def test_a_new_password_does_not_undo_what_happened_while_it_was_hashed(admin, monkeypatch, by):
    user = User.objects.create_user("vi", password=PASSWORD, is_superuser=True)
    Profile.objects.create(user=user, role="administrator")
    own, set_password = Client(headers={"Host": "localhost"}), User.set_password
    own.force_login(user)

    def disabled_meanwhile(self, password):
        User.objects.filter(pk=user.pk).update(is_active=False, is_superuser=False)
        set_password(self, password)

    monkeypatch.setattr(User, "set_password", disabled_meanwhile)
    new = dict.fromkeys(("password1", "password2", "new_password1", "new_password2"), "another phrase")
    if by == "itself":
        own.post("/account/password/", new | {"old_password": PASSWORD})
    else:
        admin.post(f"{ACCOUNTS}{user.pk}/password/", new | {"usable_password": "true"})
    user.refresh_from_db()
    assert (user.check_password("another phrase"), user.is_active, user.is_superuser) == (True, False, False)


def test_the_history_says_disabled_enabled_and_the_old_name(admin, as_user):
    user = as_user("viewer").user
    for change in ({"is_active": False}, {"is_active": True}, {"username": "new", "profile-0-role": "operator"}):
        form_of(admin, user).submit(**change)
    disabled, enabled, renamed = lines("AccountChanged")
    assert disabled.message.endswith("all namespaces. It was disabled.") and disabled.data["enabled"] is False
    assert enabled.message.endswith("all namespaces. It was enabled.") and enabled.data["enabled"] is True
    assert renamed.message.endswith(f"Changed: username, role. Its name was {user.username}. Its role was viewer.")
    assert (renamed.data["name"], renamed.data["old_name"]) == ("new", user.username)

    make_token(admin, "before")
    Form.open(admin, f"/admin/access/token/{Token.objects.get().pk}/change/").submit(name="after")
    assert lines("TokenChanged")[0].message.endswith("Its name was before.")
    User.objects.filter(pk=user.pk).update(is_active=False)
    accounts.recover("new")
    assert "It was enabled" in lines("AccessRecovered")[0].message


@pytest.mark.parametrize("expiry", [("", ""), ("3000-01-01", "00:00")])
def test_an_expired_token_cannot_be_revived(admin, expiry):
    holder = make_token(admin, "deploy", expires_at_0="2999-01-01", expires_at_1="00:00")
    path = f"/admin/access/token/{Token.objects.get().pk}/change/"
    earlier = Form.open(admin, path)
    Token.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    answer = earlier.submit(expires_at_0=expiry[0], expires_at_1=expiry[1])
    assert can(holder) == NOTHING and answer.status_code == 403 and "is expired" in answer.text
    assert 'name="_save"' not in admin.get(path).text


def test_the_name_of_an_account_from_single_sign_on_stays_text(admin, settings):
    settings.SSO = SsoConfig.read(Environment(VARIABLES))
    leaver = Client(headers={"Host": "localhost"})
    leaver.force_login(user := account("Platform Admins", name=MARKUP))
    make_token(leaver, "deploy")
    question = Form(admin, ROUTES["disable"](admin, user))
    for page in (question.text, admin.get("/admin/access/token/").text, question.submit().text):
        assert "&lt;script&gt;alert" in page and "<script>alert" not in page
