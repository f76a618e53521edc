"""`nsdash up`: the web server and a Celery worker in one process."""

import json
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

from django.conf import settings
from django.utils import timezone

from controller.config import Config
from controller.dispatch import claims
from nsdash import __version__, datadir
from nsdash.access.tokens import local_token
from nsdash.serve import boot, web, worker


def run(
    config: Config, host: str, port: int, *, listeners: web.Listeners | None = None, epilogue: Sequence[str] = ()
) -> None:
    folder = datadir.prepare()
    boot.describe_cluster(config)
    busy = f"Another `nsdash up` is already running on {folder}. Stop it, or set NSDASH_DATA_DIR."
    with (
        boot.exclusive(folder / "up.lock", busy),
        nullcontext(listeners) if listeners else web.listen(host, port) as sockets,
    ):
        boot.require_sound()
        boot.migrate()
        cluster = boot.describe_cluster(config, verify=True)
        if not settings.PRODUCTION:
            claims.take_over(timezone.now())
        address = web.address_of(host, sockets)
        if not config.dashboard_url and host not in ("all", "0.0.0.0", "::"):
            config = replace(config, dashboard_url=address)
        boot.say(f"nsdash {__version__}{', only observing' if config.observe else ''}")
        boot.say(f"Cluster:    {cluster}")
        boot.say(f"Data:       {folder}")
        boot.say(f"Dashboard:  {address}")
        boot.announce_first_account()
        for line in epilogue:
            boot.say(line)
        local = folder / datadir.LOCAL_FILE
        datadir.write_private(local, json.dumps({"url": address, "token": local_token()}))
        try:
            with worker.running(config) as celery:
                web.serve(host, sockets, celery)
        finally:
            local.unlink(missing_ok=True)
