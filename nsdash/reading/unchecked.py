"""What nsdash cannot check because it cannot watch a kind. That is the same for every tenant."""

from django.conf import settings

from controller.basics.text import some
from controller.components import catalog
from controller.contract.component import kinds_read_by
from controller.findings import Fix
from controller.kube.kinds import Availability
from controller.kube.objects import Owned
from nsdash.reading.lens import Lens, Row, fix_fields

_FIX = Fix(
    "Apply the RBAC of this release, with `helm upgrade` or `nsdash manifests`. This names what is missing",
    "nsdash doctor",
)


def kinds(lens: Lens) -> list[Row]:
    unreadable = {name for name, state in lens.cluster.availability.items() if state == Availability.UNREADABLE}
    if not unreadable:
        return []
    readers: dict[str, dict[str, None]] = {}  # By the kind of the API, which may be declared twice.
    for component in catalog.load(settings.CONTROLLER.components).values():
        for declared in kinds_read_by(component):
            if declared.kind.name in unreadable:
                readers.setdefault(declared.kind.api_kind, {})[component.name] = None
    rows = [
        _row(kind, f"nsdash cannot watch {kind} objects, so {some(names)} cannot check them.", _FIX)
        for kind, names in sorted(readers.items())
    ]
    for name in sorted(filter(Owned.is_alias, unreadable)):
        kind = name.rpartition("/")[2]
        message = f"nsdash cannot watch its own {kind} objects, so it repairs them only when a component next runs."
        rows.append(_row(kind, message, Fix("This prints the rule that is missing", "nsdash doctor")))
    return rows


def _row(what: str, message: str, fix: Fix) -> Row:
    return {"what": what, "message": message} | fix_fields(fix)
