"""What groups grant, and the settings of single sign-on. tests/browser/test_sso.py has the flow itself."""

import importlib
from dataclasses import replace

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.test import Client

from controller.basics.errors import StartupError
from controller.config.environment import Environment
from controller.models import Event
from nsdash.access import accounts as local
from nsdash.access import principal
from nsdash.access.models import Profile
from nsdash.access.sso.accounts import account_of
from nsdash.access.sso.claims import Person, groups_in, merged, person_of, settle_access
from nsdash.config.public_url import PublicUrl
from nsdash.config.sso import SsoConfig
from tests.nsdash.forms import Form
from tests.nsdash.test_access import QUERY, READS, text_of
from tests.support.simulation import LABELLED

ISSUER = "https://id.example"
VARIABLES = {
    "NSDASH_OIDC_ISSUER": f"{ISSUER}/",
    "NSDASH_OIDC_CLIENT_ID": "nsdash",
    "NSDASH_OIDC_ADMIN_GROUPS": "Platform Admins",
    "NSDASH_OIDC_OPERATOR_GROUPS": " ops, on-call ,",
    "NSDASH_OIDC_VIEWER_GROUPS": "audit",
}


@pytest.fixture
def sso(settings, fleet):
    settings.SSO = SsoConfig.read(Environment(VARIABLES))
    settings.CONTROLLER = replace(settings.CONTROLLER, owner_label="team")
    fleet.set("mine", LABELLED | {"team": "shop"})


def account(*groups, subject="1", name="ana"):
    return account_of(ISSUER, Person(subject, name, list(groups)))


@pytest.mark.parametrize(
    ("groups", "granted"),
    [
        (["Platform Admins", "audit"], ("administrator", None)),
        (["on-call", "shop"], ("operator", None)),
        (["audit"], ("viewer", None)),
        (["shop", "other"], ("viewer", {"mine"})),
        (["Platform", "Admins", "Shop", "OPS"], ("viewer", set())),
        ([""], None),
        ([], None),
    ],
)
def test_groups_give_roles_and_any_other_gives_its_own_namespaces(sso, groups, granted):
    who = principal.of_user(account(*groups))
    assert (who and (who.role, who.names if who.limited else None)) == granted


def test_a_team_learns_nothing_of_others_and_follows_the_label(sso, fleet):
    client = Client(headers={"Host": "localhost"})
    client.force_login(account("shop"))
    for path in READS:
        response = client.get(path + QUERY)
        assert response.status_code == 200 and "hidden-" not in text_of(response), path
    fleet.set("mine", LABELLED | {"team": "blog"})
    assert client.get("/api/v1/namespaces/mine").status_code == 404
    assert fleet.record("mine").events.latest("id").data == {"from": "shop", "to": "blog"}


def test_rule_08_a_team_keeps_the_history_of_its_own_and_gets_nothing_of_a_namesake(sso, fleet):
    old = fleet.record("mine").uid
    fleet.delete("mine")
    fleet.set("mine")
    who = principal.of_user(account("shop"))
    assert (who.uids, who.names) == ({old}, set())


def test_access_ends_with_the_setting_that_gave_it(sso, settings):
    operator, team = account("ops"), account("shop", subject="2")
    settings.CONTROLLER = replace(settings.CONTROLLER, owner_label="")
    assert principal.of_user(operator) and not principal.of_user(team)
    for changed in (replace(settings.SSO, issuer="https://other.example"), None):
        settings.SSO = changed
        assert principal.of_user(operator) is None


def test_a_name_at_the_provider_takes_over_no_account(sso, as_user):
    local.recover("admin")
    first, namesake = account("audit", name="admin"), account("shop", subject="2", name="ADMIN")
    assert first.username == "sso:admin" and namesake.username.startswith("sso:ADMIN#")
    assert account("ops", name="renamed") == first and principal.of_user(first).role == "operator"
    assert account("Platform Admins") not in local.local_administrators()
    admin = as_user("administrator")
    assert admin.get(f"/admin/auth/user/{first.pk}/password/").status_code == 403
    assert "profile-0-role" not in admin.get(f"/admin/auth/user/{first.pk}/change/").text
    Form.open(admin, f"/admin/auth/user/{first.pk}/change/").submit(username="root", is_active=False)
    first.refresh_from_db()
    assert (first.username, first.is_active) == ("sso:ana", False)
    assert admin.post(f"/admin/auth/user/{first.pk}/delete/", {"post": "yes"}).status_code == 403


