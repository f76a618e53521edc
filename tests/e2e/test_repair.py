"""Ownership, repair, and components that misbehave."""

import pytest

from tests.support.cluster import PROVISIONED
from tests.support.waiting import until


@pytest.mark.parametrize(
    ("name", "damage", "said"),
    [
        (
            "lost-binding",
            lambda site, name: site.delete("RoleBinding", "nsdash-fetcher", name),
            "it was missing",
        ),
        (
            "lost-account",
            lambda site, name: site.delete("ServiceAccount", "fission-builder", name),
            "it was missing",
        ),
        (
            "no-subjects",
            lambda site, name: site.patch("RoleBinding", "nsdash-fetcher", name, subjects=[]),
            "subjects was []",
        ),
    ],
)
def test_rule_13_damage_is_repaired_without_a_resync_and_the_history_says_what_differed(app, site, name, damage, said):
    site.namespace(name)
    app.wait(name)
    damage(site, name)
    until(
        lambda: any(e["reason"] == "Repaired" and said in e["message"] for e in app.history(name)),
        5,
        "the repair",
    )
    assert site.our_names(name) == PROVISIONED
    assert site.allowed(f"{name}:fission-fetcher", "get", "secrets", name)
    assert app.phases(name) == ["pending", "active"]


def test_a_changed_role_reference_is_replaced_and_other_fields_survive(app, site):
    site.namespace("role-ref", labelled=False)
    labels = {"app.kubernetes.io/managed-by": "nsdash", "team": "blue"}
    site.bind("nsdash-fetcher", "role-ref", "view", "fission-fetcher", labels=labels)
    site.label("role-ref")
    app.wait("role-ref")
    repaired = site.get("RoleBinding", "nsdash-fetcher", "role-ref")
    assert (repaired["roleRef"]["name"], repaired["metadata"]["labels"]) == ("nsdash-fetcher", labels)
    assert any('roleRef.name was "view"' in event["message"] for event in app.history("role-ref"))

    edited = site.patch("ServiceAccount", "fission-fetcher", "role-ref", imagePullSecrets=[{"name": "registry"}])
    asked = app.post("/namespaces/role-ref/resync")["generation"]
    assert app.wait("role-ref")["observed_generation"] >= asked  # The edit may raise it once more.
    assert site.get("ServiceAccount", "fission-fetcher", "role-ref") == edited


def test_rule_12_objects_that_are_not_ours_are_used_and_never_changed(app, site):
    site.namespace("theirs", labelled=False)
    account = site.make("ServiceAccount", "fission-fetcher", "theirs")
    binding = site.bind("nsdash-builder", "theirs", "nsdash-builder", "fission-builder")
    site.label("theirs")
    app.wait("theirs")
    site.unlabel("theirs")
    app.wait("theirs", "removed")
    assert site.our_names("theirs") == set()
    assert site.get("ServiceAccount", "fission-fetcher", "theirs") == account
    assert site.get("RoleBinding", "nsdash-builder", "theirs") == binding


def test_a_foreign_binding_that_falls_short_is_reported_as_name_taken(app, site):
    site.namespace("taken", labelled=False)
    binding = site.bind("nsdash-fetcher", "taken", "view", "somebody-else")
    site.label("taken")
    app.wait("taken", "failed", health="error")
    assert app.component("taken", "accounts")["reason"] == "NameTaken"
    assert site.get("RoleBinding", "nsdash-fetcher", "taken") == binding
    site.delete("RoleBinding", "nsdash-fetcher", "taken")
    app.wait("taken")


@pytest.mark.parametrize(("behave", "slow"), [("hang", "moody"), ("block", "blocking")])
def test_rule_05_a_stuck_component_delays_no_other_component_or_namespace(app, site, behave, slow):
    name = f"stuck-{behave}"
    site.namespace(name, behave=behave)
    until(lambda: app.component(name, "accounts").get("state") == "ready")
    site.namespace(f"beside-{behave}")
    app.wait(f"beside-{behave}")
    site.delete("RoleBinding", "nsdash-fetcher", name)
    until(lambda: site.our_names(name) == PROVISIONED)
    # All of that happened while its first call was still out.
    stuck = app.component(name, slow)
    assert (stuck["state"], stuck["running"], app.get(f"/namespaces/{name}")["observed_generation"]) == (
        "pending",
        True,
        0,
    )

    until(lambda: app.component(name, slow)["reason"] == "Timeout")
    assert app.get(f"/namespaces/{name}")["phase"] == "failed"


def test_rule_06_failures_are_retried_until_they_stop(app, site):
    site.namespace("grumpy", behave="fail")
    record = app.wait("grumpy", "failed", health="error")
    assert {"reason": "Grumpy", "fix": "Cheer it up.", "component": "moody"}.items() <= record["findings"][0].items()
    until(lambda: app.component("grumpy", "moody")["attempts"] >= 3)
    assert app.component("grumpy", "accounts")["attempts"] == 0

    site.label("grumpy", "crash", "behave")
    until(lambda: app.component("grumpy", "moody")["message"] == "KeyError: 'boom'")
    site.label("grumpy", None, "behave")
    app.wait("grumpy")
    assert app.component("grumpy", "moody")["attempts"] == 0
    assert [event["reason"] for event in app.history("grumpy")].count("ComponentFailed") == 2


def test_a_failing_detach_is_retried_and_a_returning_label_starts_afresh(app, site):
    site.namespace("clingy", behave="cling")
    app.wait("clingy")
    site.unlabel("clingy")
    until(lambda: app.component("clingy", "moody")["attempts"] >= 2)
    assert app.get("/namespaces/clingy")["phase"] == "removing"
    site.label("clingy")
    app.wait("clingy")
    assert app.phases("clingy")[-3:] == ["removing", "pending", "active"]
    assert site.our_names("clingy") == PROVISIONED


def test_rule_10_a_late_component_is_backfilled_and_one_taken_out_leaves_no_failure(app, site):
    """The component is the worked example from the docs."""
    before = app.settings["NSDASH_COMPONENTS"]
    site.make(
        "ClusterRole",
        "quotas",
        rules=[{"apiGroups": [""], "resources": ["resourcequotas"], "verbs": ["get", "create", "patch", "delete"]}],
    )
    site.bind("quotas", "", "quotas", "nsdash", "nsdash")
    site.namespace("backfill", behave="fail")
    app.wait("backfill", "failed")
    app.restart(NSDASH_COMPONENTS="quota.Quota")
    until(lambda: app.component("backfill", "quota").get("state") == "ready")
    record = app.wait("backfill")
    assert "NoOwner" in record["reasons"] and "moody" not in str(record)
    assert site.get("ResourceQuota", "tenant-quota", "backfill")["spec"] == {"hard": {"pods": "50"}}

    site.label("backfill", "blue", "owner")
    until(lambda: "NoOwner" not in app.get("/namespaces/backfill")["reasons"])
    site.unlabel("backfill")
    app.wait("backfill", "removed")
    assert site.get("ResourceQuota", "tenant-quota", "backfill") is None
    app.restart(NSDASH_COMPONENTS=before)
