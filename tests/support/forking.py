"""Starts `nsdash` in a fork of a process that has imported its libraries already.

Those imports are most of a start, and the tests start some 200 servers. The fork is a process like any other, with its
own environment, settings, signals and log. It does share its hash seed with the other forks, and runs no `atexit`.
"""

import gc
import multiprocessing
import os
import runpy
import subprocess
import sys

from controller.sandbox.processes import Process

# None of these may read a setting when it is imported.
PRELOADED = """
    a2wsgi celery.app.amqp celery.app.task celery.concurrency.thread celery.worker.consumer celery.worker.worker
    channels.layers channels_redis.pubsub django.contrib.admin django.core.management django.db.migrations.executor
    django.db.backends.postgresql.operations django.db.backends.sqlite3.base django.test environ kombu.transport.redis
    prometheus_client psycopg pydantic.fields pydantic.main pydantic.type_adapter pydantic.types re2 requests
    uvicorn.protocols.http.auto uvicorn.protocols.websockets.auto uvloop whitenoise
    controller.kube.client nsdash.cli
""".split()  # noqa: SIM905

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(PRELOADED)


class Forked(Process):
    """For a command that begins with `python -m nsdash`."""

    def _launch(self):
        arguments = (self.command[3:], self._options["env"], self._options["cwd"], self.log)
        self.log.touch()
        process = _forks.Process(target=_become_nsdash, args=arguments, daemon=True)
        process.start()
        return _Child(process)


class _Child:
    """What `Process` and the tests use of a Popen."""

    def __init__(self, process):
        self._process, self.pid = process, process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("nsdash", timeout)
        return self.poll()

    def send_signal(self, how):
        if self.poll() is None:
            os.kill(self.pid, how)


def _become_nsdash(arguments, variables, folder, log):
    from django.conf import settings

    gc.freeze()  # Or the first collection would copy every shared page.
    os.setsid()
    os.chdir(folder)
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    assert not settings.configured, "A preloaded module has read the tests' own settings"
    os.environ.clear()
    os.environ.update(variables)
    sys.path[:0] = variables["PYTHONPATH"].split(os.pathsep)
    sys.argv[1:] = arguments
    runpy.run_module("nsdash", run_name="__main__")
