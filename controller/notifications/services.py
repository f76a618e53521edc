"""The only importer of Apprise. Nothing that leaves this file quotes a URL, or what Apprise said of one."""

import re

from django.utils.crypto import salted_hmac

from controller.basics.errors import StartupError
from controller.config import Config

LONGEST_SEND = 15
_TYPES = {"error": "failure", "warning": "warning", "over": "success"}


class Destination:
    """One of NSDASH_NOTIFY_URLS."""

    def __init__(self, url: str, place: int) -> None:
        import apprise  # It is slow to import, and many installs have no use for it.

        asset = apprise.AppriseAsset(app_id="nsdash", app_desc="nsdash", interpret_emojis=False)
        plugin = apprise.Apprise.instantiate(url, asset=asset)
        if plugin is None or not plugin.enabled:
            raise StartupError(
                f"NSDASH_NOTIFY_URLS is not valid: Apprise cannot use URL number {place}. "
                "Expected its URLs, such as slack://TOKEN/CHANNEL or jsons://HOST/PATH, separated by white space."
            )
        if plugin.overflow_mode == apprise.OverflowMode.UPSTREAM:  # A message that is too long would block the next.
            plugin.overflow_mode = apprise.OverflowMode.TRUNCATE
        self._apprise = apprise.Apprise(plugin, asset=asset)
        self.key = salted_hmac(__name__, url, algorithm="sha256").hexdigest()
        self.name = f"{place} ({plugin.service_name})"

    def send(self, tone: str, title: str, body: str) -> str:
        """Why it failed, or "" if it did not."""
        with self._apprise.notify(body, title, _TYPES.get(tone, "info"), "text", timeout=LONGEST_SEND) as result:
            if result:
                return ""
            said = " ".join(entry.message for entry in result.logs())
            if status := re.search(r"\berror=([1-5]\d\d)\b", said):
                return f"It answered with the status {status[1]}."
            if result.timeout_count or re.search("connection|timed out", said, re.IGNORECASE):
                return "It cannot be reached, or does not answer in time."
            return "It did not accept the message."


def configured(config: Config) -> list[Destination]:
    return [Destination(url, place) for place, url in enumerate(config.notify_urls, 1)]
