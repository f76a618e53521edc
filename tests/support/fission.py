"""Installs Fission's real CRDs, charts and example applications into a test cluster."""

import yaml

from controller.sandbox import fission
from tests.support.needs import shared
from tests.support.waiting import until


def documents(path):
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return [document for document in yaml.load_all(shared(path).read_text(), loader) if document]


def install_crds(cluster, release):
    files = sorted(shared(f"fission-crds/{release}").glob("*.yaml"))
    fission.install_crds(cluster, [documents(f"fission-crds/{release}/{file.name}")[0] for file in files])


def install_chart(cluster, name):
    cluster.kubectl("apply", "--validate=false", "-f", shared(f"fission-installs/{name}.yaml"))


def install_example(cluster, name, namespace):
    """Into one namespace, wherever the example says that it goes."""
    for document in documents(f"fission-examples/{name}.yaml"):
        text = yaml.safe_dump(document).replace("namespace: default", f"namespace: {namespace}")
        moved = yaml.safe_load(text)
        moved["metadata"]["namespace"] = namespace
        cluster.create(moved)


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
