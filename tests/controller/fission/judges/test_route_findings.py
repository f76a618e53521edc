import pytest

from controller.fission.install import Install
from controller.fission.judges.routes import finding_of
from controller.fission.routes.rows import RouteRow


def row(problem, **fields):
    return RouteRow("a", "t", "", "/x", False, ["GET"], ["f"], 0, 0, "", True, True, problem, **fields)


@pytest.mark.parametrize(
    ("problem", "partial", "severity", "words"),
    [
        ("RouteConflict", True, "error", "is also claimed by"),
        ("RouteShadowed", False, "error", "takes all"),
        ("RouteShadowed", True, "warning", "takes some"),
    ],
)
def test_a_loss_names_the_winner_and_can_be_told_without_it(problem, partial, severity, words):
    finding = finding_of(row(problem, winner_namespace="rival", winner_trigger="w", partial=partial), Install())
    assert (finding.severity, finding.other) == (severity, "rival") and words in finding.message
    assert "rival/w" in finding.message and "rival" not in finding.redacted + str(finding.fix)


def test_before_1_26_no_winner_is_claimed():
    lost = row("RouteConflict", winner_namespace="a", winner_trigger="w")
    assert "undefined" in finding_of(lost, Install(version="1.25.0")).message


@pytest.mark.parametrize("problem", ["FunctionNotFound", "NoMethods", "InvalidRouteTemplate", "InvalidObject"])
def test_every_problem_has_advice_and_a_command(problem):
    fix = finding_of(row(problem, detail="f"), Install()).fix
    assert fix.advice and fix.command == "kubectl edit -n a httptrigger/t"
