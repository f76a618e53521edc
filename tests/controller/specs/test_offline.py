"""What files alone decide. tests/conformance/test_prediction.py compares it with running Fission."""

import random

import pytest

from controller.fission.schedules import fault_in
from controller.sandbox import fission
from controller.specs import prediction
from controller.specs.spec import Spec, strip_manifest
from tests.support.fission import moved

CONFIG = {"kind": "DeploymentConfig", "name": "app"}


def application(namespace="a", **trigger):
    return [
        fission.environment(namespace, "e"),
        fission.package(namespace, "p", "e"),
        fission.function(namespace, "f", "e", "p"),
        fission.trigger(namespace, "t", "/t", "f", **trigger),
    ]


def predicted(manifests, version="1.27.0"):
    specs = [Spec(strip_manifest(each), "file", line) for line, each in enumerate(manifests, 1)]
    return prediction.offline(prediction.Change(specs, "a"), version, 1000)


def found(manifests, version="1.27.0"):
    return [(each.finding.reason, each.spec.line) for each in predicted(manifests, version).findings]


@pytest.mark.also_real
def test_sample_applications_are_sound_in_each_release_that_accepts_them(fission_source):
    for name in fission_source.applications_1_22:
        manifests = [moved(each, "a") for each in fission_source.application(name)]
        assert found(manifests, "1.22.0") == found(manifests, "") == [], name
        reasons = {reason for reason, _ in found(manifests)}
        assert reasons == (set() if name in fission_source.applications_1_27 else {"InvalidObject"}), name
        without_functions = [each for each in manifests if each["kind"] != "Function"]
        triggers = [line for line, each in enumerate(without_functions, 1) if each["kind"] == "HTTPTrigger"]
        assert found(without_functions, "") == [("FunctionNotFound", line) for line in triggers], name


@pytest.mark.parametrize(
    ("spec", "version", "reason"),
    [
        ({"relativeurl": "/{d:(a|b)}"}, "1.22.0", "CrashesRouter"),
        ({"relativeurl": "/{d:(a|b)}"}, "1.26.0", "InvalidRouteTemplate"),
        ({"relativeurl": "/{d:(a|b)}"}, "1.27.0", None),
        ({"relativeurl": "/{d:(a|b)}"}, "", None),
        ({"relativeurl": "/{d"}, "", "InvalidRouteTemplate"),
        ({"relativeurl": "/readyz"}, "1.27.0", "InvalidRouteTemplate"),
        ({"relativeurl": "/"}, "1.22.0", None),
        ({"methods": ["get"]}, "", "InvalidObject"),
        ({"methods": "GET"}, "", "InvalidObject"),
        ({"host": "Shop.example:80"}, "", "InvalidObject"),
        ({"corsConfig": {"allowOrigins": ["https://a.example/"]}}, "", "RouteNotAdmitted"),
        ({"corsConfig": {"allowOrigins": ["https://a.example:8443"], "maxAge": "1h"}}, "", None),
    ],
)
def test_a_trigger_by_release(spec, version, reason):
    assert found(application(**spec), version) == ([(reason, 4)] if reason else [])


def test_a_refused_object_is_one_finding_and_its_fix_is_in_the_file():
    manifests = application()
    manifests[2]["spec"]["InvokeStrategy"]["ExecutionStrategy"] |= {"ExecutorType": "newdeploy", "MaxScale": 0}
    assert found(manifests) == [("InvalidObject", 3)]
    [dangling] = predicted(manifests[3:]).findings
    assert str(dangling.finding.fix) == "Create the Function, or correct spec.functionref."


def test_a_refusal_names_each_field_and_says_what_to_set_it_to():
    manifests = application(host="Shop.example", methods=["GET", "get"])
    manifests[2]["spec"]["secrets"] = [{"name": "own", "namespace": "a"}, {"name": "nope", "namespace": "b"}]
    function, trigger = (each.finding for each in predicted(manifests).findings)
    assert function.message == "spec.secrets[1] names the Secret nope in another namespace, which Fission refuses."
    assert str(function.fix) == "Set spec.secrets[1].namespace to a."
    assert "spec.methods[1] is get" in trigger.message and "spec.host is Shop.example" in trigger.message
    assert "Set spec.methods[1] to one of GET" in str(trigger.fix) and "Set spec.host to" in str(trigger.fix)


def test_namespaces_are_filled_in_or_moved_as_fission_would_and_a_stray_is_left_out():
    assert found([*application(""), CONFIG]) == found(application("default")) == []
    assert found(application("")) == [("InvalidReference", 2), ("InvalidReference", 3)]  # Under kubectl.
    assert found([*application("default"), fission.manifest("v1", "ConfigMap", "c", "monitoring")]) == []
    nowhere = predicted([application("b")[0], application("c")[0]]).findings
    assert [each.finding.severity for each in nowhere] == ["error"] * 2
    assert "name the namespace default" in predicted(application("default")).unchecked[0].message
    assert found([*application("")[:3], application("default")[3], CONFIG]) == [("InvalidReference", 4)]
    assert found([*application("default")[:1], *application()[1:]]) == [
        ("InvalidReference", 1),
        ("EnvironmentNotFound", 3),
    ]


