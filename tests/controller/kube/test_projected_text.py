"""What projections keep of text that holds a credential, and what they must never alter."""

import json

import pytest

from controller.contract import comparing
from controller.contract.wanted import Content
from controller.fission import changes
from controller.fission.archives import archive_id
from controller.kube.errors import ApiError
from controller.kube.kinds import MANAGED_BY, OWNER, encode, project
from controller.profiles.kinds import TenantProfile
from controller.sandbox import fission
from controller.specs.spec import strip_manifest
from tests.support.objects import KINDS, from_manifest
from tests.support.profiles import profile, thing

LEAK = "dial amqp://ann:fake-password@mq.test"


def projected(kind, **fields):
    labels = {"svc": "router", MANAGED_BY: OWNER}
    metadata = {"name": "nsdash-x", "labels": labels, "ownerReferences": [{"kind": "MessageQueueTrigger"}]}
    return project(KINDS[kind], fields | {"metadata": metadata | fields.get("metadata", {})})


def failed_build(log, url=""):
    return from_manifest(fission.package("a", "p", "env", "failed", log, url))


@pytest.mark.parametrize("state", ["True", "False"])
def test_rule_23_no_kind_keeps_a_credential_from_any_message_image_or_variable(state):
    types = ("Ready", "PodScheduled", "ReplicaFailure", "Progressing", "RouteAdmitted")
    container = {"image": "ann:fake-password@registry.test/app", "env": [{"name": "ANY", "value": "fake-password"}]}
    pod = {"containers": [container]}
    status = {
        "conditions": [{"type": each, "status": state, "reason": "Failed", "message": LEAK} for each in types],
        "containerStatuses": [container | {"state": {"waiting": {"reason": "InvalidImageName", "message": LEAK}}}],
        "buildstatus": "failed",
        "buildlog": LEAK,
    }
    spec = pod | {
        "template": {"spec": pod},
        "podspec": pod,
        "runtime": container,
        "topic": LEAK,
        "metadata": {"a": LEAK},
    }
    spec |= {"env": container["env"], "snapshot": spec | {"env": container["env"]}, "policyTypes": ["Ingress"]}
    spec["states"] = {LEAK: {"function": {"name": "f"}}}
    metadata = {"name": "x.fission.io", "annotations": {"a": LEAK}}
    kept = {
        kind: encode(projected(kind, spec=spec, status=status, data={"a": LEAK}, metadata=metadata)) for kind in KINDS
    }
    assert [kind for kind, text in kept.items() if "fake-password" in text] == []
    assert all("amqp://***@mq.test" in kept[kind] for kind in ("Pod", "Deployment", "Package", "FissionTenant"))


@pytest.mark.parametrize("length", range(1470, 1482, 2))
def test_a_log_is_cleaned_before_its_start_is_cut_off(length):
    log = failed_build(f"{'word ' * 4000}https://ann:fake-password@git.test {'x ' * (length // 2)}the cause").log
    assert "word@" not in log and "d@git" not in log and log.endswith("the cause")


@pytest.mark.parametrize("length", range(470, 496, 4))
def test_a_condition_is_cleaned_before_its_end_is_cut_off(length):
    condition = {"type": "Ready", "status": "False", "message": f"{'x' * length} ann:fake-password@tcp(db)/shop"}
    assert "ann:f" not in projected("ScaledObject", status={"conditions": [condition]}).mark.message


def test_a_private_key_that_is_longer_than_the_kept_log_is_not_kept():
    log = "\n".join(["-----BEGIN PRIVATE KEY-----", *["fake"] * 9000, "-----END PRIVATE KEY-----", "bad key"])
    assert failed_build(log).log == "***\nbad key"


