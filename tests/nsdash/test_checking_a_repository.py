"""`check` on what `helm template` or `kustomize build` gives: many namespaces, pruning, resources and profiles."""

from dataclasses import replace

import pytest

from controller.kube.kinds import project
from controller.kube.objects import Limits, QuotaUse
from controller.models import Cluster
from controller.sandbox import fission
from tests.nsdash.test_previews import list_in_fission, sound
from tests.support.fleet import Fleet
from tests.support.objects import event
from tests.support.simulation import LABELLED


@pytest.fixture
def fleet(db):
    world = Fleet()
    for name in ("mine", "hidden", "default"):
        world.set(name, LABELLED | {"tier": "small"})
    list_in_fission(world, "mine", "hidden")
    sound(world, "mine", "/mine", "/both")
    sound(world, "hidden", "/theirs", "/both", created="2021-01-01T00:00:00Z")
    return world


def check(client, *manifests, **options):
    objects = [{"manifest": each, "file": "f.yaml", "line": line} for line, each in enumerate(manifests, 1)]
    response = client.post("/api/v1/check", {"objects": objects} | options, "application/json")
    assert response.status_code == 200, response.text
    return response.json()


def found(answer):
    return [(each["severity"], each["reason"], each["namespace"], each["line"]) for each in answer["findings"]]


def application(name, path, refers_to="", **environment):
    package, function = fission.package(name, "p", "e"), fission.function(name, "f", "e", "p")
    for reference in (
        package["spec"]["environment"],
        function["spec"]["environment"],
        function["spec"]["package"]["packageref"],
    ):
        reference["namespace"] = refers_to or name
    return [fission.environment(name, "e", **environment), package, function, fission.trigger(name, "t0", path, "f")]


