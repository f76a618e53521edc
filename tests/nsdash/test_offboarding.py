"""The preview of an offboarding: inherited URLs first, with totals, and the commands that finish the job."""

import shlex
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from controller.config.selector import Selector
from controller.fission.objects import FissionTenant
from controller.models import Cluster, Namespace, Route
from controller.sandbox import fission
from nsdash.access.principal import Principal
from nsdash.cli import app, planning
from nsdash.reading import ScopedQueries, ending_routes, offboarding
from tests.nsdash.test_previews import list_in_fission, sound
from tests.support.fleet import MARKUP, Fleet
from tests.support.objects import event, make
from tests.support.simulation import LABELLED

SUMMARY = "Another tenant inherits 2 of 205 URLs."
SAVE, TRIGGERS, FUNCTIONS = "(set -C; kubectl get", "kubectl delete httptriggers", "kubectl delete functions"
PODS = "kubectl delete pods -n mine -l executorType=poolmgr,managed=false"
UNLABEL, WAIT = "kubectl label namespace mine fission.io/managed- ", "nsdash wait mine --for removed"


@pytest.fixture
def fleet(db):
    world = Fleet()
    for name in ("mine", "hidden"):
        world.set(name)
    list_in_fission(world, "mine", "hidden")
    sound(world, "mine", "/mine")
    return world


@pytest.fixture
def crowded(fleet):
    """By name, the two triggers that another tenant inherits are the last of 205."""
    sound(fleet, "mine", *(f"/mine/{number}/" for number in range(205)))
    sound(fleet, "hidden", "/mine/98/", "/mine/99/", created="2021-01-01T00:00:00Z")
    return fleet


def preview(client):
    return client.get("/api/v1/namespaces/mine/offboarding").json()


def test_the_api_has_inherited_urls_first_whatever_its_limit(crowded, as_token):
    answer = preview(as_token("viewer"))
    assert [each["path"] for each in answer["routes"][:2]] == ["/mine/98/", "/mine/99/"]
    assert (answer["routes_total"], answer["routes_inherited"], answer["routes_summary"]) == (205, 2, SUMMARY)
    queries = ScopedQueries(Principal("ana", "viewer"))
    cut = offboarding.of(queries, crowded.record("mine"), queries.view_of("mine"), most_routes=1)
    assert [each.path for each in cut.routes] == ["/mine/98/", "/mine/99/"] and cut.routes_total == 205


def test_an_active_tenants_page_has_the_preview_and_names_no_hidden_tenant(crowded, as_user):
    crowded.add(fission.trigger("mine", "a-markup", f"/{MARKUP}", "f"))
    tab = as_user("viewer").get("/namespaces/mine/?tab=offboarding").text.partition('id="offboarding"')[2]
    assert tab.index("inherits 2 of 206") < tab.index("go to hidden/t1") < tab.index("Nobody inherits it")
    assert "Nobody inherits the other 186" in tab and WAIT in tab and "<script>alert" not in tab
    limited = as_user("viewer", "mine").get("/namespaces/mine/?tab=offboarding").text
    assert "go to a trigger in another namespace" in limited and "hidden/" not in limited


def test_a_leaving_tenants_banner_and_the_question_have_every_inherited_url(crowded, as_user, as_token):
    crowded.set("mine", {})
    client = as_user("operator")
    banner = client.get("/namespaces/mine/").text.partition('id="ending"')[2].partition("</section>")[0]
    question = client.post("/actions/confirm/", {"action": "release", "uid": crowded.record("mine").uid}).text
    answer = as_token("operator").post("/api/v1/release/preview", {"names": ["mine"]}, "application/json").json()
    for text in (banner, question, answer["items"][0]["breaks"]):
        assert SUMMARY in text and "go to hidden/t0" in text and "go to hidden/t1" in text
    assert "?tab=offboarding" in banner and question.index("go to hidden/t1") < question.index("Deleted:")


def test_a_release_of_many_hides_no_inherited_url(fleet, as_user):
    names = [f"many-{number:02}" for number in range(12)]
    paths = [f"/last/{number}/" for number in range(15)]
    for name in names:
        fleet.set(name)
    list_in_fission(fleet, "hidden", *names)
    sound(fleet, names[-1], *paths)
    sound(fleet, "hidden", *paths, created="2021-01-01T00:00:00Z")
    for name in names:
        fleet.set(name, {})
    form = {"action": "release", "uid": ",".join(fleet.record(name).uid for name in names)}
    assert as_user("operator").post("/actions/confirm/", form).text.count("then go to hidden/") == 15


