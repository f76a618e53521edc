import pytest

from controller.config import Config, Mode
from controller.fission.install import detect
from controller.fission.workloads import FissionService
from controller.kube.objects import KubeNamespace
from tests.support.objects import make


def service(name, **env):
    return make(FissionService, name, "fission", service=name, version="1.22.0", env=env)


@pytest.mark.parametrize(
    ("declared", "hint", "setting", "mode"),
    [
        ("", False, "auto", "static"),
        ("", True, "auto", "label"),
        ("odd", True, "auto", "static"),
        ("Dynamic", True, "auto", "dynamic"),
        ("dynamic", False, "label", "label"),
    ],
)
def test_the_mode_comes_from_the_setting_then_the_variable_then_the_hint(declared, hint, setting, mode):
    assert (
        detect(
            Config(fission_mode=Mode(setting)), [service("executor", FISSION_TENANCY_MODE=declared)], [], lambda: hint
        ).mode
        == mode
    )


def test_a_namespace_is_served_if_all_services_list_it_and_held_if_any_does():
    services = [
        service("executor", FISSION_RESOURCE_NAMESPACES="a,b, c"),
        service("router", FISSION_RESOURCE_NAMESPACES="a, c"),
    ]
    install = detect(Config(), services, [], lambda: False)
    seen = {name: make(KubeNamespace, name, labels={}) for name in "abc"}
    assert [install.serves(each, []) for each in seen.values()] == ["yes", "no", "no"]
    assert [bool(install.still_served(Config(), each, [], 0)) for each in seen.values()] == [True, True, False]
