"""Compares the cluster with the database. It uses none of the product's code, only SQL and the Kubernetes API."""

import re
from collections import Counter, defaultdict
from datetime import timedelta
from itertools import groupby, pairwise

from tests.faults.churn import NAMES, TEAMS
from tests.support.cluster import LABEL

REMOVAL_HOLD = 4
OF_PROFILES = {"ResourceQuota": "tenant", "LimitRange": "tenant", "NetworkPolicy": "deny", "RoleBinding": "developers"}


def check(cluster, app, churn, provisioned):
    """What is held must be as it was. All else must be as the labels and the profiles say."""
    namespaces = {
        item["metadata"]["uid"]: item["metadata"] for item in cluster.request("GET", "/api/v1/namespaces")["items"]
    }
    assert not any("deletionTimestamp" in metadata for metadata in namespaces.values()), "Deletions are under way"
    columns = "uid, name, phase, generation, observed_generation, resync_generation, holds"
    records = {row[0]: row[1:] for row in app.query(f"SELECT {columns} FROM controller_namespace")}
    ours, theirs = defaultdict(set), defaultdict(set)
    for item in cluster.ours():
        if "nsdash.io/profile" not in item["metadata"]["labels"]:
            ours[item["metadata"]["namespace"]].add(f"{item['kind']}/{item['metadata']['name']}")

    for uid, made in churn.foreign:
        if uid in namespaces:
            name, namespace = made["metadata"]["name"], made["metadata"]["namespace"]
            assert cluster.get(made["kind"], name, namespace) == made, f"A foreign object in {namespace} was touched"
            theirs[namespace].add(f"{made['kind']}/{name}")

    labelled = {uid for uid, metadata in namespaces.items() if metadata["labels"].get(LABEL) == "true"}
    held = {uid for uid in namespaces.keys() - labelled if uid in records and records[uid][-1]}
    assert labelled <= records.keys(), "A labelled namespace has no record"
    for uid, metadata in namespaces.items():
        name = metadata["name"]
        expected = provisioned - theirs[name] if uid in labelled | held else set()
        # One that lost its label before it was provisioned has only a part.
        assert ours[name] == expected or (uid in held and ours[name] < expected), f"{name} has {ours[name]}"
    for uid, (name, phase, generation, observed, resynced, _) in records.items():
        assert phase == ("active" if uid in labelled else "leaving" if uid in held else "removed"), f"{name} is {phase}"
        assert observed == generation, f"{name} is behind"
        assert observed >= resynced >= churn.resyncs.get(uid, 0), f"A resync of {name} was lost"

    staying = {uid: metadata for uid, metadata in namespaces.items() if uid not in held}
    check_profiles(cluster, app, staying, labelled, theirs, churn.upgraded_at)
    check_losses(app, churn.upgraded_at)
    check_lease(cluster, app)
    check_statuses(cluster, app, namespaces)

    transitions = defaultdict(list)
    for uid, phase in app.query("SELECT namespace_id, phase FROM controller_event WHERE phase != '' ORDER BY id"):
        transitions[uid].append(phase)
    for uid, phases in transitions.items():
        assert all(a != b for a, b in pairwise(phases)) and phases[-1] == records[uid][1], (
            f"{records[uid][0]}: {phases}"
        )
    return True


