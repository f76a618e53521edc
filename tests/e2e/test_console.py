"""The command line, pauses, the WebSocket and the API's robustness, against a running nsdash."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from controller.sandbox import fission
from controller.sandbox.processes import free_port
from tests.support.cluster import PROVISIONED
from tests.support.fission import wait_findings
from tests.support.product import COMMAND, Nsdash, environment
from tests.support.waiting import until


@pytest.fixture(scope="module")
def app(cluster, tmp_path_factory):
    fission.install_crds(cluster)
    with Nsdash(tmp_path_factory.mktemp("nsdash"), cluster.kubeconfig, NSDASH_LOG_FORMAT="json") as product:
        yield product.start()


def answer(app, *arguments):
    done = app.run(*arguments, "-o", "json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_wait_tolerates_a_namespace_that_does_not_exist_yet_and_has_its_exit_codes(app, cluster):
    waiting = subprocess.Popen([*COMMAND, "wait", "coming", "--timeout", "60"], env=environment(**app.settings))
    timed_out = app.run("wait", "coming", "--timeout", "1")
    assert timed_out.returncode == 1 and "no record of coming" in timed_out.stdout
    cluster.namespace("coming")
    assert waiting.wait(60) == 0
    assert [
        app.run(*wrong).returncode for wrong in (["wait"], ["wait", "A/b"], ["wait", "a", "--timeout", "x"], ["resync"])
    ] == [2] * 4
    assert app.run("wait", "coming", "--timeout", "1", NSDASH_URL=f"http://127.0.0.1:{free_port()}").returncode == 3
    assert app.run("wait", "coming", NSDASH_TOKEN="wrong").returncode == 3


def test_client_commands_load_neither_django_nor_the_kubernetes_client(app):
    loaded = app.run("status", PYTHONPROFILEIMPORTTIME="1")
    assert loaded.returncode == 0 and "typer" in loaded.stderr
    assert "django" not in loaded.stderr and "kubernetes" not in loaded.stderr
    assert app.run("--version").stdout.startswith("nsdash 0.")


def test_escapes_and_markup_from_a_tenant_stay_text_in_a_terminal(app, cluster):
    cluster.namespace("hostile")
    cluster.create(fission.package("hostile", "pkg", "env", "failed", "\x1b]0;title\x07[bold]loud[/bold]\r\x9b2J"))
    cluster.create(fission.trigger("hostile", "t", "/\x1b[2J{", "f"))
    until(lambda: {"PackageBuildFailed", "InvalidRouteTemplate"} <= set(app.wait("hostile")["reasons"]))
    shown = app.run("status", "hostile").stdout
    assert r"\x1b]0;title\x07[bold]loud[/bold]\r\x9b2J" in shown and r"/\x1b[2J{" in shown
    assert not set(shown + app.run("status", "hostile", "-o", "json").stdout) & set("\x1b\x07\x9b")
    assert app.run("explain", "/nowhere").returncode == 1
    assert answer(app, "archives")["items"] == []


def test_a_pause_blocks_repair_and_removal_keeps_drift_visible_and_can_expire(app, cluster):
    cluster.namespace("paused")
    app.wait("paused")
    assert answer(app, "pause", "paused", "--reason", "debugging")["count"] == 1
    cluster.delete("RoleBinding", "nsdash-builder", "paused")
    wait_findings(app, "paused", ("Drift", "RoleBinding/nsdash-builder"), ("FissionNotInstalled", "Namespace/paused"))
    app.wait("paused", pause={"by": "token:local-cli", "reason": "debugging", "until": None})
    assert [(c["action"], c["object"], c["blocked_by"]) for c in answer(app, "plan")["items"]] == [
        ("create", "RoleBinding/nsdash-builder", "pause")
    ]
    answer(app, "resume", "paused")
    until(lambda: cluster.our_names("paused") == PROVISIONED)

    answer(app, "pause", "--all")
    cluster.unlabel("paused")
    cluster.namespace("meanwhile")
    app.wait("meanwhile", "pending")
    app.wait_ticks()
    app.wait("paused", "leaving")
    assert (cluster.our_names("paused"), cluster.our_names("meanwhile")) == (PROVISIONED, set())
    answer(app, "pause", "--all", "--for", "1s")
    app.wait("meanwhile")
    app.wait("paused", "removed")
    assert answer(app, "resync", "--all", "--wait")["count"] == answer(app, "status")["phases"]["active"]
    assert answer(app, "release", "--all")["count"] == 0


def test_a_socket_tells_only_what_its_token_may_see_and_closes_when_that_is_revoked(app, cluster):
    for name in ("seen", "unseen"):
        cluster.namespace(name)
        app.wait(name)
    token = app.run("token", "create", "limited", "--namespace", "seen").stdout.strip()
    for refused in ({"token": "wrong"}, {"origin": "http://elsewhere.example"}):
        with pytest.raises(InvalidStatus), app.socket(**refused):
            pass
    with app.socket(token) as socket:
        app.post("/resync", names=["unseen"])
        app.wait("unseen")
        app.post("/resync", names=["seen"])
        while not (names := [each["name"] for each in json.loads(socket.recv(30)).get("namespaces", ())]):
            pass
        assert names == ["seen"]
        app.wait("seen")

        admin = app.sign_in()
        listed = admin.get(f"{app.url}/admin/access/token/?q=limited").text
        form = {
            "action": "revoke",
            "_selected_action": listed.split('name="_selected_action" value="')[1].split('"')[0],
        }
        admin.post(f"{app.url}/admin/access/token/", data=form | {"csrfmiddlewaretoken": admin.cookies["csrftoken"]})
        cluster.unlabel("seen")
        with pytest.raises(ConnectionClosed):
            while True:
                assert "leaving" not in socket.recv(30)


def test_doctor_passes_here_and_gives_a_fix_for_each_failure(app, cluster):
    checks = {check["name"]: check["status"] for check in answer(app, "doctor")["items"]}
    passing = ("cluster", "rights", "lease", "roles", "crds", "profiles", "database", "broker", "components")
    assert checks == dict.fromkeys(passing, "ok") | {"fission": "warning", "tenant status": "warning"}
    cluster.make("ServiceAccount", "powerless", "default")
    done = app.run(
        "doctor",
        "-o",
        "json",
        KUBECONFIG=cluster.write_kubeconfig("powerless", cluster.account_token("powerless", "default")),
    )
    failures = [check for check in json.loads(done.stdout)["items"] if not check["ok"]]
    assert done.returncode == 1 and failures[0]["name"] == "rights" and all(check["fix"] for check in failures)


def test_no_command_makes_a_database_beside_the_server_that_nsdash_url_names(app, nsdash):
    data = nsdash.settings["NSDASH_DATA_DIR"]
    for command in (["token", "create", "ci"], ["migrate"]):
        done = nsdash.run(*command, NSDASH_URL=app.url)
        assert (done.returncode, done.stdout) == (1, "") and "unset NSDASH_URL" in done.stderr
    assert not data.exists()
    nsdash.run("doctor")
    assert "no database" in nsdash.run("backup", "copy").stderr and not (data / "nsdash.sqlite3").exists()


def test_a_token_is_printed_only_if_the_server_at_nsdash_url_accepts_it(app, nsdash):
    assert "new database" in nsdash.run("token", "create", "first").stderr
    for url, said in ((app.url, "does not use the database"), (f"http://127.0.0.1:{free_port()}", "Cannot tell")):
        done = nsdash.run("token", "create", "ci", NSDASH_URL=url)
        assert (done.returncode, done.stdout) == (1, "") and said in done.stderr
    url = f"http://localhost:{app.port}"
    token = app.run("token", "create", "ci", NSDASH_URL=url).stdout.strip()
    assert app.run("status", NSDASH_URL=url, NSDASH_TOKEN=token).returncode == 0


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_no_command_needs_utf_8_output(app, cluster, encoding):
    cluster.namespace(encoding)
    app.wait(encoding)
    app.post(f"/namespaces/{encoding}/pause", reason="\u65e5\u672c")
    for command in (["doctor"], ["--help"], ["status"], ["explain", "/\u65e5"], ["status", encoding]):
        done = app.run(*command, PYTHONIOENCODING=encoding)
        assert done.stdout and done.stderr == "", command
    assert "+ active" in done.stdout and r"\u65e5\u672c" in done.stdout
    app.post(f"/namespaces/{encoding}/resume")


def test_observing_changes_nothing_and_plans_everything(app, cluster, nsdash):
    cluster.namespace("makes-the-roles")
    app.wait("makes-the-roles")
    cluster.namespace("first-look", labelled=False, look="yes")
    app.wait_ticks()
    before = len(cluster.nsdash_writes())
    nsdash.start(NSDASH_OBSERVE="yes", NSDASH_SELECTOR="look=yes").wait("first-look", "active")
    assert {change["object"] for change in nsdash.get("/plan")["items"]} == PROVISIONED
    assert cluster.nsdash_writes()[before:] == []


def test_schemathesis_finds_no_server_error_and_the_log_is_json(app, tmp_path):
    schema = tmp_path / "openapi.json"
    schema.write_text(json.dumps(app.get("/openapi.json")))
    options = [
        "--url",
        app.url,
        "-H",
        f"Authorization: Bearer {app.token}",
        "--checks",
        "not_a_server_error,response_schema_conformance",
    ]
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        schema,
        *options,
        "--phases",
        "coverage,fuzzing",
        "-n",
        "20",
        "--seed",
        "1",
    ]
    done = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:]
    entries = [json.loads(line) for line in (app.folder / "up.log").read_text().splitlines()]
    assert entries and [entry for entry in entries if entry["level"] == "error"] == []
