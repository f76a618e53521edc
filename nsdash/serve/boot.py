"""The steps before any server runs. Each fails with one line that names the cause."""

import asyncio
import fcntl
import logging
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

import django
from django.conf import settings
from django.core.management import call_command
from django.db import Error, connection
from django.db.migrations.executor import MigrationExecutor

from controller.db import ADVISORY_LOCK
from controller.errors import StartupError
from controller.text import one_line
from nsdash import datadir


def setup() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "nsdash.settings"
    django.setup()


def exit_on_signals() -> None:
    """Ctrl-C, SIGTERM and a closed terminal unwind the stack once, so that every `finally` runs whole."""
    ending = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Not under nohup.
        ending.append(signal.SIGHUP)

    def leave(*_: object) -> NoReturn:
        for each in ending:
            signal.signal(each, signal.SIG_IGN)
        raise SystemExit(0)

    for each in ending:
        signal.signal(each, leave)


def say(line: str = "") -> None:
    if settings.LOG_FORMAT == "text":
        print(line, flush=True)
    elif line:
        logging.getLogger("nsdash").info(one_line(line))


@contextmanager
def exclusive(path: Path, busy: str = "") -> Iterator[None]:
    """Hold a lock that the system frees however the process ends. Without `busy`, wait for it."""
    with path.open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (fcntl.LOCK_NB if busy else 0))
        except BlockingIOError:
            raise StartupError(busy) from None
        yield


def unapplied_migrations() -> int:
    try:
        executor = MigrationExecutor(connection)
        return len(executor.migration_plan(executor.loader.graph.leaf_nodes()))
    except Error as error:
        where = "DATABASE_URL" if settings.PRODUCTION else str(connection.settings_dict["NAME"])
        raise StartupError(f"Cannot use the database ({where}): {one_line(error)}") from None


def migrate() -> int:
    """Apply what is missing, one process at a time. Returns how many migrations that was."""
    with _migration_lock():
        if count := unapplied_migrations():
            call_command("migrate", verbosity=0, skip_checks=True)
    return count


def back_up(path: Path) -> None:
    if settings.PRODUCTION:
        raise StartupError("`nsdash backup` is for SQLite. Back PostgreSQL up with pg_dump.")
    if not Path(connection.settings_dict["NAME"]).exists():
        raise StartupError(f"There is no database in {datadir.locate()}. Check NSDASH_DATA_DIR.")
    try:
        path.touch(mode=0o600, exist_ok=False)
        with connection.cursor() as cursor:
            cursor.execute("VACUUM INTO %s", [str(path)])
    except FileExistsError:
        raise StartupError(f"{path} already exists.") from None
    except (OSError, Error) as error:
        raise StartupError(f"Cannot write {path}: {one_line(error)}") from None


def require_production(command: str) -> None:
    if not settings.PRODUCTION:
        raise StartupError(
            f"`nsdash {command}` needs DATABASE_URL, REDIS_URL and NSDASH_SECRET_KEY. For one process, use `nsdash up`."
        )


def require_migrated() -> None:
    if unapplied_migrations():
        raise StartupError("The database is not migrated. Run `nsdash migrate` first.")


def describe_cluster(*, verify: bool = False) -> str:
    """Check the kubeconfig and the components and, with `verify`, that the database is this cluster's."""
    from controller.components import catalog
    from controller.kube.client import KubeClient
    from controller.models import Cluster
    from controller.worker import verify_cluster

    config = settings.CONTROLLER
    catalog.load(config.components)
    cluster = Cluster.load() if verify else None

    async def check() -> str:
        async with KubeClient(config.kubeconfig, config.context) as client:
            if cluster and cluster.uid:
                await verify_cluster(client, cluster)
            context = (await client.connect()).context
            return f"{client.server} ({f'context {context}' if context else 'in-cluster'})"

    return asyncio.run(check())


def announce_first_account() -> None:
    from nsdash.access.provision import first_account

    if password := first_account():
        say(f"Sign in:    admin / {password}   (shown only once)")


@contextmanager
def _migration_lock() -> Iterator[None]:
    if not settings.PRODUCTION:
        with exclusive(datadir.prepare() / "migrate.lock"):
            yield
        return
    unapplied_migrations()  # Fails clearly if the server is down.
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK + 1])
    try:
        yield
    finally:
        connection.close()