def check_profiles(cluster, app, namespaces, labelled, theirs, upgraded_at):
    """Each tenant has just what its profiles say now, and what is held.

    An offboarded one keeps its network policy, and its other guard rails for as long as it has a pod.
    """
    profiles = {
        item["metadata"]["name"]: item for item in cluster.request("GET", cluster.path("TenantProfile"))["items"]
    }
    found = defaultdict(dict)
    for kind, name in OF_PROFILES.items():  # By name, since tenants edit the labels.
        for item in cluster.request("GET", f"{cluster.path(kind)}?fieldSelector=metadata.name%3D{name}")["items"]:
            if f"{kind}/{name}" not in theirs[item["metadata"]["namespace"]]:
                found[item["metadata"]["namespace"]][kind] = item
    with_pods = {item["metadata"]["namespace"] for item in cluster.request("GET", cluster.path("Pod"))["items"]}
    held = {uid for (uid,) in app.query("SELECT uid FROM controller_ownedobject WHERE removal = 'held'")}
    unbound = {uid for (uid,) in app.query("SELECT uid FROM controller_namespace WHERE holds ? 'ProfileAccess'")}
    activations = f"SELECT namespace_id FROM controller_event WHERE phase = 'active' AND id > {upgraded_at}"
    once_active = {uid for (uid,) in app.query(activations)}

    matched = Counter()
    for uid, metadata in namespaces.items():
        name = metadata["name"]
        selecting = [
            item
            for item in (profiles.values() if uid in labelled else ())
            if item["spec"]["namespaceSelector"].get("matchLabels", {}).items() <= metadata["labels"].items()
        ]
        matched.update(item["metadata"]["name"] for item in selecting)
        wanted = {each["kind"]: each for item in selecting for each in item["spec"]["objects"]}
        rails = found[name].pop("NetworkPolicy", None)
        assert rails or uid not in once_active | labelled, f"{name} lost its guard rails"
        assert uid not in labelled or "ingress" not in rails["spec"], f"The guard rails of {name} are open"

        kinds = {kind for kind, item in found[name].items() if item["metadata"]["uid"] not in held}
        expected = {kind for kind in wanted if f"{kind}/{OF_PROFILES[kind]}" not in theirs[name]} - {"NetworkPolicy"}
        if uid in unbound:
            expected.remove("RoleBinding")
        if uid not in labelled and name in with_pods:
            kinds -= {"ResourceQuota", "LimitRange"}
        assert kinds == expected, f"{name} has {kinds}"
        if "ResourceQuota" in wanted:
            quota, tier = found[name]["ResourceQuota"], metadata["labels"]["tier"]
            assert quota["spec"] == wanted["ResourceQuota"]["spec"], f"The quota of {name} is old"
            marks = {
                "nsdash.io/profile": tier,
                "nsdash.io/on-remove": "delete",
                "app.kubernetes.io/managed-by": "nsdash",
            }
            assert quota["metadata"]["labels"] == {"for": name, **marks}, f"The labels of the quota of {name}"
    for name, item in profiles.items():
        status, waiting = item.get("status", {}), len(unbound) if name == "access" else 0
        assert (status.get("matched"), status.get("waiting")) == (matched[name], waiting), f"{name} says {status}"


def check_statuses(cluster, app, namespaces):
    """Each tenant's TenantStatus says what the database does. An offboarded namespace has none."""
    items = cluster.request("GET", cluster.path("TenantStatus"))["items"]
    statuses = {item["metadata"]["namespace"]: item["status"] for item in items}
    columns = "uid, phase, health, served, paused"
    records = {row[0]: row[1:] for row in app.query(f"SELECT {columns} FROM controller_namespace")}
    findings = defaultdict(list)
    for uid, *finding in app.query("SELECT namespace_id, severity, reason, object FROM controller_finding"):
        findings[uid].append(tuple(finding))

    for uid, metadata in namespaces.items():
        name, status = metadata["name"], statuses.get(metadata["name"])
        conditions = {each["type"]: each["status"] for each in (status or {}).get("conditions", ())}
        if uid not in records:  # A leader that was frozen may have made one for an earlier namespace of this name.
            assert conditions.get("Ready") != "True", f"{name} is no tenant, and says that it is ready"
            continue
        phase, health, served, paused = records[uid]
        if paused:
            continue
        if phase == "removed":
            assert status is None, f"{name} is offboarded, and has the status {status}"
            continue
        assert status and conditions, f"{name} has no status"
        assert (status["phase"], status["health"]) == (phase, health), f"{name} is {phase} and {health}: {status}"
        assert conditions == {
            "Ready": str(phase == "active" and served != "no"),
            "Served": {"yes": "True", "no": "False"}.get(served, "Unknown"),
            "Healthy": {"ok": "True", "unknown": "Unknown"}.get(health, "False"),
        }, f"{name} has the conditions {conditions}"
        listed = Counter((each["severity"], each["reason"], each["object"]) for each in status["findings"])
        assert status["findingCount"] == len(findings[uid]), f"{name} counts {status['findingCount']} findings"
        assert listed <= Counter(findings[uid]) and listed.total() == min(len(findings[uid]), 20), f"{name}: {listed}"


