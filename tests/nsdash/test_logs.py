import logging

import pytest
from celery.worker.request import logger
from django.db import OperationalError, connection
from kombu.message import Message

from controller.config import Config
from controller.worker import runtime
from nsdash.config.logs import OncePerOutage


@pytest.fixture
def logged(caplog):
    caplog.handler.addFilter(once := OncePerOutage())
    yield caplog
    caplog.handler.removeFilter(once)


def test_messages_that_cannot_be_acknowledged_in_an_outage_get_one_line_and_no_traceback(logged):
    class Gone:
        no_ack_consumers = None

        def basic_ack(self, *_, **__):
            raise ConnectionError("Connection closed by server.")

    for tag in ("a", "b"):
        Message(channel=Gone(), delivery_tag=tag).ack_log_error(logger, (ConnectionError,))
    assert [(each.levelno, each.exc_info) for each in logged.records] == [(logging.CRITICAL, None)]


@pytest.mark.django_db(transaction=True)
def test_a_worker_that_cannot_reach_the_database_warns_once_and_still_logs_its_bugs(logged, tmp_path):
    def refuse(*_):
        raise OperationalError("connection refused")

    worker = runtime.Runtime(Config(kubeconfig=str(tmp_path / "no-kubeconfig")))
    with connection.execute_wrapper(refuse):
        for _ in range(3):
            worker.dispatch()
    assert [each.levelno for each in logged.records] == [logging.WARNING]
    assert "connection refused" in logged.text

    runtime.log.error("A bug", exc_info=ValueError("its cause"))
    assert "ValueError: its cause" in logged.text
