"""The log formats, and the filter that logs an outage once."""

import json
import logging
from datetime import UTC, datetime

from nsdash.text.escaping import printable

_EXTRAS = ("namespace", "component", "attempt", "event", "severity", "reason", "object")


class OncePerOutage(logging.Filter):
    """Passes only the first of the complaints that a logger repeats on every retry, and drops its traceback.

    An outage counts as over once that logger has been quiet for a minute.
    """

    LIBRARIES = ("celery.worker.consumer", "celery.worker.request", "channels_redis", "kombu")
    # It warns for each message of the broker while the database is down. Its errors are bugs, and are all logged.
    WORKER = "controller.worker.runtime"
    QUIET_SECONDS = 60

    def __init__(self) -> None:
        super().__init__()
        self._last_seen: dict[str, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        source = self._repeating_source(record)
        if source is None:
            return True
        last_seen, self._last_seen[source] = self._last_seen.get(source), record.created
        if last_seen is not None and record.created - last_seen < self.QUIET_SECONDS:
            return False
        if record.exc_info:
            record.msg, record.args = f"{record.getMessage().rstrip('.')}: {record.exc_info[1]}", ()
            record.exc_info = None
        return True

    def _repeating_source(self, record: logging.LogRecord) -> str | None:
        if record.name == self.WORKER and record.levelno == logging.WARNING:
            return self.WORKER
        if record.levelno < logging.WARNING:
            return None
        return next((name for name in self.LIBRARIES if record.name.startswith(name)), None)


class TextFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s", "%H:%M:%S")

    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        entry |= {name: getattr(record, name) for name in _EXTRAS if hasattr(record, name)}
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry)