def check_losses(app, upgraded_at):
    """By the history: but for what was released, no more tenants lost anything in ten minutes than the hold allows."""
    released, losses = set(), []
    columns, reasons = "namespace_id, at, reason, message, data", "('Released', 'Deleted', 'Removing')"
    for uid, at, reason, message, data in app.query(
        f"SELECT {columns} FROM controller_event WHERE reason IN {reasons} AND id > {upgraded_at} ORDER BY id"
    ):
        if reason == "Released":
            released.update((uid, title) for title in data.get("objects", ()))
        elif reason == "Deleted":
            pruned = {(uid, each["object"]) for each in data["objects"] if each["detail"] == "it is no longer wanted"}
            losses += [(at, uid)] if pruned - released else []
            released -= pruned
        elif message.startswith("The grace period is over"):
            losses.append((at, uid))
    for end, _ in losses:
        # A deletion can come a minute or two after the gate allowed it.
        losers = {uid for at, uid in losses if end - timedelta(minutes=8) <= at <= end}
        assert len(losers) <= REMOVAL_HOLD, f"{len(losers)} tenants lost something by {end}, with no release"


def check_lease(cluster, app):
    """It names this database, and no fault made nsdash take itself for a second or a restored one."""
    notes = cluster.lease()["metadata"]["annotations"]
    [(database, revision, superseded, restored_at)] = app.query(
        "SELECT database_id, revision, superseded, restored_at FROM controller_cluster"
    )
    assert notes["nsdash.io/database"] == database and int(notes["nsdash.io/revision"]) <= revision, notes
    assert not (superseded or restored_at or app.query("SELECT 1 FROM controller_event WHERE reason = 'LeaseChanged'"))


def check_notifications(cluster, app, receiver, crashes, owner=""):
    """Someone who read only the messages knows just which tenants have a broken trigger, and was told each once.

    An owner knows that of its own tenants, and has heard of no other.
    """
    taken = [(each["title"], each["message"]) for each in receiver.messages]
    once = [message for message, _ in groupby(taken)]
    stored = app.query(f"SELECT title, body FROM controller_notification WHERE audience = '{owner}' ORDER BY id")
    assert once == stored, "A message is missing"
    assert len(taken) - len(once) <= crashes, "A message was repeated with no crash"

    others = {name for name in NAMES if owner and TEAMS[int(name[1:]) % len(TEAMS)] != owner}
    assert others.isdisjoint(re.findall(r"\w+", str(once))), f"{owner} has heard of another team's tenant"

    believed = Counter()  # A name can stand for a deleted namespace and for its successor at once.
    unnamed = 0  # A long list ends in "and 3 more".
    for title, body in once:
        for part in body.split("\n\n") if "Summary" in title else [f"{title}\n{body}"]:
            if "FunctionNotFound in " in part.partition("\n")[0]:
                listed, more = re.search(r"^Tenants: (.*?)(?:,? and (\d+) more)?\.$", part, re.MULTILINE).groups()
                listed = re.sub(r" \(\w+\)", "", listed)
                if "Over: " in title:
                    believed.subtract(listed.split(", "))
                    unnamed -= (-believed).total() + int(more or 0)
                    believed = +believed
                else:
                    believed.update(listed.split(", "))
                    unnamed += int(more or 0)
                assert unnamed >= 0, f"An end came before its beginning: {title}"
    managed = {name for (name,) in app.query("SELECT name FROM controller_namespace WHERE phase = 'active'")}
    triggers = cluster.request("GET", cluster.path("HTTPTrigger"))["items"]
    broken = (managed - others) & {item["metadata"]["namespace"] for item in triggers}
    is_right = believed <= Counter(broken) and believed.total() + unnamed == len(broken)
    assert is_right, f"They believe {believed} and {unnamed} more, and {sorted(broken)} are broken"
    return True