def namespace(name, **labels):
    return {"kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def set_install(**fields):
    Cluster.objects.update(install=Cluster.load().install | fields)


def test_each_namespace_is_judged_and_their_routes_are_compared_as_they_would_be(as_token):
    client = as_token("viewer")
    swapped = check(client, *application("mine", "/theirs"), *application("hidden", "/mine"))
    assert (swapped["namespaces"], found(swapped)) == (["hidden", "mine"], [])
    both_new = check(client, *application("mine", "/new"), *application("hidden", "/new"))
    assert found(both_new) == [("error", "RouteConflict", "mine", 4), ("error", "RouteConflict", "hidden", 8)]


def test_a_namespace_that_the_files_create_is_served_only_if_something_would_see_to_that(as_token):
    client, files = as_token("viewer"), application("new", "/new")
    assert found(check(client, *files)) == [("error", "NamespaceNotFound", "new", 1)]
    assert [each[1] for each in found(check(client, *files, namespace("new", **LABELLED)))] == ["NotServed"]
    set_install(mode="dynamic")
    assert found(check(client, *files, namespace("new", **LABELLED))) == []
    assert [each[1] for each in found(check(client, *files, namespace("new")))] == ["NotServed"]
    tenant = {"kind": "FissionTenant", "metadata": {"name": "any"}, "spec": {"namespace": "new"}}
    assert found(check(client, *files, namespace("new"), tenant)) == []
    conflict = check(client, *application("new", "/mine"), namespace("new", **LABELLED))
    assert found(conflict) == [("error", "RouteConflict", "new", 4)]


def test_files_with_no_object_of_fission_pass(as_token):
    client = as_token("viewer")
    for files in ([], [namespace("new"), fission.manifest("v1", "ConfigMap", "c", "monitoring")]):
        assert (check(client, *files)["namespaces"], found(check(client, *files))) == ([], [])


@pytest.mark.parametrize("creates", [False, True])
def test_a_limited_token_cannot_tell_anothers_namespace_from_none(as_token, creates):
    client, answers = as_token("viewer", "mine"), []
    for name in ("hidden", "nobody"):
        files = [*application(name, "/theirs")[2:], *([namespace(name)] if creates else [])]
        answers.append(str(check(client, *files, prune=True)).replace(name, "NAME"))
    assert answers[0] == answers[1] and ("PackageNotFound" if creates else "NamespaceNotFound") in answers[0]


@pytest.mark.parametrize("scope", [[], ["mine"]])
def test_references_that_kustomize_left_at_default_fail_on_1_22(fleet, as_token, scope):
    set_install(version="1.22.0")
    answer = check(as_token("viewer", *scope), *application("mine", "/mine", refers_to="default"))
    assert {each["object"] for each in answer["findings"] if each["severity"] == "error"} >= {"Function/f"}
    assert "default" in answer["findings"][0]["message"]


def test_a_shared_environment_that_exists_passes_on_1_22(fleet, as_token):
    set_install(version="1.22.0")
    sound(fleet, "default")
    assert found(check(as_token("viewer"), *application("mine", "/mine", refers_to="default")[2:])) == []


def test_prune_finds_the_trigger_that_is_left_and_the_url_that_is_handed_over(as_token):
    client, (environment, package, _, trigger) = as_token("viewer", "mine"), application("mine", "/mine")
    assert found(check(client, environment, package, trigger)) == []
    answer = check(client, environment, package, trigger, prune=True)
    assert [each["object"] for each in answer["pruned"]] == ["Function/f", "HTTPTrigger/t1"]
    assert sorted(each[:2] for each in found(answer)) == [("error", "FunctionNotFound"), ("warning", "RouteChanged")]
    assert "go to a trigger in another namespace" in str(answer) and "hidden" not in str(answer)
    assert len(check(client, namespace("mine"), prune=True)["pruned"]) == 5


def guard_rail(kind, **spec):
    return fission.manifest("v1", kind, "tenant", "mine") | {"spec": spec}


def store(fleet, kind, manifest):
    fleet.handler.apply([event(project(kind, manifest))], fleet.now)


def resources(requests=None, limits=None):
    return {"requests": requests or {}, "limits": limits or {}}


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({"resources": resources({"cpu": "200m"}, {"cpu": "1"})}, []),
        ({"resources": resources(limits={"cpu": "2"})}, [("error", "LimitExceeded")]),
        ({"resources": resources({"cpu": "600m"})}, [("error", "LimitExceeded")]),  # Above the default limit.
        ({"resources": resources({"cpu": "1m"})}, [("error", "LimitExceeded")]),
        ({"resources": resources(limits={"cpu": "1"}), "poolsize": 3}, [("error", "QuotaFull")]),
        ({"poolsize": 11}, [("error", "QuotaFull")]),
    ],
)
def test_resources_are_held_against_the_limits_and_quota_of_the_cluster_or_of_the_files(
    fleet, as_token, environment, expected
):
    bounds = {"max": {"cpu": "1"}, "min": {"cpu": "5m"}, "default": {"cpu": "500m"}, "defaultRequest": {"cpu": "50m"}}
    hard = {"requests.cpu": "2", "pods": "10"}
    rails = [guard_rail("LimitRange", limits=[{"type": "Container"} | bounds]), guard_rail("ResourceQuota", hard=hard)]
    client, files = as_token("viewer", "mine"), application("mine", "/mine", **environment)
    assert found(check(client, *files)) == []
    assert [each[:2] for each in found(check(client, *files, *rails))] == expected
    store(fleet, Limits, rails[0])
    store(fleet, QuotaUse, rails[1] | {"status": {"hard": hard, "used": {"pods": "1"}}})
    assert [each[:2] for each in found(check(client, *files))] == expected


def test_a_new_function_is_warned_of_a_quota_with_too_little_left_and_refused_past_a_count(fleet, as_token):
    hard = {"pods": "10", "count/functions.fission.io": "2"}
    store(fleet, QuotaUse, guard_rail("ResourceQuota", hard=hard) | {"status": {"hard": hard, "used": {"pods": "10"}}})
    client, (one, two) = as_token("viewer"), (fission.function("mine", name, "e", "p", "newdeploy") for name in "gh")
    assert found(check(client, one)) == [("warning", "QuotaFull", "mine", 1)]
    assert ("error", "QuotaFull", "mine", 2) in found(check(client, one, two))


def profile(*objects):
    spec = {"namespaceSelector": {"matchLabels": {"tier": "small"}}, "objects": list(objects)}
    return fission.manifest("nsdash.io/v1alpha1", "TenantProfile", "small") | {"spec": spec}


def quota(pods):
    return fission.manifest("v1", "ResourceQuota", "tenant") | {"spec": {"hard": {"pods": pods}}}


SETTINGS = fission.manifest("v1", "ConfigMap", "settings") | {"data": {"a": "b"}}
BINDING = fission.manifest("rbac.authorization.k8s.io/v1", "RoleBinding", "team") | {
    "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"},
    "subjects": [{"kind": "Group", "name": "everyone"}],
}