@pytest.mark.parametrize(
    ("claims", "name", "groups"),
    [
        ({"groups": "ops"}, "groups", ["ops"]),
        ({"groups": ["b", "a", "a", 7, None, {"x": 1}, "n\x00", "x" * 300]}, "groups", ["a", "b"]),
        ({"realm": {"roles": ["ops"]}}, "realm.roles", ["ops"]),
        ({"https://a.example/groups": ["ops"]}, "https://a.example/groups", ["ops"]),
        ({"realm": "ops"}, "realm.roles", []),
    ],
)
def test_groups_are_read_as_providers_write_them(claims, name, groups):
    assert groups_in(claims, name) == groups


@pytest.mark.parametrize(
    ("variables", "named"),
    [
        ({"NSDASH_OIDC_ISSUER": "http://id.example"}, "https://"),
        ({"NSDASH_OIDC_ISSUER": ""}, "NSDASH_OIDC_ISSUER must be set"),
        ({"NSDASH_OIDC_CLIENT_ID": ""}, "NSDASH_OIDC_CLIENT_ID must be set"),
        ({"NSDASH_OIDC_SESSION": "0"}, "NSDASH_OIDC_SESSION"),
        ({"NSDASH_OIDC_OWNER_GROUPS": "acme:shop"}, "expected GROUP=OWNER.*not 'acme:shop'"),
        ({"NSDASH_OIDC_OWNER_GROUPS": "shop=acme:shop"}, "for the owner 'acme:shop', expected the value of a label"),
        ({"NSDASH_OIDC_OWNER_GROUPS": "acme:shop=shop"}, "needs NSDASH_OWNER_LABEL"),
    ],
)
def test_a_setting_that_cannot_work_is_named(variables, named):
    with pytest.raises(StartupError, match=named):
        SsoConfig.read(Environment(VARIABLES | variables))


def test_the_public_url_is_read_as_people_type_it():
    url = PublicUrl.parse("HTTPS://Ops.Example:443/tools/nsdash/")
    assert (url.origin, url.host, url.path) == ("https://ops.example", "ops.example", "/tools/nsdash")
    assert [url.without_path(each) for each in ("/tools/nsdash", "/tools/nsdash/a/", "/tools/nsdashx", "/a")] == [
        "/",
        "/a/",
        "/tools/nsdashx",
        "/a",
    ]
    assert PublicUrl.parse("http://[::1]:8000").host == "[::1]"
    for bad in ("ops.example", "https://a/admin/x", "https://a/b?c", "https://u@a", "https://a/../b", "https://a//b"):
        with pytest.raises(ValueError):
            PublicUrl.parse(bad)


def test_an_account_from_the_provider_has_no_profile_and_old_ones_are_deleted(db):
    person = account_of("https://id.example", Person("1", "ana", ["ops"]))
    assert not Profile.objects.exists()
    local_user = User.objects.create(username="bo")
    for user in (person, local_user):
        Profile.objects.create(user=user, limited=True)
    migration = importlib.import_module("nsdash.access.migrations.0006_no_profiles_for_sso")
    migration.delete_profiles_of_sso_accounts(apps, None)
    assert [each.user for each in Profile.objects.all()] == [local_user]


def configure(settings, **variables):
    named = {f"NSDASH_OIDC_{name}": value for name, value in variables.items()}
    settings.SSO = SsoConfig.read(Environment(VARIABLES | {"NSDASH_OWNER_LABEL": "team"} | named))


@pytest.mark.parametrize("group", ["acme:shop", "/teams/Shop Floor", "5f3c9d1e-0b7a-4c55-9e21-7d3a1f6b8c40", "cn=shop"])
def test_any_group_can_be_mapped_to_an_owner(sso, settings, group):
    configure(settings, OWNER_GROUPS=f"other=blog,\r\n {group} = shop, {group}=cart,")
    who = principal.of_user(account(group))
    assert (who.role, who.names, who.teams) == ("viewer", {"mine"}, {"shop", "cart"})


def test_a_mapped_group_no_longer_stands_for_its_own_name_and_others_still_do(sso, settings):
    configure(settings, OWNER_GROUPS="shop=blog")
    assert principal.of_user(account("shop", "cart")).teams == {"blog", "cart"}


@pytest.mark.parametrize(
    ("claim", "claims", "role"),
    [
        ("email", {"email": "ana@Example.com", "email_verified": True}, "operator"),
        ("email", {"email": "ana@example.com", "email_verified": "true"}, "operator"),
        ("email", {"email": "ana@example.com", "email_verified": False}, None),
        ("email", {"email": "ana@example.com", "email_verified": "false"}, None),
        ("email", {"email": "ana@example.com"}, None),
        ("email", {"email": "bo@example.com", "email_verified": True}, "viewer"),
        ("email", {"email": "stranger@example.org", "email_verified": True}, None),
        ("hd", {"hd": "example.com"}, "operator"),
        ("hd", {"hd": "shop"}, None),
        ("hd", {}, None),
    ],
)
def test_with_no_groups_only_a_verified_address_or_a_domain_that_is_named_gets_in(sso, settings, claim, claims, role):
    configure(
        settings, GROUPS_CLAIM=claim, OPERATOR_GROUPS="Ana@example.com,example.com", OWNER_GROUPS="BO@example.com=shop"
    )
    who = principal.of_user(account_of(ISSUER, person_of({"sub": "1"} | claims, claim)))
    assert (who and who.role) == role


