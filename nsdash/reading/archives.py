"""Archives, and the Packages that refer to them."""

from datetime import timedelta

from django.conf import settings

from controller.models import Archive
from nsdash.reading.lens import Lens
from nsdash.rows import Row


def rows(lens: Lens, state: str = "") -> list[Row]:
    checked = lens.cluster.archives_checked_at
    recent = checked and lens.now - checked < timedelta(seconds=2 * settings.CONTROLLER.reconcile_interval + 60)
    found = []
    for archive in Archive.objects.order_by("id").iterator():
        packages = [name for name in archive.packages if lens.principal.sees(name=name.partition("/")[0])]
        # People delete what is called an orphan, so old knowledge names none.
        current = archive.state if recent and not lens.stale else "unchecked"
        if (packages or not lens.principal.limited) and state in ("", current):
            found.append({"id": archive.id, "state": current, "first_seen": archive.first_seen, "packages": packages})
    return found
