"""What profiles come to in one tenant, and what may be pruned."""

import random

import pytest

from controller.contract.writes import Address
from controller.kube.kinds import encode, project
from controller.kube.objects import KubeNamespace
from controller.profiles import holdings, shipped
from controller.profiles.holdings import Holding
from controller.profiles.kinds import TenantProfile
from controller.profiles.templates import fill
from controller.profiles.wishes import Wishlist
from tests.support.profiles import profile, quota, thing


def read(manifest):
    return project(TenantProfile, manifest)


def tenant(annotations=None, **labels):
    return project(KubeNamespace, {"metadata": {"name": "a", "labels": labels, "annotations": annotations}})


def wishes_for(profiles, namespace):
    return Wishlist(profiles).of(namespace)


def selecting(*expressions):
    manifest = profile("p", quota())
    manifest["spec"]["namespaceSelector"] = {"matchExpressions": list(expressions)}
    return read(manifest)


@pytest.mark.parametrize(
    ("given", "filled"),
    [
        ("${namespace}-${labels.team}", "a-ops"),
        ("${annotations.example.com/owner}", "Zoë"),
        ("$${namespace} $$$$ $5 $HOME $", "${namespace} $$ $5 $HOME $"),
        ("$$${namespace}", "$a"),
        (["${namespace}", 5, None, {"k": "${namespace}"}], ["a", 5, None, {"k": "a"}]),
    ],
)
def test_filling(given, filled):
    assert fill(given, tenant({"example.com/owner": "Zoë"}, team="ops")) == filled


def test_a_tenants_value_only_ever_becomes_text_inside_its_string():
    chance = random.Random(1)
    pieces = ["${namespace}", "${labels.x}", "$$", "$", "{", "}", '"', "\\1", "\\g<0>", "\n", ": ", "- ", "'", "é"]
    one = read(profile("p", thing("ConfigMap", "c", data={"k": "<${annotations.v}>"})))
    for _ in range(500):
        value = "".join(chance.choices(pieces, k=chance.randrange(6)))
        [wish] = wishes_for([one], tenant({"v": value}))
        assert (wish.manifest["data"], sorted(wish.manifest)) == (
            {"k": f"<{value}>"},
            ["apiVersion", "data", "kind", "metadata"],
        )


@pytest.mark.parametrize("name", ["", ".", "..", "a/b", "a%2Fb", "a b", "x" * 254, "a\x00"])
def test_a_tenants_value_cannot_make_a_name_that_leaves_its_collection(name):
    [wish] = wishes_for([read(profile("p", thing("ConfigMap", "${annotations.v}")))], tenant({"v": name}))
    assert (wish.address, wish.manifest, wish.problem.reason) == (None, None, "InvalidProfile")


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ("text", "needs apiVersion"),
        ({"kind": "ConfigMap"}, "needs apiVersion"),
        (thing("ConfigMap", 5), "metadata.name has the wrong type"),
        (thing("Secret", "s", data={"k": "hunter2"}), "Secret"),
        (thing("secret", "s", data={"k": "hunter2"}), "Secret"),
        (thing("${labels.kind}", "s", data={"k": "hunter2"}), "not a plain name"),
        (thing("Secret", "s", "/v1", data={"k": "hunter2"}), "not a plain name"),
        (thing("Environment", "e", "fission.io/v1"), "Environment"),
        (thing("ClusterRoleBinding", "b", "rbac.authorization.k8s.io/v1"), "cluster-scoped"),
        (thing("ConfigMap", "c") | {"metadata": {"name": "c", "finalizers": ["x"]}}, "metadata.finalizers"),
        (thing("ConfigMap", "c", labels={"nsdash.io/on-remove": "keep"}), "sets the label"),
        (thing("ConfigMap", "c", labels={"on": True}), "needs quotes"),
        (thing("ConfigMap", "c", data={"k": "${label.team}"}), "${label.team} is not a placeholder"),
        (thing("ConfigMap", "c", data={"k": "${namespace"}), "is not a placeholder"),
        (thing("ConfigMap", "c", data={"${namespace}": "v"}), "only a value"),
    ],
)
def test_a_bad_object_is_named_and_stops_no_other(given, problem):
    seen = read(profile("p", given, quota()))
    bad, good = wishes_for([seen], tenant())
    assert problem in bad.problem.message and bad.manifest is None and good.manifest
    assert "hunter2" not in encode(seen)


