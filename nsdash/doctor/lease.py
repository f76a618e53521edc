"""Whether this nsdash is the one that writes to the cluster."""

from datetime import timedelta

from django.utils import timezone

from controller.basics.text import listed
from controller.config import Config
from controller.findings import Fix
from controller.kube import leases
from controller.kube.client import KubeClient
from controller.kube.errors import ApiError
from controller.kube.reviews import can_i
from controller.models import Cluster
from nsdash.doctor.check import APPLY, Check


async def examine(client: KubeClient, config: Config, stored: Cluster | None) -> Check:
    try:
        lease = await leases.read(client)
    except ApiError as error:
        if error.status != 403:
            raise
        lease = None
    # Revisions are not compared: a running nsdash has raised its own since `stored` was read.
    is_ours = lease and stored and lease.database == stored.database_id and not stored.superseded
    if lease and not is_ours and lease.holder and timezone.now() - lease.renewed_at < timedelta(seconds=lease.seconds):
        message = f"Another nsdash holds the Lease {leases.TITLE}, so this one only observes: {lease}."
        fix = Fix(
            "Use the other nsdash, or stop it. "
            f"This one then takes over after {lease.seconds} s, and holds pending removals."
        )
        return Check("lease", "ok", message) if config.observe else Check("lease", "warning", message, fix)
    if config.observe:
        return Check("lease", "ok", "nsdash only observes, so it needs no Lease.")
    resource = f"leases.{leases.GROUP}"
    if denied := [
        each for each in leases.VERBS if not await can_i(client, each, resource, leases.NAME, leases.NAMESPACE)
    ]:
        message = f"nsdash may not {listed(denied)} the Lease {leases.TITLE}, so a second nsdash could write too."
        return Check("lease", "warning", message, Fix(command=APPLY))
    return Check(
        "lease", "ok", "The Lease names this database." if is_ours else "No other nsdash writes to this cluster."
    )