def test_userinfo_cannot_vouch_for_another_address_than_the_tokens():
    token, verified = {"sub": "1", "email": "ana@example.com"}, {"email_verified": True}
    assert person_of(merged(token, {"email": "bo@example.com"} | verified), "email").groups == []
    assert person_of(merged(token, token | verified), "email").groups == ["ana@example.com"]


@pytest.mark.parametrize(
    ("claims", "is_named"),
    [
        ({"_claim_names": {"groups": "src1"}}, True),
        ({"hasgroups": True}, True),
        ({"_claim_names": {"address": "src1"}}, False),
        ({"hasgroups": True, "groups": ["ops"]}, False),
        ({}, False),
    ],
)
def test_group_overage_is_named_only_when_it_is_the_cause(claims, is_named):
    assert ("overage" in person_of({"sub": "1"} | claims, "groups").why_no_groups) == is_named
    assert person_of({"sub": "1"} | claims, "roles").why_no_groups == ""


def test_each_sign_in_refreshes_the_name_and_the_address_and_the_admin_finds_them(sso, as_user):
    def sign_in(**claims):
        user = account_of(ISSUER, person_of({"sub": "8f2c", "groups": ["ops"]} | claims, "groups"))
        user.refresh_from_db()
        return user.username, user.email, user.first_name

    assert sign_in(name=["not text"]) == ("sso:8f2c", "", "")
    assert sign_in(email="a@example.com", name="Sample A") == ("sso:a@example.com", "a@example.com", "Sample A")
    assert sign_in(email="b@example.com", preferred_username="b\n") == ("sso:b", "b@example.com", "Sample A")
    assert sign_in() == ("sso:b", "b@example.com", "Sample A")
    renamings = Event.objects.filter(reason="AccountChanged").order_by("id")
    assert [each.data["old_name"] for each in renamings] == ["sso:8f2c", "sso:a@example.com"]
    admin = as_user("administrator")
    for term in ("8f2c", "b@example.com", "Sample"):
        assert "sso:b" in admin.get("/admin/auth/user/", {"q": term}).text, term
    User.objects.filter(username="sso:b").update(is_active=False)
    assert sign_in(preferred_username="c", email="c@example.com")[:2] == ("sso:b", "b@example.com")


def test_a_name_that_the_history_credits_to_someone_else_is_not_given_again(sso):
    account("ops", name="ana")
    account("ops", name="renamed")
    second = account("ops", subject="2", name="ana").username
    assert second.startswith("sso:ana#") and account("ops", subject="2", name="ana").username == second
    assert "#" not in account("ops", subject="3", name=second.removeprefix("sso:")).username


@pytest.mark.parametrize(
    ("token", "userinfo", "groups"),
    [
        ({"email_verified": True}, {"email": "kate@example.com", "email_verified": False}, []),
        ({"email_verified": True}, {"email": "kate@example.com"}, []),
        ({"email": "Kate@example.com"}, {"email": "kate@example.com", "email_verified": True}, ["kate@example.com"]),
        ({"email": "\u212aate@example.com", "email_verified": True}, {}, ["\u212aate@example.com"]),
    ],
)
def test_an_address_counts_only_if_that_very_address_is_verified(token, userinfo, groups):
    assert person_of(merged({"sub": "1"} | token, userinfo), "email").groups == groups


def test_an_address_with_no_word_on_its_verification_needs_userinfo():
    assert not settle_access({"email": "ana@example.com"}, "email")
    assert settle_access({"email": "ana@example.com", "email_verified": False}, "email")


def test_a_backslash_keeps_a_comma_in_a_groups_name():
    variables = {"NSDASH_OIDC_ADMIN_GROUPS": r"cn=admins\,dc=example, sre", "NSDASH_OWNER_LABEL": "team"}
    variables["NSDASH_OIDC_OWNER_GROUPS"] = r"cn=pay\,dc=example=payments"
    config = SsoConfig.read(Environment(VARIABLES | variables))
    assert config.admin_groups == {"cn=admins,dc=example", "sre"}
    assert config.owner_groups == {("cn=pay,dc=example", "payments")}


def test_someone_in_too_many_groups_keeps_those_that_give_a_role():
    named = SsoConfig.read(Environment(VARIABLES)).named_groups
    groups = groups_in({"groups": [*map(str, range(1500)), "ops"]}, "groups", named)
    assert len(groups) == 1000 and "ops" in groups
