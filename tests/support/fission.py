"""Puts Fission's installs and objects into a test cluster, and waits for what nsdash says of them."""

import json
import re

import yaml

from controller.sandbox import fission
from tests.support.waiting import until


def apply(cluster, objects):
    cluster.kubectl(
        "apply", "--validate=false", "-f", "-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    )


def listed_rights(install):
    """What an install gives Fission's services in `team-listed`: each an account, a verb, a resource and a group."""
    listed = [each for each in install if each["metadata"].get("namespace") == "team-listed"]
    roles = {each["metadata"]["name"]: each.get("rules") or [] for each in listed if each["kind"] == "Role"}
    return {
        (f"fission:{subject['name']}", verb, resource, group)
        for binding in listed
        for subject in binding.get("subjects", ())
        if subject["name"].removeprefix("fission-") in fission.SERVICES
        for rule in roles[binding["roleRef"]["name"]]
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for verb in rule["verbs"]
    }


def moved(document, namespace):
    """Into one namespace, wherever the application says that it goes. Empty ones are filled in, as `fission` does."""
    copy = yaml.safe_load(re.sub("namespace: (default|'')", f"namespace: {namespace}", yaml.safe_dump(document)))
    copy["metadata"]["namespace"] = namespace
    return copy


def install_application(cluster, documents, namespace):
    for document in documents:
        cluster.create(moved(document, namespace))


def wait_application(app, documents, namespace, allowed):
    """Until all its Functions and Packages are seen, with only these reasons. A half-seen one rightly has others."""

    def reached():
        record = app.wait(namespace)
        for kind, field in (("Function", "functions"), ("Package", "builds")):
            names = sorted(each["metadata"]["name"] for each in documents if each["kind"] == kind)
            assert [each["name"] for each in record[field]] == names, record
        assert set(record["reasons"]) <= allowed, record["findings"]
        return True

    until(reached, what=f"the application in {namespace}")


def set_env(cluster, *assignments):
    cluster.kubectl("set", "env", "-n", "fission", "deployment", "--all", *assignments)


def working_function(cluster, namespace, name="hello", path=None):
    """A function with a built package and a warm pool, and a trigger if a path is given."""
    environment = cluster.create(fission.environment(namespace, name))
    cluster.create(fission.deployment(namespace, f"pool-{name}", fission.workload_labels("poolmgr", environment)))
    cluster.create(fission.package(namespace, name, name))
    function = cluster.create(fission.function(namespace, name, name, name))
    if path:
        cluster.create(fission.trigger(namespace, name, path, name))
    return environment, function


def wait_findings(app, name, *expected):
    """The findings, once they are exactly these pairs of reason and object."""

    def reached():
        record = app.get(f"/namespaces/{name}")
        assert record["observed_generation"] == record["generation"]
        assert sorted((f["reason"], f["object"]) for f in record["findings"]) == sorted(expected), record["findings"]
        assert all(finding["fix"] and finding["message"] for finding in record["findings"])
        return [record]

    return until(reached, what=f"the findings of {name}")[0]["findings"]


def wait_function(app, namespace, name, state):
    def reached():
        found = [each for each in app.get(f"/namespaces/{namespace}")["functions"] if each["name"] == name]
        assert [each["state"] for each in found] == [state], found
        return found[0]

    return until(reached)
