"""The commands that act, run as people and scripts run them: what they show, what they ask, and how they exit."""

import json
import os
import pty
import select
import sqlite3
import subprocess
from contextlib import closing, contextmanager

import pytest

from tests.support.chart import install_chart_account
from tests.support.cluster import PROVISIONED, in_parallel
from tests.support.product import Nsdash, environment
from tests.support.profile_steps import add, tenants
from tests.support.profiles import profile, quota
from tests.support.waiting import until

QUESTION = "[y/N]"
FORMS = ([], ["-o", "json"])
WAITS = [[*form, *wait] for form in FORMS for wait in ([], ["--wait"])]


@pytest.fixture(scope="module")
def app(cluster, tmp_path_factory):
    with Nsdash(tmp_path_factory.mktemp("nsdash"), install_chart_account(cluster), NSDASH_REMOVAL_HOLD=2) as product:
        yield product.start(NSDASH_REMOVAL_GRACE="10m")


@pytest.fixture(autouse=True)
def nothing_left_over(app):
    yield
    app.post("/resume")
    app.post("/release")
    app.post("/release", uids=[each["uid"] for each in app.get("/namespaces", phase="leaving")["items"]])
    app.wait_count("leaving", 0)


class Terminal:
    def __init__(self, process, screen):
        self._process, self._screen, self.text = process, screen, ""

    def read_until(self, words=None):
        """Or, with no words, until the command ends."""
        while words is None or words not in self.text:
            assert select.select([self._screen], [], [], 60)[0], self.text
            try:
                self.text += os.read(self._screen, 65536).decode(errors="replace")
            except OSError:  # The command has ended.
                assert words is None, self.text
                break
        return self.text

    def finish(self, typed=""):
        os.write(self._screen, typed.encode())
        self.read_until()
        return self._process.wait(60)


@contextmanager
def in_a_terminal(app, *arguments):
    screen, device = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), device)
    with subprocess.Popen([*app.command, *arguments], env=environment(**app.settings), **streams) as process:
        os.close(device)
        try:
            yield Terminal(process, screen)
        finally:
            process.kill()
            os.close(screen)


def held(app):
    return [each["name"] for each in app.get("/namespaces", hold="any")["items"]]


def hold_leaving(cluster, app, tier, count):
    names = tenants(cluster, app, tier, count)
    in_parallel(cluster.unlabel, names)
    until(lambda: set(names) <= set(held(app)))
    return names


def released(app):
    return {each["namespace"] for each in app.get("/events", reason="Released", limit=1000)["items"]}


def codes(app, *arguments, variants=FORMS, **settings):
    """The exit codes of all variants. Each must have got an answer, and printed it."""
    runs = [app.run(*arguments, *variant, **settings) for variant in variants]
    for variant, run in zip(variants, runs, strict=True):
        assert json.loads(run.stdout)["message"] if "json" in variant else run.stdout, run
    return {run.returncode for run in runs}


def test_rule_19_release_all_shows_every_namespace_and_releases_only_those(app, cluster):
    add(cluster, app, profile("small", quota(), tier="staying"))
    staying = tenants(cluster, app, "staying", 7)
    until(lambda: all(cluster.get("ResourceQuota", "tenant", name) for name in staying))
    cluster.delete("TenantProfile", "small")
    until(lambda: held(app) == staying)
    leaving = hold_leaving(cluster, app, "leaving", 8)

    with in_a_terminal(app, "release", "--all") as terminal:
        shown = terminal.read_until(QUESTION)
        assert [name for name in (*staying, *leaving) if f"{name} is " not in shown] == []
        assert [title for title in (*PROVISIONED, "ResourceQuota/tenant") if f"delete {title}" not in shown] == []
        assert "these 15 namespaces" in shown and not released(app) & {*staying, *leaving}
        late = hold_leaving(cluster, app, "late", 3)
        assert terminal.finish("y\n") == 0 and "Released 15 namespaces" in terminal.text
    app.wait_count("removed", 8, q="leaving-")
    until(lambda: not any(cluster.get("ResourceQuota", "tenant", name) for name in staying))
    assert held(app) == late


def test_rule_19_release_spares_what_changed_while_the_question_was_open(app, cluster):
    afresh, cancelled, same = hold_leaving(cluster, app, "asked", 3)
    [unshown] = tenants(cluster, app, "unshown", 1)
    with in_a_terminal(app, "release", afresh, cancelled, same, unshown) as terminal:
        assert f"Left alone (not leaving): {unshown}" in terminal.read_until(QUESTION)
        cluster.label(afresh)
        cluster.label(cancelled)
        for name in (afresh, cancelled):
            app.wait(name)
        for name in (afresh, unshown):
            cluster.unlabel(name)
            app.wait(name, "leaving")
        assert terminal.finish("yes\n") == 1 and f"(changed since you were asked): {afresh}" in terminal.text
    assert released(app) & {afresh, cancelled, same, unshown} == {same}


