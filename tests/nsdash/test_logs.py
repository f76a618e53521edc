import logging

from celery.worker.request import logger
from kombu.message import Message

from nsdash.config.logs import OncePerOutage


def test_messages_that_cannot_be_acknowledged_in_an_outage_get_one_line_and_no_traceback(caplog):
    class Gone:
        no_ack_consumers = None

        def basic_ack(self, *_, **__):
            raise ConnectionError("Connection closed by server.")

    caplog.handler.addFilter(once := OncePerOutage())
    for tag in ("a", "b"):
        Message(channel=Gone(), delivery_tag=tag).ack_log_error(logger, (ConnectionError,))
    caplog.handler.removeFilter(once)
    assert [(each.levelno, each.exc_info) for each in caplog.records] == [(logging.CRITICAL, None)]