@pytest.mark.parametrize(("limit", "held"), [(3, ("", "")), (2, ("ProfileAccess", "ProfileRemoval"))])
def test_a_profile_says_who_would_gain_change_or_lose_what_and_whether_that_is_held(
    fleet, as_token, settings, limit, held
):
    settings.CONTROLLER = replace(settings.CONTROLLER, removal_hold=limit)
    fleet.add(profile(quota("5"), SETTINGS))
    client = as_token("viewer")
    assert check(client, profile(quota("5"), SETTINGS))["profile_changes"] == []
    changes = check(client, profile(quota("9"), BINDING))["profile_changes"]
    assert {each["namespace"] for each in changes} == {"mine", "hidden", "default"}
    assert {(each["action"], each["object"], each["held"]) for each in changes} == {
        ("change", "ResourceQuota/tenant", ""),
        ("gain", "RoleBinding/team", held[0]),
        ("lose", "ConfigMap/settings", held[1]),
    }
    limited = check(as_token("viewer", "mine"), profile(quota("9")))
    assert limited["profile_changes"] == [] and limited["unchecked"][0]["what"] == "TenantProfile"


def test_a_profile_that_is_invalid_or_that_tenants_cannot_fill_in_is_an_error(as_token):
    client = as_token("viewer")
    secret = fission.manifest("v1", "Secret", "s") | {"stringData": {"a": "b"}}
    assert found(check(client, profile(secret))) == [("error", "InvalidProfile", "", 1)]
    [finding] = check(client, profile(quota("${labels.pods}")))["findings"]
    assert finding["reason"] == "LabelMissing" and "3 tenants would fail" in finding["message"]


def test_fission_values_warns_of_a_url_that_an_unlisted_namespace_would_take(fleet, as_token):
    fleet.set("older")
    sound(fleet, "older", "/theirs", "/its-own", created="2019-01-01T00:00:00Z")
    [taken] = as_token("viewer").get("/api/v1/fission-values").json()["takes"]
    assert (taken["namespace"], taken["object"]) == ("older", "HTTPTrigger/t0") and "hidden/t0" in taken["message"]


@pytest.mark.parametrize(
    "manifest",
    [
        namespace("Shop_Prod"),
        namespace("shop", **{"fission.io/managed": True}),
        guard_rail("ResourceQuota", hrad={}),
        guard_rail("LimitRange", limits=[{"type": "Container", "max": {"memory": "2GB"}}]),
        profile() | {"spec": {"objects": [], "namespaceSelecter": {}}},
        fission.environment("mine", 404),
    ],
    ids=range(6),
)
def test_what_the_api_server_refuses_of_any_kind_that_is_read_is_an_error(as_token, manifest):
    assert [each[:2] for each in found(check(as_token("viewer"), manifest))] == [("error", "InvalidObject")]


def test_a_namespaces_labels_are_followed_to_its_profiles_and_its_offboarding(fleet, as_token):
    fleet.add(profile(quota("5")))
    client = as_token("viewer", "mine")
    moved = check(client, namespace("mine", **LABELLED, tier="large"))
    assert [(each["namespace"], each["action"]) for each in moved["profile_changes"]] == [("mine", "lose")]
    leaving = check(client, namespace("mine", **{"fission.io/managed": "false"}, tier="small"))
    assert found(leaving) == [("warning", "LabelRemoved", "mine", 1)]
    [unsure] = check(client, namespace("mine"))["unchecked"]
    assert "fission.io/managed, tier in the cluster and not in the files" in unsure["message"]


def test_a_sidecar_is_held_against_the_limits_too(as_token):
    podspec = {"containers": [{"name": "proxy", "image": "p", "resources": resources(limits={"memory": "8Gi"})}]}
    environment = fission.environment("mine", "e", runtime={"image": "i", "podspec": podspec})
    limits = guard_rail("LimitRange", limits=[{"type": "Container", "max": {"memory": "1e9"}}])
    assert found(check(as_token("viewer"), environment, limits)) == [("error", "LimitExceeded", "mine", 1)]


def test_a_name_that_no_namespace_can_have_never_reaches_the_database(as_token):
    [finding] = check(as_token("viewer"), fission.environment("a\x00", "e"))["findings"]
    assert finding["reason"] == "NamespaceNotFound"
