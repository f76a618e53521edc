"""The Celery task. Its message says only that work is due, so losing or repeating one is harmless."""

import logging

from celery import shared_task
from django.db import Error

from controller import db, signals
from controller.worker import Runtime

log = logging.getLogger(__name__)


@shared_task(name=signals.DISPATCH_TASK, ignore_result=True)
def dispatch() -> None:
    try:
        if runtime := Runtime.current:
            runtime.dispatch()
    except Error as error:
        log.warning("Cannot claim work, and will try again: %s", error)
        db.recover()
