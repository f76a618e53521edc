import pytest

from controller.config import Config, Mode
from controller.fission.install import Install
from nsdash.doctor.traffic import pod_reuse


def test_doctor_warns_that_late_tenants_reuse_no_pods_on_1_27_in_dynamic_mode():
    [check] = pod_reuse(Config(fission_namespace="faas"), Install(found=True, mode=Mode.DYNAMIC, version="1.27.0"))
    assert check.status == "warning" and "additionalFissionNamespaces" in check.fix.advice


@pytest.mark.parametrize(("mode", "version"), [(Mode.CLUSTER, "1.27.0"), (Mode.DYNAMIC, "1.28.0")])
def test_other_modes_and_versions_get_no_such_warning(mode, version):
    assert pod_reuse(Config(), Install(found=True, mode=mode, version=version)) == []
