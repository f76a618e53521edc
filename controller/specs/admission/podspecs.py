"""What Fission forbids in the podspecs of tenants."""

from controller.basics.text import short_list
from controller.fission.install import Install
from controller.kube.reader import Reader
from controller.specs.admission.faults import Fault, Faults, is_from

_OF_THE_POD = ("hostNetwork", "hostPID", "hostIPC", "serviceAccountName", "serviceAccount")
_OF_A_CONTAINER = ("privileged", "allowPrivilegeEscalation")
_ALLOWED_CAPABILITY = "NET_BIND_SERVICE"
_ALLOWED_IN_A_CONNECTOR = ("nodeSelector", "tolerations", "affinity", "runtimeClassName", "containers")
_ALLOWED_IN_ITS_CONTAINERS = ("name", "resources", "imagePullPolicy")


def of_a_workload(raw: Reader, path: str, install: Install) -> Faults:
    yield from _without_containers(raw, path)
    podspec = Reader(raw.mapping(path))
    if not is_from(install, 24):
        return
    yield from (_forbidden(f"{path}.{field}", 24) for field in _OF_THE_POD if podspec.raw.get(field))
    for index, volume in enumerate(podspec.each("volumes")):
        if volume.raw.get("hostPath") is not None:
            yield _forbidden(f"{path}.volumes[{index}].hostPath", 24)
    for field in ("containers", "initContainers"):
        for index, container in enumerate(podspec.each(field)):
            yield from of_a_container(container, f"{path}.{field}[{index}]", install)


def of_a_container(container: Reader, path: str, install: Install) -> Faults:
    for field in _OF_A_CONTAINER if is_from(install, 24) else ():
        if container.value(f"securityContext.{field}", bool):
            yield _forbidden(f"{path}.securityContext.{field}", 24)
    for capability in container.sequence("securityContext.capabilities.add") if is_from(install, 25) else ():
        if capability != _ALLOWED_CAPABILITY:
            yield _forbidden(f"{capability} in {path}.securityContext.capabilities.add", 25)


def of_a_connector(raw: Reader, install: Install) -> Faults:
    yield from _without_containers(raw, "spec.podspec")
    podspec = Reader(raw.mapping("spec.podspec"))
    fields = [name for name, value in podspec.raw.items() if value and name not in _ALLOWED_IN_A_CONNECTOR]
    for index, container in enumerate(podspec.each("containers")):
        given = (name for name, value in container.raw.items() if value and name not in _ALLOWED_IN_ITS_CONTAINERS)
        fields += [f"containers[{index}].{name}" for name in given]
    if fields and is_from(install, 24):
        yield _forbidden(short_list(f"spec.podspec.{field}" for field in fields), 24)


def _without_containers(raw: Reader, path: str) -> Faults:
    if (podspec := raw.value(path, dict)) is not None and podspec.get("containers") is None:
        yield Fault(f"{path}.containers is missing, which Fission refuses", f"Set {path}.containers, even if to []")


def _forbidden(what: str, minor: int) -> Fault:
    return Fault(f"Fission refuses {what} from 1.{minor}", f"Take out {what}", is_stripped=True)
