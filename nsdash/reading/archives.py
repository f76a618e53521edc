"""Archives, and the Packages that refer to them."""

from datetime import timedelta

from django.conf import settings

from controller import models
from nsdash.reading.scope import ScopedQueries
from nsdash.schemas.archives import Archive


def rows(queries: ScopedQueries, state: str = "") -> list[Archive]:
    checked = queries.cluster.archives_checked_at
    recent = checked and queries.now - checked < timedelta(seconds=2 * settings.CONTROLLER.reconcile_interval + 60)
    found = []
    for archive in models.Archive.objects.order_by("id").iterator():
        packages = [name for name in archive.packages if queries.principal.sees(name=name.partition("/")[0])]
        # People delete what is called an orphan, so no archive is called one on the basis of an old listing.
        current = archive.state if recent and not queries.is_stale else "unchecked"
        if (packages or not queries.principal.limited) and state in ("", current):
            found.append(Archive(id=archive.id, state=current, first_seen=archive.first_seen, packages=packages))
    return found
