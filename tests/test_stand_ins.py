"""Our stand-ins claim nothing that Fission's own files do not. Collected only when FISSION_FIXTURES is set."""

import pytest

from tests.support.fission import listed_rights
from tests.support.fission_sources import Own, Real


def field_types(schema, path=""):
    found = {(path, schema.get("type"))}
    for name, field in schema.get("properties", {}).items():
        found |= field_types(field, f"{path}.{name}")
    if "items" in schema:
        found |= field_types(schema["items"], f"{path}[]")
    return found


@pytest.mark.parametrize("version", ["1.22.0", "1.27.0"])
def test_our_crds_have_fissions_scopes_subresources_and_field_types(version):
    real = {crd["metadata"]["name"]: crd["spec"] for crd in Real().crds(version)}
    for crd in Own().crds(version):
        name = crd["metadata"]["name"]
        [ours], [theirs] = crd["spec"]["versions"], real[name]["versions"]
        assert crd["spec"]["scope"] == real[name]["scope"], name
        assert ours.get("subresources", {}) == theirs.get("subresources", {}), name
        assert (
            field_types(ours["schema"]["openAPIV3Schema"]) - field_types(theirs["schema"]["openAPIV3Schema"]) == set()
        )


@pytest.mark.parametrize(("version", "mode"), [("1.22.0", "static"), ("1.27.0", "static"), ("1.27.0", "dynamic")])
def test_our_installs_give_a_listed_namespace_no_right_that_the_chart_does_not(version, mode):
    ours, theirs = listed_rights(Own().install(version, mode)), listed_rights(Real().install(version, mode))
    assert ours and ours - theirs == set()
