"""Sends through Apprise. Nothing that leaves this file quotes a URL, or what Apprise said of one.

Apprise is slow to import, and many installs have no use for it. So it is imported only where it is used.
"""

import logging
import re
import time
from bisect import bisect_left
from enum import Enum, auto
from logging.handlers import BufferingHandler
from typing import Any, NamedTuple

import requests
from django.utils.crypto import salted_hmac

from controller.basics.errors import StartupError
from controller.config import Config
from controller.config.environment import read_text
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


class PagerDuty(Destination):
    """Left to itself, Apprise pages for a recovery too, or resolves a key that was never opened."""

    def send(self, notification: Notification) -> Failure | None:
        is_over = notification.tone == "over"
        self._plugin.action = "resolve" if is_over else "trigger"
        for incident in notification.incidents or ([] if is_over else [None]):
            self._plugin.dedup = incident
            if failure := super().send(notification):
                return failure
        return None


class Opsgenie(Destination):
    """Apprise closes only the alerts that it remembers opening, so nsdash closes them itself, by their alias."""

    def send(self, notification: Notification) -> Failure | None:
        plugin = self._plugin
        if notification.tone == "over":
            return next(filter(None, (self._close(each, notification.body) for each in notification.incidents)), None)
        plugin.action, plugin.alias = "new", next(iter(notification.incidents), None)
        plugin.batch_size = plugin.default_batch_size  # A second request with the same alias would add no responder.
        return super().send(notification)

    def _close(self, alias: str, note: str) -> Failure | None:
        from apprise.plugins.opsgenie import OPSGENIE_API_LOOKUP

        plugin = self._plugin
        try:
            response = requests.post(
                f"{OPSGENIE_API_LOOKUP[plugin.region_name]}/{alias}/close",
                params={"identifierType": "alias"},
                json={"source": "nsdash", "note": note},
                headers={"Authorization": f"GenieKey {plugin.apikey}"},
                verify=plugin.verify_certificate,
                timeout=plugin.request_timeout,
            )
        except requests.RequestException:
            return _UNREACHABLE
        return None if response.ok else Failure.of_status(response.status_code)


def configured(config: Config) -> list[Destination]:
    """Those of NSDASH_NOTIFY_URLS, and then those of NSDASH_NOTIFY_CONFIG."""
    plugins = [(_of_url(url, place), url) for place, url in enumerate(config.notify_urls, 1)]
    plugins += [(plugin, plugin.url()) for plugin in _of_file(config.notify_config)] if config.notify_config else []
    kinds = {"NotifyPagerDuty": PagerDuty, "NotifyOpsgenie": Opsgenie}
    found = [
        kinds.get(type(plugin).__name__, Destination)(plugin, url, place)
        for place, (plugin, url) in enumerate(plugins, 1)
    ]
    if not config.owner_label and any(each.owners for each in found):
        raise StartupError(
            "NSDASH_NOTIFY_CONFIG has URLs with tags, but no tenant has an owner, so they would hear nothing. "
            "Set NSDASH_OWNER_LABEL to the namespace label that names a team."
        )
    return list({each.key: each for each in found}.values())


def _asset() -> Any:
    import apprise

    return apprise.AppriseAsset(app_id="nsdash", app_desc="nsdash", interpret_emojis=False)


def _of_url(url: str, place: int) -> Any:
    import apprise

    plugin = apprise.Apprise.instantiate(url, asset=_asset())
    if plugin is None or not plugin.enabled:
        raise StartupError(
            f"NSDASH_NOTIFY_URLS is not valid: Apprise cannot use URL number {place}. "
            "Expected its URLs, such as slack://TOKEN/CHANNEL or jsons://HOST/PATH, separated by white space."
        )
    return plugin


def _of_file(path: str) -> list[Any]:
    """Apprise skips an entry that it cannot use, and only logs that. Its team would never be told, so it is refused."""
    lines = read_text(path, "NSDASH_NOTIFY_CONFIG").splitlines()
    form = "yaml" if path.endswith((".yml", ".yaml")) else None
    plugins, includes, complaint = _parse(lines, form)
    if complaint:
        # Some complaints name no line. It is the first with which the file gets that same complaint.
        line = bisect_left(range(len(lines)), True, key=lambda count: _parse(lines[:count], form)[2] == complaint)
        raise StartupError(
            f"NSDASH_NOTIFY_CONFIG is not valid: Apprise cannot use line {line} of {path}. "
            "Expected its text or YAML format, with lines such as payments=slack://TOKEN/CHANNEL."
        )
    if includes:
        raise StartupError(f"NSDASH_NOTIFY_CONFIG: nsdash follows no `include`. Put all URLs into {path}.")
    if not plugins:
        raise StartupError(f"NSDASH_NOTIFY_CONFIG: {path} has no URL.")
    return plugins


def _parse(lines: list[str], form: str | None) -> tuple[list[Any], list[str], str]:
    """The plugins, the includes, and Apprise's first complaint, which may quote a URL."""
    import apprise

    logged = BufferingHandler(capacity=10_000)
    apprise.logger.addHandler(logged)
    try:
        plugins: list[Any]
        plugins, includes = apprise.ConfigBase.config_parse("\n".join(lines), _asset(), form) if lines else ([], [])
    finally:
        apprise.logger.removeHandler(logged)
    complaints = [record.getMessage() for record in logged.buffer if record.levelno >= logging.WARNING]
    complaints += [f"{plugin.service_name} is disabled" for plugin in plugins if not plugin.enabled]
    return plugins, includes, next(iter(complaints), "")
