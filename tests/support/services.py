"""Real PostgreSQL and Valkey on loopback, for testing the production configuration."""

import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from controller.sandbox import programs
from controller.sandbox.processes import Process, free_port
from tests.support.disk import SmallDisk

SERVICES = programs.Bundle("services-1", ("postgresql=18", "valkey-server"))


class Services:
    def __init__(self, *, on_a_small_disk: bool = False) -> None:
        """With `on_a_small_disk`, each database is on `disk`, which can be filled. The write-ahead log is not."""
        # PostgreSQL refuses root, and the account that it runs as then cannot read root's home.
        other = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
        self.programs = programs.fetch(SERVICES, Path("/var/cache/nsdash") if other else None) / "bin"
        self.folder = Path(tempfile.mkdtemp(prefix="nsdash-services-"))
        self._as: dict[str, Any] = {"cwd": self.folder, "env": {}}
        if other:
            os.chown(self.folder, other.pw_uid, other.pw_gid)
            self._as |= {"user": other.pw_uid, "group": other.pw_gid, "extra_groups": []}
        self._password, self._port, self._valkey_port = secrets.token_hex(8), free_port(), free_port()
        settings = [f"port={self._port}", "listen_addresses=127.0.0.1", "unix_socket_directories="]
        self.postgres = Process(
            [self.programs / "postgres", "-D", "data", *(f"--{setting}" for setting in settings)],
            self.folder / "postgres.log",
            **self._as,
        )
        self.valkey = Process(
            [
                self.programs / "valkey-server",
                "--bind",
                "127.0.0.1",
                "--port",
                self._valkey_port,
                "--requirepass",
                self._password,
            ],
            self.folder / "valkey.log",
            **self._as,
        )
        self._databases = 0
        self.template_token = ""
        self.disk = SmallDisk(self.folder / "small", "128m", **self._as | {"env": None}) if on_a_small_disk else None

    def __enter__(self) -> "Services":
        try:
            (self.folder / "password").write_text(self._password)
            self.run(
                "initdb",
                "-D",
                "data",
                "-U",
                "nsdash",
                "-A",
                "scram-sha-256",
                "--pwfile=password",
                "-E",
                "UTF8",
                "--no-sync",
            )
            self.start_postgres()
            self.start_valkey()
            if self.disk:
                self._sql(f"CREATE TABLESPACE small LOCATION '{self.disk.from_outside}'")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.valkey.stop()
        self.postgres.stop(signal.SIGINT)
        if self.disk:
            self.disk.__exit__()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start_postgres(self) -> None:
        self.postgres.start(lambda: self.run("pg_isready", "-d", self._url("postgres"), check=False).returncode == 0)

    def start_valkey(self, *, empty: bool = False) -> None:
        if empty:
            (self.folder / "dump.rdb").unlink(missing_ok=True)
        self.valkey.start(self._valkey_answers)

    def new_database(self) -> dict[str, str]:
        """The settings of a new, empty install."""
        self._databases += 1
        name = f"nsdash{self._databases}"
        self._sql(f"CREATE DATABASE {name}" + (" TABLESPACE small" if self.disk else ""))
        return {
            "DATABASE_URL": self._url(name),
            "REDIS_URL": f"redis://:{self._password}@127.0.0.1:{self._valkey_port}/{self._databases % 16}",
            "NSDASH_SECRET_KEY": secrets.token_urlsafe(48),
        }

    def keep_as_template(self, url: str, token: str) -> None:
        self._sql(f"CREATE DATABASE migrated TEMPLATE {url.rpartition('/')[2]}")
        self.template_token = token

    def restore_template(self, url: str) -> None:
        name = url.rpartition("/")[2]
        self._sql(f"DROP DATABASE {name} WITH (FORCE)")
        self._sql(f"CREATE DATABASE {name} TEMPLATE migrated")

    def run(self, program: str, *arguments: str, check: bool = True) -> subprocess.CompletedProcess[str]:
        """One of PostgreSQL's own tools, in the services' folder."""
        return subprocess.run(
            [self.programs / program, *arguments], check=check, capture_output=True, text=True, **self._as
        )

    def _sql(self, statement: str) -> None:
        self.run("psql", "-d", self._url("postgres"), "-c", statement)

    def _url(self, database: str) -> str:
        return f"postgres://nsdash:{self._password}@127.0.0.1:{self._port}/{database}"

    def _valkey_answers(self) -> bool:
        try:
            with Redis("127.0.0.1", self._valkey_port, password=self._password, retry=Retry(NoBackoff(), 0)) as client:
                return bool(client.ping())
        except RedisError:
            return False
