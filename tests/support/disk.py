"""A disk that can really be filled, and a SQLite file that is really damaged."""

import errno
import json
import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.product import COMMAND, Nsdash


class SmallDisk:
    """A tmpfs in a user and mount namespace of its own, so it needs no root and leaves no mount behind."""

    def __init__(self, path, size="16m", **as_user):
        path.mkdir()
        self.path = path
        # Only the account that mounted it can create files there.
        script = f'mount -t tmpfs -o size={size} tmpfs "$0" && : >"$0/filler" && echo mounted && read line'
        self._holder = subprocess.Popen(
            ["unshare", "--map-root-user", "--mount", "sh", "-c", script, path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            **as_user,
        )
        assert self._holder.stdout.readline() == b"mounted\n", "This needs unprivileged user namespaces."
        self.enter = ["nsenter", f"--target={self._holder.pid}", "--user", "--mount", "--preserve-credentials"]
        self.from_outside = Path(f"/proc/{self._holder.pid}/root{path}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._holder.communicate(b"\n", timeout=30)

    def fill(self):
        with (self.from_outside / "filler").open("r+b", buffering=0) as file, pytest.raises(OSError) as raised:
            for _ in range(10_000):
                file.write(bytes(65536))
        assert raised.value.errno == errno.ENOSPC

    def make_room(self):
        os.truncate(self.from_outside / "filler", 0)


class OnSmallDisk(Nsdash):
    def __init__(self, folder, kubeconfig, disk):
        super().__init__(folder, kubeconfig, NSDASH_DATA_DIR=disk.path / "data")
        self.disk, self.command = disk, [*disk.enter, *COMMAND]

    def launch(self):
        self.spawn("up", "up", "--port", self.port, ready=lambda: self.http.get(f"{self.url}/readyz").ok)
        self.token = json.loads((self.disk.from_outside / "data/local.json").read_text())["token"]


def damage(path, table):
    """Overwrite the first page of a table, and make open connections read it again."""
    with closing(sqlite3.connect(path, timeout=20, isolation_level=None)) as database:
        [(page,)] = database.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [table])
        [(size,)] = database.execute("PRAGMA page_size")
        [(busy, _, _)] = database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        assert not busy
        with path.open("rb+") as file:
            file.seek((page - 1) * size)
            file.write(b"\xff" * size)
