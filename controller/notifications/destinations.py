"""Sends through Apprise. Nothing that leaves this file quotes a URL, or what Apprise said of one.

Apprise is slow to import, and many installs have no use for it. So it is imported only where it is used.
"""

import re
import time
from abc import ABC, abstractmethod
from enum import Enum, auto
from typing import Any, NamedTuple

import requests
from django.utils.crypto import salted_hmac

from controller.models import Notification
from controller.notifications.shortening import shortened

LONGEST_SEND = 20
READ_TIMEOUT = 15  # Apprise's own is 4 s, which a busy webhook often takes.
_TYPES = {"error": "failure", "warning": "warning", "over": "success"}
_BUSY = (408, 429, 502, 503, 504)  # These say nothing about the message.


class FailureType(Enum):
    UNAVAILABLE = auto()  # The receiver is down or busy.
    REFUSED = auto()
    UNANSWERED = auto()  # The message was sent, and may have arrived.


class Failure(NamedTuple):
    type: FailureType
    problem: str

    @classmethod
    def of_status(cls, status: int) -> "Failure":
        return cls(
            FailureType.UNAVAILABLE if status in _BUSY else FailureType.REFUSED,
            f"It answered with the status {status}.",
        )


_UNREACHABLE = Failure(FailureType.UNAVAILABLE, "It cannot be reached.")
_UNANSWERED = Failure(FailureType.UNANSWERED, "It does not answer in time.")


class Destination:
    """One of Apprise's URLs. Only one thread at a time may send to it."""

    def __init__(self, plugin: Any, url: str, place: int) -> None:
        import apprise

        if plugin.overflow_mode == apprise.OverflowMode.UPSTREAM:  # The service would refuse a long message.
            plugin.overflow_mode = apprise.OverflowMode.TRUNCATE
        if plugin.socket_read_timeout == apprise.URLBase.socket_read_timeout:
            plugin.socket_read_timeout = READ_TIMEOUT
        self._plugin, self._apprise = plugin, apprise.Apprise(plugin, asset=plugin.asset)
        self._splits = plugin.overflow_mode == apprise.OverflowMode.SPLIT
        self.owners = sorted({str(tag).lower() for tag in plugin.tags})
        # The salt is part of every stored key, so it stays as it is.
        self.key = salted_hmac(
            "controller.notifications.services", " ".join([url, *self.owners]), algorithm="sha256"
        ).hexdigest()
        self.name = f"{place} ({plugin.service_name}{''.join(f', {owner}' for owner in self.owners[:3])})"

    def send(self, notification: Notification) -> Failure | None:
        body = notification.body
        if not self._splits:
            body = shortened(body, lambda text: self._fits(notification.title, text))
        started = time.monotonic()
        tone = _TYPES.get(notification.tone, "info")
        with self._apprise.notify(body, notification.title, tone, "text", timeout=LONGEST_SEND) as result:
            if result:
                return None
            said = " ".join(entry.message for entry in result.logs())
            if status := re.search(r"\berror=([1-5]\d\d)\b", said):
                return Failure.of_status(int(status[1]))
            if result.timeout_count or time.monotonic() - started >= self._plugin.socket_read_timeout:
                return _UNANSWERED
            if re.search("connection|timed out", said, re.IGNORECASE):
                return _UNREACHABLE
            return Failure(FailureType.REFUSED, "It did not accept the message.")

    def wants(self, notification: Notification) -> bool:
        """False if it would make no request, which must not pass for proof that the receiver works."""
        return True

    def _fits(self, title: str, body: str) -> bool:
        """The service's limit is on the text with its escapes. Some services also put the title into that text."""
        from apprise.conversion import convert_between

        plugin = self._plugin
        if plugin.title_maxlen <= 0 or plugin.overflow_amalgamate_title:
            body = f"# {title}\r\n{body}"
        form = plugin.resolve_format("text")
        sent = plugin.dialect_convert(convert_between("text", form, body), form)  # type: ignore[no-untyped-call]
        has_too_many_lines = 0 < plugin.body_max_line_count <= body.count("\n")
        return len(sent) + plugin.overflow_buffer <= plugin.body_maxlen and not has_too_many_lines


class IncidentService(Destination, ABC):
    """A service in which each message opens an incident, and in which a recovery only closes some."""

    def __init__(self, plugin: Any, url: str, place: int) -> None:
        super().__init__(plugin, url, place)
        self._closed: set[str] = set()  # Of the recovery that is being sent, so that a retry goes on from there.

    def wants(self, notification: Notification) -> bool:
        return notification.tone != "over" or bool(notification.incidents)

    def send(self, notification: Notification) -> Failure | None:
        if notification.tone != "over":
            return self._open(next(iter(notification.incidents), None), notification)
        deadline = time.monotonic() + LONGEST_SEND - READ_TIMEOUT
        for incident in sorted(set(notification.incidents) - self._closed):
            if time.monotonic() > deadline:  # The claim on the receiver would expire.
                return Failure(FailureType.UNAVAILABLE, "It has more incidents to close.")
            if failure := self._close(incident, notification):
                return failure
            self._closed.add(incident)
        self._closed.clear()
        return None

    @abstractmethod
    def _open(self, incident: str | None, notification: Notification) -> Failure | None: ...

    @abstractmethod
    def _close(self, incident: str, notification: Notification) -> Failure | None: ...


class PagerDuty(IncidentService):
    """Left to itself, Apprise pages for a recovery too, or resolves a key that was never opened."""

    def _open(self, incident: str | None, notification: Notification) -> Failure | None:
        self._plugin.action, self._plugin.dedup = "trigger", incident
        return Destination.send(self, notification)

    def _close(self, incident: str, notification: Notification) -> Failure | None:
        self._plugin.action, self._plugin.dedup = "resolve", incident
        return Destination.send(self, notification)


class Opsgenie(IncidentService):
    """Apprise closes only the alerts that it remembers opening, so nsdash closes them itself, by their alias."""

    def _open(self, incident: str | None, notification: Notification) -> Failure | None:
        plugin = self._plugin
        plugin.action, plugin.alias = "new", incident
        plugin.batch_size = plugin.default_batch_size  # A second request with the same alias would add no responder.
        return Destination.send(self, notification)

    def _close(self, incident: str, notification: Notification) -> Failure | None:
        from apprise.plugins.opsgenie import OPSGENIE_API_LOOKUP

        plugin = self._plugin
        try:
            response = requests.post(
                f"{OPSGENIE_API_LOOKUP[plugin.region_name]}/{incident}/close",
                params={"identifierType": "alias"},
                json={"source": "nsdash", "note": notification.body},
                headers={"Authorization": f"GenieKey {plugin.apikey}"},
                verify=plugin.verify_certificate,
                timeout=plugin.request_timeout,
            )
        except requests.RequestException:
            return _UNREACHABLE
        return None if response.ok else Failure.of_status(response.status_code)
