"""The Celery app. The embedded and the production worker differ only in their broker."""

import os

from celery import Celery
from celery.signals import celeryd_init
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "nsdash.settings")
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")

app = Celery("nsdash")
app.set_default()
app.conf.update(
    broker_url=settings.BROKER_URL,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    task_default_queue="nsdash",
    task_ignore_result=True,
    worker_pool="threads",
    worker_concurrency=2,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    CELERY_DB_REUSE_MAX=1_000_000,
)
if settings.PRODUCTION:
    # A busy worker then leaves messages to the others.
    app.conf.update(
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_cancel_long_running_tasks_on_connection_loss=False,
    )
    app.conf.broker_transport_options = {
        "socket_connect_timeout": 3,
        "socket_timeout": 10,
        "visibility_timeout": 60,
    }
else:
    # This transport acknowledges only between polls, so any prefetch limit would stall it.
    app.conf.update(worker_prefetch_multiplier=0, broker_transport="nsdash.config.memory_broker:Transport")


@celeryd_init.connect
def refuse_plain_worker(**_: object) -> None:
    """Only Celery's own command sends this signal. Its worker has no controller, and would swallow the messages."""
    raise SystemExit("nsdash: start a worker with `nsdash worker`. A plain `celery worker` would do no work.")