@pytest.mark.parametrize(
    ("url", "kept"),
    [
        ("https://ann:fake@store.test:8443/fake/app.zip?sig=fake#fake", "https://store.test:8443/***"),
        ("https://ann:a/fake@store.test/app.zip", "https://store.test/***"),
        ("https://store.test/app@fake/app.zip", "https://store.test/***"),
        ("http://store/app.zip?sig=a@fake", "http://store/***"),
        ("https://ann:fake", "https://***"),
        ("data:,fake", "an address that is not kept"),
        ("http://a:fake@storagesvc/fake/v1/archive?id=%2Fa%2Fb&sig=fake", "http://storagesvc/v1/archive?id=%2Fa%2Fb"),
    ],
)
def test_of_a_url_a_package_keeps_the_host_and_the_archives_id(url, kept):
    package = failed_build("", url)
    assert (package.urls, package.source_url, archive_id(kept)) == ([kept], kept, archive_id(url))
    assert "fake" not in encode(package) + str(changes.spec_of(package))


def test_a_new_path_is_still_a_change_though_it_is_not_kept():
    old, new = (failed_build("", f"https://store.test/{name}.zip") for name in ("old", "new"))
    old.spec_generation, new.spec_generation = 1, 2
    assert changes.differences(old, new) == [changes.Difference("code", None, None)]


def test_an_annotation_is_kept_exactly_or_not_at_all():
    plain = {"team": "oidc:ann@example.com", "wiki": "https://wiki.test/a?page=2", "acme.io/pull-secret": "registry"}
    secret = {"db": LEAK, "acme.io/db-password": "swordfish", "acme.io/client-secret": "swordfish"}
    namespace = projected("Namespace", metadata={"annotations": plain | secret})
    assert namespace.annotations == plain | dict.fromkeys(secret)


def test_names_selectors_routes_images_and_templates_are_never_altered():
    name, path, image = "xoxb-1234567890-name", "/reset/password=abc/ghp_0123456789abcdefghij", "auth-token:dev"
    trigger = from_manifest(fission.trigger("a", name, path, name))
    assert (trigger.name, trigger.path, trigger.functions) == (name, path, [name])
    assert projected("CanaryConfig", spec={"oldfunction": name}).old_function == name
    assert from_manifest(fission.environment("a", "e", runtime={"image": image})).image == image
    role = thing("Role", "token:reader1", "rbac.authorization.k8s.io/v1", rules=[{"a": LEAK}])
    seen = project(TenantProfile, profile("p", role, token=name))
    assert (seen.templates[0].name, seen.templates[0].body["rules"]) == ("token:reader1", [{"a": LEAK}])
    assert seen.selects({"token": name})


@pytest.mark.parametrize(
    ("kind", "path", "value", "said"),
    [
        ("ConfigMap", "data.key", "fake", "differed"),
        ("ConfigMap", "metadata.annotations.note", "fake", "differed"),
        ("CronJob", "spec.jobTemplate.spec.template.spec.containers", [{"args": ["fake"]}], "differed"),
        ("Widget", "spec.pin", 1234, "differed"),
        ("Role", "spec.password", "fake", "differed"),  # Other groups have a kind of this name.
        ("ConfigMap", "metadata.labels.tier", "small", 'was "small"'),
        ("Deployment", "spec.replicas", 0, "was 0"),
        ("ResourceQuota", "spec.hard.secrets", "9", 'was "9"'),
    ],
)
def test_a_repair_tells_the_old_value_only_of_fields_that_hold_no_secret(kind, path, value, said):
    assert comparing.describe([path], {path: value}, Content(thing(kind, "x"))) == f"{path} {said}"


def test_an_error_of_the_api_server_has_no_credential():
    assert str(ApiError(500, "InternalError", LEAK)) == "dial amqp://***@mq.test"


def test_check_sends_no_credential_from_any_field():
    spec = {
        "buildcmd": "build fake-password",
        "runtime": {"image": "ann:fake-password@registry.test/app"},
        "corsConfig": {"allowOrigins": ["https://ann:fake-password@shop.test"]},
    }
    sent = json.dumps(strip_manifest(fission.environment("a", "e", **spec)))
    assert "fake-password" not in sent and "https://***@shop.test" in sent