def test_an_object_is_placed_in_the_tenant_without_what_the_server_wrote():
    exported = quota() | {
        "metadata": {"name": "q", "namespace": "other", "uid": "1", "resourceVersion": "7"},
        "status": {},
    }
    [wish] = wishes_for([read(profile("p", exported))], tenant())
    assert (wish.manifest["metadata"]["namespace"], sorted(wish.manifest["metadata"])) == (
        "a",
        ["labels", "name", "namespace"],
    )


def test_each_tenant_of_one_wishlist_gets_what_it_would_get_alone():
    objects = [quota(), quota("${labels.pods}", "sized"), quota(name="of-${namespace}"), thing("Secret", "s")]
    profiles = [read(profile("all", *objects)), read(profile("rival", quota("1"), rival="yes"))]
    tenants = [
        project(KubeNamespace, {"metadata": {"name": name, "labels": labels}})
        for name, labels in {"a": {"pods": "1"}, "b": {"pods": "2", "rival": "yes"}, "c": {}}.items()
    ]

    def facts(wishes):
        return [
            (each.address, each.manifest, each.wanted and each.wanted.content.hash, each.problem) for each in wishes
        ]

    shared = Wishlist(profiles)
    together = [shared.of(each) for each in tenants]
    assert list(map(facts, together)) == [facts(wishes_for(profiles, each)) for each in tenants]
    assert together[0][0].wanted.content is together[2][0].wanted.content


def test_an_annotation_that_is_too_long_is_not_cut_short():
    [wish] = wishes_for([read(profile("p", quota("${annotations.v}")))], tenant({"v": "1" * 1025}))
    assert "longer than 1,024" in wish.problem.message


@pytest.mark.parametrize(
    ("expression", "selected"),
    [
        ({"operator": "In", "values": ["a", "b"]}, ["a"]),
        ({"operator": "NotIn", "values": ["a"]}, ["c", None]),
        ({"operator": "Exists"}, ["a", "c"]),
        ({"operator": "DoesNotExist"}, [None]),
        ({"operator": "In", "values": []}, []),
        ({"operator": "Near"}, []),
    ],
)
def test_selectors(expression, selected):
    one = selecting({"key": "tier"} | expression)
    assert [tier for tier in ("a", "c", None) if one.selects({"tier": tier} if tier else {})] == selected


@pytest.mark.parametrize(
    ("profiles", "pruned"),
    [
        ([], True),
        ([read(profile("p", quota(), tier="other"))], True),
        ([read(profile("p", quota(name="renamed")))], True),
        ([read(profile("another", quota()))], False),
        ([read(profile("p", quota("${labels.absent}")))], False),
        ([read(profile("p", quota("${oops}")))], False),
        ([read(profile("another", quota(name="${labels.absent}")))], False),
        ([selecting({"key": "tier", "operator": "Near"})], False),
        ([read(profile("p", quota(name="${namespce}")))], False),
        ([read(profile("p", quota("${oops}", name="renamed")))], False),
        ([read(profile("p", quota() | {"kind": "Resource Quota"}))], False),
        ([read(profile("another", quota("${labels.absent}", name="other")))], True),
        ([read(profile("p", thing("ConfigMap", "${labels.absent}")))], True),
    ],
)
def test_rule_19_only_what_surely_no_profile_wants_is_pruned(profiles, pruned):
    present = [Holding(Address.at("v1", "ResourceQuota", "a", "tenant"), "uid", "p", False, "revision")]
    assert holdings.unwanted(present, profiles, tenant(), wishes_for(profiles, tenant())) == (present if pruned else [])


@pytest.mark.parametrize(
    ("labels", "count"), [({"tier": "small"}, 4), ({"tier": "large", "team": "x"}, 5), ({"team": "x"}, 0)]
)
def test_the_starter_set_has_no_conflict_and_leaves_tenants_with_no_tier_alone(labels, count):
    starter = [read(each) for each in shipped.starter("no") if each["kind"] == "TenantProfile"]
    wishes = wishes_for(starter, tenant(**labels))
    assert [wish.problem for wish in wishes] == [None] * count
    assert "False" not in str([wish.manifest for wish in wishes]), "The namespace `no` was read as a boolean"
