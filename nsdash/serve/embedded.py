"""`nsdash up`: the web server and a Celery worker in one process."""

import json
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

from django.conf import settings
from django.utils import timezone

from controller.config import Config
from controller.dispatch import claims
from nsdash import __version__
from nsdash.access.tokens import local_token
from nsdash.config import datadir
from nsdash.serve import listening, web, worker
from nsdash.serve.cluster import describe_cluster
from nsdash.startup import process, schema


def run(
    config: Config, host: str, port: int, *, listeners: listening.Listeners | None = None, epilogue: Sequence[str] = ()
) -> None:
    folder = datadir.prepare()
    describe_cluster(config)
    busy = f"Another `nsdash up` is already running on {folder}. Stop it, or set NSDASH_DATA_DIR."
    with (
        process.exclusive(folder / "up.lock", busy),
        nullcontext(listeners) if listeners else listening.listen(host, port) as sockets,
    ):
        schema.require_undamaged()
        schema.migrate()
        cluster = describe_cluster(config, verify=True)
        if not settings.PRODUCTION:
            claims.free_after_restart(timezone.now())
        address = listening.address_of(host, sockets)
        if not config.dashboard_url and host not in ("all", "0.0.0.0", "::"):
            config = replace(config, dashboard_url=address)
        process.announce(f"nsdash {__version__}{', only observing' if config.observe else ''}")
        process.announce(f"Cluster:    {cluster}")
        process.announce(f"Data:       {folder}")
        process.announce(f"Dashboard:  {address}")
        process.announce_first_account()
        for line in epilogue:
            process.announce(line)
        local = folder / datadir.LOCAL_FILE
        datadir.write_private(local, json.dumps({"url": address, "token": local_token()}))
        try:
            with worker.running(config) as running:
                web.serve(host, sockets, worker_check=running.stuck, should_stop=lambda: bool(running.failure()))
        finally:
            local.unlink(missing_ok=True)