@pytest.mark.parametrize("namespace", ["mine", "hidden"])
def test_a_route_past_either_tenants_limits_leaves_the_heir_in_doubt(crowded, namespace):
    Route.objects.filter(namespace=namespace, path="/mine/99/").update(checked=False)
    routes = ending_routes.of(ScopedQueries(Principal("ana", "viewer")), crowded.record("mine"), 5)
    assert [(each.path, each.compared) for each in routes.in_order(0)] == [("/mine/98/", True), ("/mine/99/", False)]
    assert routes.summary == "Another tenant inherits 1 of 205 URLs. 1 could not be compared."


def test_plan_prints_inherited_urls_first_and_the_steps_last(crowded, as_token, monkeypatch):
    answer = preview(as_token("viewer"))
    monkeypatch.setattr(planning, "request", lambda *_: answer)
    said = CliRunner().invoke(app, ["plan", "--offboard", "mine"]).stdout
    order = ["URLs that stop (205)", SUMMARY, "hidden/t1", "Nobody inherits the other 185", "Deleted:", UNLABEL, WAIT]
    assert [said.index(each) for each in order] == sorted(said.index(each) for each in order)


def install(**changes):
    Cluster.objects.update(install=Cluster.load().install | changes)


def assert_steps(client, *starts):
    commands = [each["command"] for each in preview(client)["steps"]]
    assert len(commands) == len(starts) and all(map(str.startswith, commands, starts)), commands
    return commands


@pytest.mark.parametrize(
    ("mode", "own_steps"),
    [
        ("static", ["nsdash fission-values --without mine > namespaces.yaml && helm upgrade"]),
        ("dynamic", []),
        ("cluster", ["kubectl label namespace mine fission.io/enabled=false"]),
        ("label", []),
    ],
)
def test_the_steps_follow_fissions_mode(as_token, mode, own_steps):
    if mode != "static":
        install(mode=mode, listed=["default"], listed_anywhere=["default"])
    assert_steps(as_token("viewer"), SAVE, TRIGGERS, FUNCTIONS, PODS, UNLABEL, *own_steps, WAIT)


def test_a_foreign_tenant_goes_after_the_label_that_would_bring_it_back_and_its_name_stays_text(fleet, as_token):
    name = "x; $(echo y)"
    fleet.set("mine", LABELLED | {"fission.io/enabled": "true"})
    fleet.handler.apply([event(make(FissionTenant, name, "mine"))], fleet.now)
    install(mode="dynamic", listed=[], listed_anywhere=[])
    own = ["kubectl label namespace mine fission.io/enabled- ", "kubectl delete"]
    commands = assert_steps(as_token("viewer"), SAVE, TRIGGERS, FUNCTIONS, PODS, UNLABEL, *own, WAIT)
    assert shlex.split(commands[-2])[2] == f"fissiontenants.fission.io/{name}"


def test_the_steps_leave_out_what_is_done_and_end_pauses_and_holds(fleet, as_token):
    fleet.set("mine", {})
    list_in_fission(fleet, "hidden")
    assert_steps(as_token("viewer"), WAIT)
    Namespace.objects.filter(name="mine").update(paused=True, holds={"MassRemoval": "Too many."})
    Cluster.objects.update(paused=True)
    assert_steps(as_token("viewer"), "nsdash resume --global", "nsdash resume mine", "nsdash release mine", WAIT)


@pytest.mark.parametrize("build", [{"version": ""}, {"cluster_domain": "cluster.local"}, {"mode": "label"}])
def test_the_published_chart_is_never_put_over_another_build(as_token, build):
    install(**build)
    assert (
        preview(as_token("viewer"))["steps"][-2]["command"] == "nsdash fission-values --without mine > namespaces.yaml"
    )


def test_a_selector_that_only_excludes_is_left_by_adding_a_label(as_token, settings):
    settings.CONTROLLER = replace(settings.CONTROLLER, selector=Selector.parse("tier!=off"))
    commands = [each["command"] for each in preview(as_token("viewer"))["steps"]]
    assert "kubectl label namespace mine tier=off --overwrite" in commands
