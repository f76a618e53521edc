import pytest

from controller.contract import comparing
from controller.contract.differences import Difference
from controller.contract.inventory import BACKOFF_RESET_SECONDS, LONGEST_WAIT, REPAIRS_BEFORE_BACKOFF, InventoryItem
from controller.contract.wanted import Content
from controller.kube.kinds import MANAGED_BY, OWNER


def manifest(kind, **fields):
    return Content({"apiVersion": "v1", "kind": kind, "metadata": {"name": "x"}} | fields)


def drift(wanted, **actual):
    return comparing.differing(comparing.wanted_form(wanted), comparing.form_of(actual, wanted))


def test_only_fields_that_we_set_count_as_drift():
    wanted = manifest("Widget", spec={"size": 1}, metadata={"name": "x", "labels": {"tier": "small"}})
    labels = {"labels": {"tier": "small", "theirs": "yes"}}
    assert drift(wanted, spec={"size": 1, "added": 2}, status={}, metadata=labels) == []
    assert drift(wanted, spec={"size": 2}, metadata={}) == ["metadata.labels.tier", "spec.size"]


@pytest.mark.parametrize("kind", comparing.GUARD_RAILS)
def test_in_a_guard_rail_an_addition_is_drift_and_the_patch_removes_it(kind):
    wanted = manifest(kind, spec={"selector": {}})
    actual = {"spec": {"selector": {"match": "x"}, "open": [{}]}, "other": 1}
    assert drift(wanted, **actual) == ["spec.open", "spec.selector.match"]
    patch = comparing.patch_for(actual, wanted)
    assert patch == {"spec": {"open": None, "selector": {"match": None}}}
    assert wanted.fields["spec"] == {"selector": {}}


@pytest.mark.parametrize(
    ("wanted", "actual", "same"),
    [
        ("2048Mi", "2Gi", True),
        ("0.5", "500m", True),
        (50, "50", True),
        ("2048Mi", "2G", False),
        ([{"kind": "Group"}], [{"kind": "Group", "apiGroup": "rbac"}], True),
        ([{"kind": "Group"}], [{"kind": "Group"}, {"kind": "User"}], False),
        (False, None, True),
        (0, 1, False),
        ("blue", "red", False),
    ],
)
def test_without_the_servers_answer_its_usual_rewriting_is_allowed_for(wanted, actual, same):
    widget = manifest("Widget", value=wanted)
    assert (comparing.surely_differing(comparing.form_of({"value": actual}, widget), widget) == []) == same


def test_repairs_wait_longer_and_longer_but_only_when_they_come_in_a_row():
    item, waits = InventoryItem("v1", "ConfigMap", "a", "x"), []
    for hour in range(20):
        item.count_repair(hour * 2 * BACKOFF_RESET_SECONDS + 1e6)
    assert item.next_repair_at == 0
    for _ in range(20):
        now = max(item.next_repair_at, item.repaired_at + 0.1)
        item.count_repair(now)
        waits.append(round(max(0, item.next_repair_at - now)))
    assert waits[: REPAIRS_BEFORE_BACKOFF + 2] == [0, 0, 0, 1, 2, 4, 8] and waits[-1] == LONGEST_WAIT


@pytest.mark.parametrize(("added", "same"), [({"protocol": "TCP"}, True), ({"endPort": 90}, False)])
def test_inside_a_guard_rails_lists_only_the_servers_own_defaults_are_allowed_for(added, same):
    policy = manifest("NetworkPolicy", spec={"ingress": [{"ports": [{"port": 80}]}]})
    actual = {"spec": {"ingress": [{"ports": [{"port": 80} | added]}], "policyTypes": ["Ingress"]}}
    assert (comparing.surely_differing(comparing.form_of(actual, policy), policy) == []) == same


@pytest.mark.parametrize(
    ("theirs", "differing"),
    [
        ({"policyTypes": ["Ingress"], "ingress": [{"ports": [{"port": 80, "protocol": "TCP"}]}]}, []),
        ({"policyTypes": ["Egress"], "ingress": [{"ports": [{"port": 80, "protocol": "TCP"}]}]}, ["spec.policyTypes"]),
        ({"policyTypes": ["Ingress"], "ingress": [{"ports": [{"port": 80, "protocol": "UDP"}]}]}, ["spec.ingress"]),
    ],
)
def test_a_network_policy_matches_only_with_the_servers_own_defaults(theirs, differing):
    spec = {"podSelector": {}, "ingress": [{"ports": [{"port": 80}]}]}
    wanted = Content({"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {}, "spec": spec})
    actual = comparing.form_of({"metadata": {}, "spec": theirs}, wanted)
    assert comparing.surely_differing(actual, wanted) == differing


@pytest.mark.parametrize(
    ("kind", "wanted", "live", "said"),
    [
        ("Deployment", {"replicas": 2}, {"replicas": 0}, "spec.replicas is 0, and should be 2"),
        ("Deployment", {"replicas": 2}, {}, "spec.replicas is unset, and should be 2"),
        ("NetworkPolicy", {}, {"ingress": [{}]}, "spec.ingress is [{}], and should be []"),
        ("Widget", {"pin": 1234}, {"pin": 4321}, "spec.pin has another value"),
        ("Widget", {"pin": 1234}, {}, "spec.pin is unset"),
        ("Secret", {"on": True}, {"on": False}, "spec.on has another value"),
    ],
)
def test_drift_tells_the_present_and_the_wanted_value_unless_they_may_be_secret(kind, wanted, live, said):
    ours = {"metadata": {"labels": {MANAGED_BY: OWNER}}}
    difference = Difference(manifest(kind, spec=wanted), ours | {"spec": live}, InventoryItem("v1", kind, "a", "x"))
    assert difference.in_words(difference.paths) == said


def test_drift_of_our_own_label_tells_its_wanted_value():
    live = {"metadata": {"labels": {MANAGED_BY: "helm"}}}
    difference = Difference(manifest("Widget"), live, InventoryItem("v1", "Widget", "a", "x"))
    assert difference.in_words(difference.paths) == f'metadata.labels.{MANAGED_BY} is "helm", and should be "nsdash"'
