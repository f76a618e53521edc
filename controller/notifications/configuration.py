"""Reads NSDASH_NOTIFY_URLS and NSDASH_NOTIFY_CONFIG. No error quotes a URL, or what Apprise said of one."""

import logging
import re
from bisect import bisect_left
from logging.handlers import BufferingHandler
from typing import Any

from controller.basics.errors import StartupError
from controller.config import Config
from controller.config.environment import read_text
from controller.notifications import apprise_yaml
from controller.notifications.destinations import Destination, Opsgenie, PagerDuty


def configured(config: Config) -> list[Destination]:
    """Those of NSDASH_NOTIFY_URLS, and then those of NSDASH_NOTIFY_CONFIG."""
    plugins = [(_of_url(url, place), url) for place, url in enumerate(config.notify_urls, 1)]
    plugins += (
        [(plugin, _stable_url(plugin)) for plugin in _of_file(config.notify_config)] if config.notify_config else []
    )
    kinds: dict[str, type[Destination]] = {"NotifyPagerDuty": PagerDuty, "NotifyOpsgenie": Opsgenie}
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


def _stable_url(plugin: Any) -> str:
    """Apprise keeps some options in sets, whose order differs between processes."""
    address, _, query = plugin.url().partition("?")
    return f"{address}?{sorted(re.split('[&=,]|%2C', query))}"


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

    text, logged = "\n".join(lines), BufferingHandler(capacity=10_000)
    apprise.logger.addHandler(logged)
    try:
        form = form or apprise.ConfigBase.detect_config_format(text)
        parsed: tuple[list[Any], list[str]] = (
            apprise.ConfigBase.config_parse(text, _asset(), form) if lines else ([], [])
        )
    finally:
        apprise.logger.removeHandler(logged)
    plugins, includes = parsed
    complaints = [record.getMessage() for record in logged.buffer if record.levelno >= logging.WARNING]
    complaints += [f"{plugin.service_name} is disabled" for plugin in plugins if not plugin.enabled]
    if form == "yaml" and not complaints:
        complaints += apprise_yaml.passed_over(text, plugins)
    return plugins, includes, next(iter(complaints), "")
