"""The data folder of `nsdash up`, which client commands also look into."""

import errno
import json
import os
import secrets
import tempfile
from pathlib import Path

from platformdirs import user_data_path

from controller.basics.errors import StartupError
from controller.config.environment import Environment

DATABASE_FILE = "nsdash.sqlite3"
LOCAL_FILE = "local.json"
DEMO_FOLDER = "demo"
DISK_FULL = "the disk is full. Free some space or enlarge the volume"


def locate() -> Path:
    return Environment(os.environ).get("NSDASH_DATA_DIR", Path, user_data_path("nsdash")).expanduser().absolute()


def prepare() -> Path:
    folder = locate()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise PermissionError(0, "it is not writable")
    except OSError as error:
        raise unusable(folder, error) from None
    return folder


def unusable(folder: Path, error: OSError) -> StartupError:
    return StartupError(f"NSDASH_DATA_DIR: cannot use {folder}: {cause_of(error)}.")


def cause_of(error: OSError) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return DISK_FULL
    return error.strerror or str(error)


def read_local(folder: Path) -> dict[str, str]:
    """The address and token of the `nsdash up` that runs on this folder, or nothing."""
    try:
        return dict(json.loads((folder / LOCAL_FILE).read_text()))
    except (OSError, ValueError):
        return {}


def write_private(path: Path, text: str) -> None:
    """Write a file that only its owner can read. The write is atomic, so no reader sees half of it."""
    try:
        descriptor, draft = tempfile.mkstemp(dir=path.parent)
        try:
            with open(descriptor, "w") as file:
                file.write(text)
            os.replace(draft, path)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise unusable(path.parent, error) from None


def secret_key(folder: Path) -> str:
    path = folder / "secret-key"
    if not path.exists() or not path.stat().st_size:
        write_private(path, secrets.token_urlsafe(48))
    return path.read_text().strip()
