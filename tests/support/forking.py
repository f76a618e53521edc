"""Starts `nsdash` in a fork of a process that has imported its libraries already.

Those imports are about half of a start, and the tests make several hundred. The fork is a process like any other, with
its own environment, settings, signals and output. But all forks have one hash seed, and none runs `atexit`. A test that
could tell is marked `unforked`.
"""

import gc
import multiprocessing.connection
import os
import runpy
import signal
import subprocess
import sys
import threading
from pathlib import Path
from tempfile import TemporaryDirectory

from controller.sandbox.processes import Process

# None of these may read a setting when it is imported.
PRELOADED = """
    a2wsgi celery.app.amqp celery.app.task celery.concurrency.thread celery.worker.consumer celery.worker.worker
    channels.layers channels_redis.pubsub django.contrib.admin django.core.management django.db.migrations.executor
    django.db.backends.postgresql.operations django.db.backends.sqlite3.base django.test environ kombu.transport.redis
    prometheus_client psycopg pydantic.fields pydantic.main pydantic.type_adapter pydantic.types re2 requests
    rich.console rich.table typer uvicorn.protocols.http.auto uvicorn.protocols.websockets.auto uvloop whitenoise
    controller.kube.client controller.kube.reflector controller.fission.objects controller.fission.workloads
""".split()  # noqa: SIM905

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(PRELOADED)
_reading_a_status = threading.Lock()  # It can be read only once, and starting a fork reads those of all others.


class Forked(Process):
    """For a command that begins with `python -m nsdash`."""

    def _launch(self):
        self.log.touch()
        return _Child(self.command, self.log, self.log, **self._options)


def run(command, *, timeout, **options):
    """As `subprocess.run`, with the output captured as text."""
    with TemporaryDirectory() as folder:
        output, errors = Path(folder, "output"), Path(folder, "errors")
        child = _Child(command, output, errors, **options)
        try:
            return subprocess.CompletedProcess(command, child.wait(timeout), output.read_text(), errors.read_text())
        finally:
            child.send_signal(signal.SIGKILL)


class _Child:
    """What `Process` and the tests use of a Popen."""

    def __init__(self, command, output, errors, *, env, cwd):
        self._command = command
        self._process = _forks.Process(target=_become_nsdash, args=(command[3:], output, errors, env, cwd), daemon=True)
        with _reading_a_status:
            self._process.start()
        self.pid = self._process.pid

    def poll(self):
        with _reading_a_status:
            return self._process.exitcode

    def wait(self, timeout=None):
        if not multiprocessing.connection.wait([self._process.sentinel], timeout):
            raise subprocess.TimeoutExpired(self._command, timeout)
        return self.poll()

    def send_signal(self, how):
        if self.poll() is None:
            os.kill(self.pid, how)


def _become_nsdash(arguments, output, errors, variables, folder):
    from django.conf import settings

    gc.freeze()  # Or the first collection would copy every shared page.
    os.setsid()
    os.chdir(folder)
    for descriptor, path in ((1, output), (2, errors)):
        with path.open("ab") as file:
            os.dup2(file.fileno(), descriptor)
    assert not settings.configured, "A preloaded module has read the tests' own settings"
    os.environ.clear()
    os.environ.update(variables)
    sys.path[:0] = variables["PYTHONPATH"].split(os.pathsep)
    sys.argv[1:] = arguments
    runpy.run_module("nsdash", run_name="__main__")
