"""Sets up the process: Django, signals, lock files, and the lines that it prints at its start."""

import fcntl
import logging
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

import django
from django.conf import settings

from controller.basics.errors import StartupError
from controller.basics.text import one_line
from controller.config import Config
from nsdash.config import datadir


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


def announce(line: str = "") -> None:
    """Print a line for the person who started the process or, with JSON logs, log it."""
    if settings.LOG_FORMAT == "text":
        print(line, flush=True)
    elif line:
        logging.getLogger("nsdash").info(one_line(line))


@contextmanager
def exclusive(path: Path, busy: str = "") -> Iterator[None]:
    """Hold a file lock, which the system frees however the process ends.

    If another process has the lock, fail with the message `busy` or, without that message, wait.
    """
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


def require_production(command: str) -> None:
    if not settings.PRODUCTION:
        raise StartupError(
            f"`nsdash {command}` needs DATABASE_URL, REDIS_URL and NSDASH_SECRET_KEY. For one process, use `nsdash up`."
        )


def announce_first_account() -> None:
    from nsdash.access.accounts import first_account

    if password := first_account():
        announce(f"Sign in:    admin / {password}   (shown only once)")
