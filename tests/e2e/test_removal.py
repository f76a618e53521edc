"""Grace periods, holds, strategies and the remapped `default` namespace."""

import re

import pytest

from tests.support.cluster import PROVISIONED, in_parallel
from tests.support.waiting import until


@pytest.fixture
def fresh(deploy, site, tmp_path):
    with deploy(tmp_path, site) as product:
        yield product


def test_rule_14_flapping_deletes_nothing_and_the_grace_period_survives_a_restart(fresh, site):
    fresh.start(NSDASH_REMOVAL_GRACE="10m")
    site.namespace("flap")
    fresh.wait("flap")
    objects = site.our_uids("flap")
    for _ in range(20):
        site.unlabel("flap")
        fresh.wait("flap", "leaving")
        site.label("flap")
        fresh.wait("flap")
    site.unlabel("flap")
    deadline = fresh.wait("flap", "leaving")["remove_at"]
    fresh.restart(NSDASH_REMOVAL_GRACE="1s").wait_ticks()
    fresh.wait("flap", "leaving", remove_at=deadline)
    assert site.our_uids("flap") == objects

    site.label("flap")
    fresh.wait("flap")
    site.unlabel("flap")
    fresh.wait("flap", "removed")


def test_rule_14_unlabelling_50_is_held_until_released_in_the_admin(fresh, site):
    fresh.start(NSDASH_REMOVAL_GRACE="4s")
    names = [f"mass-{number}" for number in range(50)]
    uids = in_parallel(site.namespace, names)
    fresh.wait_count("active", 50)
    objects = site.our_uids()
    in_parallel(site.unlabel, names)
    until(lambda: fresh.get("/summary")["held"] == 50)
    fresh.restart()
    last_deadline = max(item["remove_at"] for item in fresh.get("/namespaces", phase="leaving")["items"])
    until(lambda: fresh.get("/summary")["controller"]["reconciler_ran_at"] > last_deadline)
    fresh.wait_ticks()
    assert site.our_uids() == objects

    site.label("mass-0")
    fresh.wait("mass-0", hold=None)
    assert fresh.get("/namespaces/mass-1")["hold"]["reason"] == "MassRemoval"

    admin = fresh.sign_in()
    form = {"action": "release", "_selected_action": uids, "csrfmiddlewaretoken": admin.cookies["csrftoken"]}
    question = admin.post(f"{fresh.url}/admin/controller/namespace/", data=form).text
    assert "Release 49 namespaces" in question and site.our_uids() == objects
    answer = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', question)) | {"action": "release"}
    assert "Released 49 namespaces" in admin.post(f"{fresh.url}/actions/", data=answer).text
    fresh.wait_count("removed", 49)
    assert {item["metadata"]["namespace"] for item in site.ours()} == {"mass-0"}
    assert ("admin", "Released") in [(event["actor"], event["reason"]) for event in fresh.history("mass-1")]


def test_a_changed_selector_or_list_offboards_nobody(fresh, site):
    site.namespace("by-label")
    site.namespace("by-list", labelled=False)
    fresh.start(FISSION_RESOURCE_NAMESPACES="by-list, ")
    fresh.wait("by-label")
    fresh.wait("by-list")
    objects = site.our_uids()
    fresh.restart(NSDASH_SELECTOR="tier in (gold)", FISSION_RESOURCE_NAMESPACES="").wait_ticks()
    for name in ("by-label", "by-list"):
        assert fresh.wait(name, "leaving")["hold"]["reason"] == "SettingChanged"
    assert site.our_uids() == objects
    fresh.post("/namespaces/by-list/release")
    fresh.wait("by-list", "removed")
    assert (site.our_names("by-list"), site.our_names("by-label")) == (set(), PROVISIONED)


@pytest.mark.parametrize("strategy", ["dispatch-remove", "TrackOnly"])
def test_rule_03_and_09_default_is_remapped_and_each_strategy_clears_what_it_should(
    deploy, site, tmp_path, request, strategy
):
    functions, builders = f"fn-{strategy.lower()}", f"build-{strategy.lower()}"
    site.namespace(functions, labelled=False)
    site.label("default")
    fresh = deploy(tmp_path, site, FISSION_FUNCTION_NAMESPACE=functions, FISSION_BUILDER_NAMESPACE=builders)
    request.addfinalizer(fresh.__exit__)
    fresh.start(NSDASH_REMOVAL_STRATEGY=strategy)
    fresh.wait("default", "failed")
    assert fresh.component("default", "accounts")["reason"] == "NamespaceNotFound"
    site.namespace(builders, labelled=False)
    fresh.wait("default")
    placed = {
        "default": {"RoleBinding/nsdash-fetcher", "RoleBinding/nsdash-builder"},
        functions: {"ServiceAccount/fission-fetcher", "RoleBinding/nsdash-fetcher"},
        builders: {"ServiceAccount/fission-builder", "RoleBinding/nsdash-builder"},
    }
    assert {name: site.our_names(name) for name in placed} == placed
    assert site.allowed(f"{builders}:fission-builder", "get", "secrets", "default")

    # The function namespace is a tenant too for a while. Its leaving must not take what `default` needs.
    site.label(functions)
    fresh.wait(functions)
    site.unlabel(functions)
    fresh.wait(functions, "removed")
    assert site.our_names(functions) == (PROVISIONED if strategy == "TrackOnly" else placed[functions])

    before = site.our_uids()
    site.unlabel("default")
    assert fresh.wait("default", "removed")["components"] == []
    if strategy == "TrackOnly":
        assert site.our_uids() == before
    else:
        assert not any(site.our_names(name) for name in placed)