def test_what_only_kubectl_is_refused_for_and_what_the_webhook_refuses():
    manifests = application(prefix="/t")
    del manifests[3]["spec"]["relativeurl"]
    assert found(manifests) == [("InvalidObject", 4)]
    assert found(manifests, "1.22.0") == found([*manifests, CONFIG]) == []
    manifests[2]["spec"]["secrets"] = [{"name": "s", "namespace": "b"}]
    assert found(manifests[:3], "") == [("InvalidReference", 3)]


def test_repeats_and_uploads_are_checked_in_a_spec_folder():
    manifests = application()
    assert found([*manifests, manifests[0]]) == []
    assert found([*manifests, manifests[0], CONFIG]) == [("InvalidObject", 5)]
    manifests[1] = fission.package("a", "p", "e", url="archive://code")
    assert found(manifests) == found([*manifests, {"kind": "ArchiveUploadSpec", "name": "code"}]) == []
    assert found([*manifests, CONFIG]) == [("ArchiveMissing", 2)]


@pytest.mark.parametrize(
    "schedule",
    ["@every 1h30m", "@daily", "*/5 * * * *", "0 30 9 ? JAN-mar mon,FRI", "5/10 * * * *", "CRON_TZ=UTC 0 9 * * 1-5"],
)
def test_a_schedule_that_fission_takes(schedule):
    assert fault_in(schedule) == ""


@pytest.mark.parametrize(
    "schedule",
    ["", "every night", "@every 1d", "@every 5", "@reboot", "0 0 * * 7", "0 0 L * *", "*/0 * * * *", "5-1 * * * *"],
)
def test_a_schedule_that_it_does_not(schedule):
    assert found([*application()[:3], fission.time_trigger("a", "t", schedule, "f")]) == [("InvalidCron", 4)]


def test_no_value_of_any_type_in_any_field_stops_it():
    chance, reasons = random.Random(1), set()
    for _ in range(400):
        manifests = [*application(corsConfig={"allowOrigins": ["*"]}), fission.time_trigger("a", "c", "@daily", "f")]
        holder = chance.choice(manifests)
        key = chance.choice(["spec", "spec", "spec", "metadata"])
        while isinstance(holder[key], dict) and holder[key] and chance.random() < 0.8:
            holder, key = holder[key], chance.choice(list(holder[key]))
        holder[key] = chance.choice([None, -1, 2**70, 1.5, True, "", "\x00\ud800", [], [None, [1]], {}, {"name": {}}])
        reasons |= {reason for reason, _ in found(manifests)}
    assert {"InvalidObject", "FunctionNotFound", "InvalidCron"} <= reasons


@pytest.mark.parametrize(
    ("executor", "spec", "words"),
    [
        ("newdeploy", {"env": [{"name": "A", "value": "never-sent"}]}, None),
        ("poolmgr", {"env": [{"name": "A", "value": "never-sent"}]}, "under the executor poolmgr"),
        ("poolmgr", {"envFrom": [{"secretRef": {"name": "s"}}]}, "under the executor poolmgr"),
        ("newdeploy", {"env": [{"name": "FISSION_A"}]}, "keeps for itself"),
        ("newdeploy", {"env": [{"name": "https_proxy"}]}, "keeps for itself"),
        ("newdeploy", {"env": [{"name": "A"}, {"name": "A"}]}, "spec.env[1] has no name of its own"),
        ("newdeploy", {"env": [{"name": "A", "valueFrom": {"fieldRef": {}}}]}, "spec.env[0].valueFrom"),
    ],
)
def test_variables_are_judged_as_the_webhook_does_and_their_values_are_not_sent(executor, spec, words):
    function = fission.function("a", "g", "e", "p", executor)
    function["spec"] |= spec
    messages = [each.finding.message for each in predicted([*application(), function], "1.28.0").findings]
    assert [words in each for each in messages] == ([True] if words else [])
    assert "never-sent" not in str(strip_manifest(function))


def test_a_field_of_a_later_release_is_a_warning():
    [found] = predicted(application(invocationMode="async")).findings
    assert (found.finding.severity, "1.27.0 has no spec.invocationMode" in found.finding.message) == ("warning", True)


@pytest.mark.parametrize("pin", [{"version": "f-v1"}, {"packageDigest": "sha256:00"}])
def test_a_route_to_an_alias_needs_no_version_in_the_files(pin):
    alias = fission.manifest("fission.io/v1", "FunctionAlias", "prod", "a") | {"spec": {"functionName": "f"} | pin}
    manifests = application(functionref={"type": "name", "name": "f", "alias": "prod"})
    assert found([*manifests, alias], "1.28.0") == []
    assert found(manifests, "1.28.0") == [("VersionNotFound", 4)]
