"""What profiles come to in one tenant, and what may be pruned."""

import json
import random

import pytest

from controller.contract.writes import Address
from controller.kube.kinds import encode, project
from controller.kube.objects import KubeNamespace
from controller.kube.reader import Reader
from controller.profiles import shipped
from controller.profiles.desired import desired_objects, may_be_replaced, render
from controller.profiles.kinds import TenantProfile, full_templates
from controller.profiles.templates import fill
from tests.support.profiles import profile, quota, thing


def read(manifest):
    return project(TenantProfile, manifest)


def tenant(annotations=None, **labels):
    return project(KubeNamespace, {"metadata": {"name": "a", "labels": labels, "annotations": annotations}})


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
    [template] = full_templates(Reader(profile("p", thing("ConfigMap", "c", data={"k": "<${annotations.v}>"}))))
    for _ in range(500):
        value = "".join(chance.choices(pieces, k=chance.randrange(6)))
        desired = render(template, tenant({"v": value}))
        assert (desired.manifest["data"], sorted(desired.manifest)) == (
            {"k": f"<{value}>"},
            ["apiVersion", "data", "kind", "metadata"],
        )


@pytest.mark.parametrize("name", ["", ".", "..", "a/b", "a%2Fb", "a b", "x" * 254, "a\x00"])
def test_a_tenants_value_cannot_make_a_name_that_leaves_its_collection(name):
    [desired] = desired_objects([read(profile("p", thing("ConfigMap", "${annotations.v}")))], tenant({"v": name}))
    assert (desired.address, desired.manifest, desired.problem.reason) == (None, None, "InvalidProfile")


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
    bad, good = desired_objects([seen], tenant())
    assert problem in bad.problem.message and bad.manifest is None and good.manifest
    assert "hunter2" not in encode(seen)


def test_an_object_is_placed_in_the_tenant_without_what_the_server_wrote():
    exported = quota() | {
        "metadata": {"name": "q", "namespace": "other", "uid": "1", "resourceVersion": "7"},
        "status": {},
    }
    [desired] = desired_objects([read(profile("p", exported))], tenant())
    assert (desired.manifest["metadata"]["namespace"], sorted(desired.manifest["metadata"])) == (
        "a",
        ["labels", "name", "namespace"],
    )


@pytest.mark.parametrize(
    "given",
    [
        thing("ConfigMap", "c", data={"k": "hunter2 ${labels.team}"}),
        thing("Deployment", "d", "apps/v1", spec={"env": [{"name": "A", "value": "hunter2"}], "for": "${labels.team}"}),
        thing("Gadget", "g", "example.com/v1", spec={"key": "hunter2", "for": "${labels.team}"}),
    ],
)
def test_rule_23_only_a_stub_is_kept_of_what_may_hold_a_secret_and_it_changes_when_the_object_would(given):
    def manifest(given, team):
        [desired] = desired_objects([read(profile("p", given))], tenant(team=team))
        return desired.manifest

    assert "hunter2" not in encode(read(profile("p", given)))
    edited = json.loads(json.dumps(given).replace("hunter2", "letmein"))
    assert manifest(given, "a") == manifest(given, "a") not in (manifest(given, "b"), manifest(edited, "a"))
    assert desired_objects([read(profile("p", given))], tenant())[0].problem.reason == "LabelMissing"


def test_an_annotation_that_is_too_long_is_not_cut_short():
    [desired] = desired_objects([read(profile("p", quota("${annotations.v}")))], tenant({"v": "1" * 1025}))
    assert "longer than 1,024" in desired.problem.message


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
        ([read(profile("p", quota(name="${namespce}")))], False),
        ([read(profile("p", quota("${oops}", name="renamed")))], False),
        ([read(profile("p", quota() | {"kind": "Resource Quota"}))], False),
        ([read(profile("another", quota("${labels.absent}", name="other")))], True),
        ([read(profile("p", thing("ConfigMap", "${labels.absent}")))], True),
    ],
)
def test_rule_19_only_what_surely_no_profile_wants_is_pruned(profiles, pruned):
    address, desired = Address.at("v1", "ResourceQuota", "a", "tenant"), desired_objects(profiles, tenant())
    is_wanted = address in [each.address for each in desired]
    assert (is_wanted or may_be_replaced(address, "p", [each for each in desired if each.problem])) != pruned


@pytest.mark.parametrize(
    ("labels", "count"), [({"tier": "small"}, 4), ({"tier": "large", "team": "x"}, 5), ({"team": "x"}, 0)]
)
def test_the_starter_set_has_no_conflict_and_leaves_tenants_with_no_tier_alone(labels, count):
    starter = [read(each) for each in shipped.starter("no") if each["kind"] == "TenantProfile"]
    objects = desired_objects(starter, tenant(**labels))
    assert [desired.problem for desired in objects] == [None] * count
    assert "False" not in str([desired.manifest for desired in objects]), "The namespace `no` was read as a boolean"
