"""nsdash's own rules of what Fission refuses. conformance/live/test_dry_runs.py proves the cases."""

import pytest

from controller.fission.install import Install
from controller.specs import admission
from controller.specs.admission.faults import RefusedBy
from controller.specs.spec import Spec, strip_manifest
from tests.controller.specs.test_offline import CONFIG, application, found, predicted
from tests.support.refusal_cases import BOTH, CASES


@pytest.mark.parametrize("version", BOTH)
def test_it_foretells_exactly_what_the_api_server_refuses(version):
    def is_refused(manifest):
        sent = strip_manifest(strip_manifest(manifest))  # By the command, and again by the server.
        faults = admission.faults_of(Spec(sent, "", 1), Install(version=version))
        return any(each.refused_by != RefusedBy.SERVICE for each in faults)

    assert [name for name, (manifest, refusing) in CASES.items() if is_refused(manifest) != (version in refusing)] == []


def test_with_no_version_it_refuses_nothing_that_some_release_takes():
    for name, (manifest, refusing) in CASES.items():
        faults = admission.faults_of(Spec(strip_manifest(manifest), "", 1), Install())
        assert refusing or all(each.refused_by == RefusedBy.SERVICE for each in faults), name


def test_an_unknown_field_is_an_error_for_kubectl_and_a_warning_where_fissions_command_drops_it():
    manifests = application(hosst="a.example")
    [refused], [dropped] = (predicted(each).findings for each in (manifests, [*manifests, CONFIG]))
    assert (refused.finding.severity, dropped.finding.severity) == ("error", "warning")
    assert str(refused.finding.fix) == "Write spec.host."


def test_in_a_spec_folder_a_field_may_be_in_any_case():
    manifests = application()
    manifests[3]["spec"]["FunctionRef"] = manifests[3]["spec"].pop("functionref")
    assert found([*manifests, CONFIG]) == [] and found(manifests) == [("InvalidObject", 4)]
