"""Log formats, which keep text from the cluster from acting on a terminal, and the filter for outages."""

import json
import logging
from datetime import UTC, datetime

from nsdash.text.escaping import printable

_EXTRAS = ("namespace", "component", "attempt", "event", "severity", "reason", "object")


class OncePerOutage(logging.Filter):
    """Lets through the first of the complaints that a library repeats on every retry, without its traceback.

    An outage is taken to be over once that library has been quiet for a minute.
    """

    LIBRARIES = ("celery.worker.consumer", "celery.worker.request", "channels_redis", "kombu", "controller.tasks")
    QUIET = 60

    def __init__(self) -> None:
        super().__init__()
        self._last: dict[str, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        library = next((name for name in self.LIBRARIES if record.name.startswith(name)), None)
        if library is None or record.levelno < logging.WARNING:
            return True
        last, self._last[library] = self._last.get(library), record.created
        if last is not None and record.created - last < self.QUIET:
            return False
        if record.exc_info:
            record.msg, record.args = f"{record.getMessage().rstrip('.')}: {record.exc_info[1]}", ()
            record.exc_info = None
        return True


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
