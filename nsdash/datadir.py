"""The data folder of `nsdash up`, which client commands also look into."""

import os
import secrets
import tempfile
from pathlib import Path

from platformdirs import user_data_path

from controller.environment import Environment
from controller.errors import StartupError

LOCAL_FILE = "local.json"
DEMO_FOLDER = "demo"


def locate() -> Path:
    return Environment(os.environ).get("NSDASH_DATA_DIR", Path, user_data_path("nsdash")).expanduser().absolute()


def prepare() -> Path:
    folder = locate()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise PermissionError(0, "it is not writable")
    except OSError as error:
        raise StartupError(f"NSDASH_DATA_DIR: cannot use {folder}: {error.strerror}.") from None
    return folder


def write_private(path: Path, text: str) -> None:
    """Readable by the owner alone, and never seen half written."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
        file.write(text)
    os.replace(file.name, path)


def secret_key(folder: Path) -> str:
    path = folder / "secret-key"
    if not path.exists() or not path.stat().st_size:
        write_private(path, secrets.token_urlsafe(48))
    return path.read_text().strip()
