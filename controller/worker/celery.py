"""Joins a runtime to a Celery app: the two tasks, and the bootstep that starts and stops the rest."""

from celery import Celery, bootsteps

from controller.database.signals import DISPATCH_TASK, NOTIFY_TASK
from controller.worker.runtime import Runtime


def attach(app: Celery, runtime: Runtime) -> None:
    """Register the tasks and the bootstep. Call this once, before the worker is created."""

    @app.task(name=DISPATCH_TASK, ignore_result=True, shared=False)
    def dispatch() -> None:
        runtime.dispatch()

    @app.task(name=NOTIFY_TASK, ignore_result=True, shared=False)
    def notify() -> None:
        runtime.notify()

    class ControllerStep(bootsteps.StartStopStep):
        """A worker bootstep, not a consumer one, so it outlives a broker restart."""

        def start(self, worker: object) -> None:
            runtime.start()

        def stop(self, worker: object) -> None:
            runtime.stop()

    app.steps["worker"].add(ControllerStep)
