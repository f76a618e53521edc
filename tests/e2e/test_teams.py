"""What one team gets: its own messages, a token for all its namespaces, silences, and findings that it ignores."""

import json

import pytest

from controller.sandbox import fission
from tests.support.fission import wait_findings, working_function
from tests.support.product import Nsdash
from tests.support.receiver import Receiver
from tests.support.waiting import until

DANGLING = ("FunctionNotFound", "HTTPTrigger/dangling")


@pytest.fixture(scope="module")
def heard():
    with Receiver() as red, Receiver() as everyone:
        yield {"red": red, "everyone": everyone}


@pytest.fixture(scope="module")
def app(cluster, heard, tmp_path_factory):
    fission.install_crds(cluster)
    for manifest in fission.control_plane():
        cluster.create(manifest)
    folder = tmp_path_factory.mktemp("nsdash")
    (folder / "apprise.conf").write_text(f"red={heard['red'].url}\n{heard['everyone'].url}\n")
    settings = {
        "NSDASH_NOTIFY_CONFIG": folder / "apprise.conf",
        "NSDASH_NOTIFY_AFTER": "1s",
        "NSDASH_OWNER_LABEL": "team",
        "NSDASH_FISSION_MODE": "label",
    }
    with Nsdash(folder, cluster.kubeconfig, **settings) as product:
        product.start()
        # What is wrong at the first start goes into a summary. Nothing after that message does.
        cluster.namespace("first")
        break_in(cluster, "first")
        until(lambda: heard["everyone"].messages)
        yield product


def tenant(app, cluster, name, team):
    cluster.namespace(name, team=team)
    working_function(cluster, name, path=f"/{name}")
    app.wait(name, health="ok")


def break_in(cluster, name):
    cluster.create(fission.trigger(name, "dangling", f"/{name}/dangling", "missing"))


def with_token(app, *flags):
    made = app.run("token", "create", flags[-1], *flags)
    assert made.returncode == 0, made.stderr
    return lambda *arguments: app.run(*arguments, NSDASH_URL=app.url, NSDASH_TOKEN=made.stdout.strip())


def test_a_tagged_url_hears_only_of_its_owners_tenants(app, cluster, heard):
    for name, team in (("theirs", "blue"), ("ours", "red")):
        tenant(app, cluster, name, team)
        break_in(cluster, name)
        heard["everyone"].wait(f"FunctionNotFound in {name}")
    heard["red"].wait("FunctionNotFound in ours")
    assert "theirs" not in str(heard["red"].messages) and "first" not in str(heard["red"].messages)


def test_a_silence_holds_a_message_back_until_it_is_ended(app, cluster, heard):
    for name in ("silenced", "loud"):
        tenant(app, cluster, name, "red")
    assert app.run("silence", "silenced", "--for", "2h").returncode == 2
    done = app.run("silence", "silenced", "--for", "2h", "--reason", "A move", "--finding", "FunctionNotFound")
    assert done.stdout.startswith("Silenced FunctionNotFound in silenced until "), done
    break_in(cluster, "silenced")
    wait_findings(app, "silenced", DANGLING)
    break_in(cluster, "loud")
    heard["red"].wait("FunctionNotFound in loud")
    assert "silenced" not in str(heard["red"].messages)
    assert "A move" in app.run("silences").stdout and "A move" in app.run("status", "silenced").stdout
    assert app.run("unsilence", "silenced").stdout == "Ended 1 silence.\nCluster: nsdash-sandbox\n"
    heard["red"].wait("FunctionNotFound in silenced")


@pytest.mark.parametrize("target", ["httptrigger/dangling", "namespace/{name}"])
def test_an_ignored_finding_stays_listed_and_counts_for_nothing(app, cluster, target):
    name = f"ignoring-{target.partition('/')[0]}"
    tenant(app, cluster, name, "blue")
    break_in(cluster, name)
    wait_findings(app, name, DANGLING)
    cluster.kubectl("annotate", "-n", name, target.format(name=name), "nsdash.io/ignore=FunctionNotFound")
    [ignored] = app.wait(name, health="ok", findings=[])["ignored"]
    assert (ignored["reason"], ignored["object"]) == DANGLING
    assert app.run("wait", name, "--for", "healthy", "--timeout", 20).returncode == 0
    assert "Ignored FunctionNotFound on HTTPTrigger/dangling" in app.run("status", name).stdout
    scanned = app.run("scan", "-n", name, "-o", "json")
    [row] = json.loads(scanned.stdout)
    assert (scanned.returncode, row["findings"], row["ignored"]) == (0, [], [ignored])
    metrics = app.http.get(f"{app.url}/metrics", headers={"Authorization": f"Bearer {app.token}"}).text
    assert [line.partition("{")[0] for line in metrics.splitlines() if name in line] == ["nsdash_tenant_health"]
    cluster.kubectl("annotate", "-n", name, target.format(name=name), "nsdash.io/ignore-")
    assert app.wait(name, health="error")["ignored"] == []


def test_an_owners_token_covers_future_and_recreated_namespaces_and_a_namespaces_token_says_that_it_does_not(
    app, cluster
):
    assert app.run("token", "create", "unset", "--owner", "").returncode == 2
    team = with_token(app, "--owner", "green")
    tenant(app, cluster, "garden", "green")
    tenant(app, cluster, "not-ours", "blue")
    single = with_token(app, "--namespace", "garden")
    assert team("wait", "garden").returncode == single("wait", "garden").returncode == 0
    assert [each["name"] for each in json.loads(team("status", "-o", "json").stdout)["items"]] == ["garden"]

    cluster.delete("Namespace", "garden")
    until(lambda: not cluster.get("Namespace", "garden"), 60)
    tenant(app, cluster, "garden", "green")
    assert team("wait", "garden").returncode == 0
    refused = single("wait", "garden")
    assert refused.returncode == 1 and "for an earlier namespace named garden" in refused.stderr
    assert "the namespaces of green" in app.run("token", "list").stdout

    cluster.patch("Namespace", "garden", metadata={"labels": {"team": "blue"}})
    app.wait("garden", owner="blue")
    assert "garden" not in team("status").stdout