def test_only_a_yes_releases_and_a_script_is_not_asked(app, cluster):
    first, second, third = hold_leaving(cluster, app, "answers", 3)
    for typed, form in (("\n", []), ("no\n", ["-o", "json"]), ("\x04", [])):
        with in_a_terminal(app, "release", first, *form) as terminal:
            assert f"Offboarding {first}" in terminal.read_until(QUESTION)
            assert terminal.finish(typed) == 1 and "Nothing was released" in terminal.text
    assert held(app) == [first, second, third]

    with in_a_terminal(app, "release", first, "--yes") as terminal:
        assert terminal.finish() == 0 and "RoleBinding/nsdash-fetcher" in terminal.text
        assert QUESTION not in terminal.text
    script = app.run("release", second)
    assert (script.returncode, script.stdout) == (
        0,
        "Released 1 namespace.\nCluster: nsdash-sandbox\n",
    ) and second in script.stderr
    as_json = app.run("release", "--all", "-o", "json")
    answer = json.loads(as_json.stdout)
    assert (as_json.returncode, as_json.stderr) == (0, "")
    assert [each["name"] for each in answer["preview"]] == list(answer["generations"]) == [third]
    with in_a_terminal(app, "release", "--all") as terminal:
        assert terminal.finish() == 0 and "Nothing was released" in terminal.text


def test_rule_20_a_release_or_resync_that_is_refused_exits_1(app, cluster):
    active, removed = tenants(cluster, app, "refused", 2)
    cluster.unlabel(removed)
    app.wait(removed, "leaving")
    assert app.run("release", active, removed).returncode == 1, "One of the two is refused"
    app.wait(removed, "removed")
    assert codes(app, "release", active, variants=WAITS) == {1}
    assert codes(app, "resync", removed, variants=WAITS) == {1}
    assert codes(app, "pause", removed) == codes(app, "resume", removed) == {1}


def test_rule_20_a_resume_under_the_pause_of_everything_exits_1(app, cluster):
    [name] = tenants(cluster, app, "covered", 1)
    limited = app.run("token", "create", "team", "--role", "operator", "--namespace", name).stdout.strip()
    app.post(f"/namespaces/{name}/pause")
    app.post("/pause")
    assert codes(app, "resume", name) == codes(app, "resume", "--all", NSDASH_TOKEN=limited) == {1}
    assert "nsdash resume --global" in app.run("resume", name).stderr
    assert app.run("resume", "--global", NSDASH_TOKEN=limited).returncode == 1
    assert app.get("/summary")["controller"]["pause"]


def test_rule_20_a_pause_that_is_refused_for_someone_elses_exits_1(app, cluster):
    [name] = tenants(cluster, app, "contested", 1)
    other = app.run("token", "create", "other", "--role", "operator").stdout.strip()
    for selection in (name, "--all"):
        assert codes(app, "pause", selection, NSDASH_TOKEN=other) == {0}, "One's own pause can be repeated"
        assert codes(app, "pause", selection, "--for", "1h") == {1}


def test_resume_global_ends_only_the_pause_of_everything(app, cluster):
    [name] = tenants(cluster, app, "own", 1)
    app.post(f"/namespaces/{name}/pause")
    app.post("/pause")
    assert {app.run("resume", "--global", more).returncode for more in ("--all", name)} == {2}
    done = app.run("resume", "--global")
    assert done.returncode == 0 and f"Still paused by themselves: {name}" in done.stdout
    assert not app.get("/summary")["controller"]["pause"] and app.get(f"/namespaces/{name}")["pause"]
    assert codes(app, "resume", "--global") == {0}


def test_repeating_an_action_exits_0(app, cluster):
    active, going = tenants(cluster, app, "repeated", 2)
    for arguments in (["resume", active], ["resume", "--all"], ["release", "--all"], ["resync", "--failed"]):
        assert codes(app, *arguments) == {0}, arguments
    app.post(f"/namespaces/{going}/pause")
    cluster.unlabel(going)
    app.wait(going, "leaving")
    assert codes(app, "release", going) == {0}
    app.post("/resume")
    app.wait(going, "removed")
    assert codes(app, "release", going, variants=WAITS) == {0}


def test_a_token_is_confirmed_after_a_restore(app):
    secret = app.run("token", "create", "restored").stdout.strip()
    with closing(sqlite3.connect(app.settings["NSDASH_DATA_DIR"] / "nsdash.sqlite3", timeout=30)) as database, database:
        database.execute("UPDATE controller_cluster SET restored_at = strftime('%Y-%m-%d %H:%M:%f')")

    def listed():
        items = json.loads(app.run("token", "list", "-o", "json").stdout)["items"]
        return next(each for each in items if each["name"] == "restored")

    refused = app.run("status", NSDASH_TOKEN=secret)
    assert refused.returncode == 3 and "nsdash token confirm" in refused.stderr
    assert "missing, expired or revoked" in app.run("status", NSDASH_TOKEN="nsd_unknown").stderr
    assert (listed()["state"], listed()["created_by"]) == ("unconfirmed", "command line")
    assert "unconfirmed" in app.run("token", "list").stdout
    assert [app.run("token", "confirm", "restored").stdout for _ in range(2)] == [
        "Confirmed restored.\n",
        "restored is live, and needs no confirmation.\n",
    ]
    assert app.run("status", NSDASH_TOKEN=secret).returncode == 0
    assert [each["actor"] for each in app.get("/events", reason="TokenConfirmed")["items"]] == ["command line"]
    app.run("token", "revoke", "restored")
    for ended in (["restored"], ["--id", listed()["id"]]):
        assert app.run("token", "confirm", *ended).returncode == 1
