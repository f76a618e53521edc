"""Compares the cluster with the database. It uses none of the product's code, only SQL and the Kubernetes API."""

import re
from collections import Counter, defaultdict
from itertools import groupby, pairwise

from tests.support.cluster import LABEL


def check(cluster, app, churn, provisioned):
    namespaces = {
        item["metadata"]["uid"]: item["metadata"] for item in cluster.request("GET", "/api/v1/namespaces")["items"]
    }
    assert not any("deletionTimestamp" in metadata for metadata in namespaces.values()), "Deletions are under way"
    columns = "uid, name, phase, generation, observed_generation, resync_generation"
    records = {row[0]: row[1:] for row in app.query(f"SELECT {columns} FROM controller_namespace")}
    ours, theirs = defaultdict(set), defaultdict(set)
    for item in cluster.ours():
        ours[item["metadata"]["namespace"]].add(f"{item['kind']}/{item['metadata']['name']}")

    for uid, made in churn.foreign:
        if uid in namespaces:
            name, namespace = made["metadata"]["name"], made["metadata"]["namespace"]
            assert cluster.get(made["kind"], name, namespace) == made, f"A foreign object in {namespace} was touched"
            theirs[namespace].add(f"{made['kind']}/{name}")

    labelled = {uid for uid, metadata in namespaces.items() if metadata["labels"].get(LABEL) == "true"}
    assert labelled <= records.keys(), "A labelled namespace has no record"
    for uid, metadata in namespaces.items():
        expected = provisioned - theirs[metadata["name"]] if uid in labelled else set()
        assert ours[metadata["name"]] == expected, f"{metadata['name']} has {ours[metadata['name']]}"
    for uid, (name, phase, generation, observed, resynced) in records.items():
        assert phase == ("active" if uid in labelled else "removed"), f"{name} is {phase}"
        assert observed == generation, f"{name} is behind"
        assert observed >= resynced >= churn.resyncs.get(uid, 0), f"A resync of {name} was lost"

    check_profiles(cluster, app, namespaces, labelled, theirs, churn.upgraded_at)

    transitions = defaultdict(list)
    for uid, phase in app.query("SELECT namespace_id, phase FROM controller_event WHERE phase != '' ORDER BY id"):
        transitions[uid].append(phase)
    for uid, phases in transitions.items():
        assert all(a != b for a, b in pairwise(phases)) and phases[-1] == records[uid][1], (
            f"{records[uid][0]}: {phases}"
        )
    return True


def check_profiles(cluster, app, namespaces, labelled, theirs, upgraded_at):
    """Each tenant has just what its tier's profile says now, and what is held. An offboarded one keeps its rails."""
    profiles = {
        item["metadata"]["name"]: item for item in cluster.request("GET", cluster.path("TenantProfile"))["items"]
    }
    found = defaultdict(dict)
    for kind in ("ResourceQuota", "LimitRange", "NetworkPolicy"):
        for item in cluster.request("GET", f"{cluster.path(kind)}?labelSelector=nsdash.io/profile")["items"]:
            found[item["metadata"]["namespace"]][kind] = item
    held = {uid for (objects,) in app.query("SELECT held_objects FROM controller_namespace") for uid in objects or ()}
    activations = f"SELECT namespace_id FROM controller_event WHERE phase = 'active' AND id > {upgraded_at}"
    once_active = {uid for (uid,) in app.query(activations)}

    matched = defaultdict(int)
    for uid, metadata in namespaces.items():
        name, tier = metadata["name"], metadata["labels"].get("tier") if uid in labelled else None
        wanted = {each["kind"]: each for each in profiles[tier]["spec"]["objects"]} if tier else {}
        matched[tier] += 1
        rails = found[name].pop("NetworkPolicy", None)
        assert rails or uid not in once_active | labelled, f"{name} lost its guard rails"
        assert uid not in labelled or "ingress" not in rails["spec"], f"The guard rails of {name} are open"
        kinds = {kind for kind, item in found[name].items() if item["metadata"]["uid"] not in held}
        assert kinds == {kind for kind in wanted if f"{kind}/tenant" not in theirs[name]}, f"{name} has {kinds}"
        if tier:
            quota = found[name]["ResourceQuota"]
            assert quota["spec"] == wanted["ResourceQuota"]["spec"], f"The quota of {name} is old"
            assert (quota["metadata"]["labels"]["for"], quota["metadata"]["labels"]["nsdash.io/profile"]) == (
                name,
                tier,
            )
    for name, item in profiles.items():
        status, count = item.get("status", {}), len(labelled) if name == "rails" else matched[name]
        assert (status.get("matched"), status.get("waiting")) == (count, 0), f"The status of {name} is {status}"


def check_notifications(cluster, app, receiver, crashes):
    """Someone who read only the messages knows just which tenants have a broken trigger, and was told each once."""
    taken = [(each["title"], each["message"]) for each in receiver.messages]
    once = [message for message, _ in groupby(taken)]
    assert once == app.query("SELECT title, body FROM controller_notification ORDER BY id"), "A message is missing"
    assert len(taken) - len(once) <= crashes, "A message was repeated with no crash"

    believed = Counter()  # A name can stand for a deleted namespace and for its successor at once.
    unnamed = 0  # A long list ends in "and 3 more".
    for title, body in once:
        for part in body.split("\n\n") if "Summary" in title else [f"{title}\n{body}"]:
            if "FunctionNotFound in " in part.partition("\n")[0]:
                listed, more = re.search(r"^Tenants: (.*?)(?:,? and (\d+) more)?\.$", part, re.MULTILINE).groups()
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
    broken = managed & {item["metadata"]["namespace"] for item in triggers}
    is_right = believed <= Counter(broken) and believed.total() + unnamed == len(broken)
    assert is_right, f"They believe {believed} and {unnamed} more, and {sorted(broken)} are broken"
    return True
