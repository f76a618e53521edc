"""The steps before any server runs. Each fails with one line that names the cause."""

import asyncio
import fcntl
import logging
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

import django
from django.conf import settings
from django.core.management import call_command
from django.db import Error, connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from controller.basics.errors import StartupError
from controller.basics.text import one_line
from controller.config import Config
from controller.database import faults
from controller.database.db import ADVISORY_LOCK, writing
from controller.kube.errors import ApiError
from nsdash import datadir

MIGRATION_TRIES = 10
_DEADLOCK = "40P01"


def setup() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "nsdash.settings"
    django.setup()


def configure(kubeconfig: str = "", context: str = "", observe: bool = False) -> Config:
    """Set Django up, and return the controller's settings with these flags in place of their variables."""
    setup()
    config: Config = settings.CONTROLLER
    return replace(
        config,
        kubeconfig=kubeconfig or config.kubeconfig,
        context=context or config.context,
        observe=observe or config.observe,
    )


def exit_on_signals(status: int = 0) -> None:
    """Ctrl-C, SIGTERM and a closed terminal unwind the stack once, so that every `finally` runs whole."""
    ending = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Not under nohup.
        ending.append(signal.SIGHUP)

    def leave(*_: object) -> NoReturn:
        for each in ending:
            signal.signal(each, signal.SIG_IGN)
        raise SystemExit(status)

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
    try:
        file = path.open("w")
    except OSError as error:
        raise datadir.unusable(path.parent, error) from None
    with file:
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
        raise unusable(error) from None


def unusable(cause: Error | faults.Fault) -> StartupError:
    fault = cause if isinstance(cause, faults.Fault) else faults.cause_of(cause)
    where = "DATABASE_URL" if settings.PRODUCTION else str(connection.settings_dict["NAME"])
    return StartupError(f"Cannot use the database ({where}): {fault or one_line(cause)}")


def has_database() -> bool:
    """Ask this before any query that must not create one, as connecting to SQLite does."""
    return settings.PRODUCTION or Path(connection.settings_dict["NAME"]).exists()


def require_sound() -> None:
    """A damaged file may have lost holds and pauses, and every write to it can lose more."""
    if not settings.PRODUCTION and (fault := faults.examine(thorough=has_database())):
        raise unusable(fault)


def migrate() -> int:
    """Apply what is missing, one process at a time. Returns how many migrations that was."""
    with _migration_lock():
        if count := unapplied_migrations():
            _migrate_beside_running_processes()
    return count


def _migrate_beside_running_processes() -> None:
    """A migration locks its tables one after another, so it can deadlock with a query that uses two of them.

    Writers are kept out until the connection closes. A reader can still win, and then that migration is undone whole.
    """
    if settings.PRODUCTION:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK])
    for tries_left in reversed(range(MIGRATION_TRIES)):
        try:
            call_command("migrate", verbosity=0, skip_checks=True)
            return
        except Error as error:
            if not tries_left or getattr(error.__cause__, "sqlstate", "") != _DEADLOCK:
                raise


def require_production(command: str) -> None:
    if not settings.PRODUCTION:
        raise StartupError(
            f"`nsdash {command}` needs DATABASE_URL, REDIS_URL and NSDASH_SECRET_KEY. For one process, use `nsdash up`."
        )


def require_migrated() -> None:
    if unapplied_migrations():
        raise StartupError("The database is not migrated. Run `nsdash migrate` first.")


def describe_cluster(config: Config, *, verify: bool = False) -> str:
    """Check the kubeconfig and the components and, with `verify`, that the database is this cluster's.

    That also looks at the Lease, so that a restored database is known for one before any token is accepted.
    """
    from controller.components import catalog
    from controller.kube import leases
    from controller.kube.client import KubeClient
    from controller.leader.cluster_lease import note_if_superseded
    from controller.models import Cluster
    from controller.worker.runtime import verify_cluster

    catalog.load(config.components)
    cluster = Cluster.load() if verify else None

    async def check() -> tuple[str, leases.WriterLease | None]:
        async with KubeClient(config.kubeconfig, config.context) as client:
            lease = None
            if cluster and cluster.uid and await verify_cluster(client, cluster):
                with suppress(ApiError, TimeoutError):  # The leader asks again.
                    lease = await asyncio.wait_for(leases.read(client), 3)
            context = (await client.connect()).context
            return f"{client.server} ({f'context {context}' if context else 'in-cluster'})", lease

    description, lease = asyncio.run(check())
    if lease:
        with writing():
            note_if_superseded(lease, timezone.now())
    return description


def announce_first_account() -> None:
    from nsdash.access.accounts import first_account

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
