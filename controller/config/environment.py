"""Parses environment variables. A parser raises ValueError, and `Environment.get` adds the name of the variable."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from controller.basics.errors import StartupError

T = TypeVar("T")

NAMESPACE_NAME = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_AMOUNT = r"(\d+(?:\.\d+)?|\.\d+)\s*([a-z]*)\s*"
_SECONDS_PER_UNIT = {
    name: size
    for size, names in {
        0.001: "ms",
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
    }.items()
    for name in names.split()
}
_MAX_DURATION_SECONDS = 3650 * 86400


def read_text(path: str, setting: str) -> str:
    """The content of the file that a setting names."""
    try:
        content = Path(path).read_bytes()
        is_utf16 = content.startswith((b"\xff\xfe", b"\xfe\xff"))  # PowerShell writes files in UTF-16.
        return content.decode("utf-16" if is_utf16 else "utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise StartupError(f"{setting} cannot be read: {error}.") from None


class Environment:
    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = variables

    def get(self, name: str, parse: Callable[[str], T], default: T) -> T:
        """The parsed value. An empty variable counts as unset."""
        text = _unquoted(self._variables.get(name, ""))
        if not text:
            return default
        try:
            return parse(text)
        except ValueError as error:
            raise StartupError(f"{name}={text!r} is not valid: {error}.") from None

    def secret(self, name: str) -> str:
        """The value of NAME, or the content of the file that NAME_FILE names."""
        value, path = self._variables.get(name, ""), self._variables.get(f"{name}_FILE", "").strip()
        if value and path:
            raise StartupError(f"{name} and {name}_FILE are both set; keep one.")
        if not path:
            return value
        value = read_text(path, f"{name}_FILE").strip()
        if not value:
            raise StartupError(f"{name}_FILE names an empty file: {path}.")
        return value


def _unquoted(text: str) -> str:
    """Remove surrounding quotes, which `docker run --env-file` leaves in a value."""
    text = text.strip()
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def duration(text: str) -> float:
    """Seconds, from text such as `30s` or `1h30m`. A number with no unit means seconds."""
    text = text.strip().lower()
    parts = re.findall(_AMOUNT, text)
    if len(parts) == 1:
        parts = [(parts[0][0], parts[0][1] or "s")]
    if not parts or re.sub(_AMOUNT, "", text) or any(unit not in _SECONDS_PER_UNIT for _, unit in parts):
        raise ValueError("expected a duration such as 30, 30s, 2m or 1h30m")
    seconds = sum(float(amount) * _SECONDS_PER_UNIT[unit] for amount, unit in parts)
    if seconds > _MAX_DURATION_SECONDS:
        raise ValueError("expected ten years or less")
    return seconds


def positive_duration(text: str) -> float:
    if (seconds := duration(text)) <= 0:
        raise ValueError("expected a duration above zero")
    return seconds


def whole_number(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", text) or int(text) < least:
            raise ValueError(f"expected a whole number, {least} or more")
        return int(text)

    return parse


def percent(text: str) -> float:
    number = text.removesuffix("%").strip()
    if not re.fullmatch(r"[0-9]{1,3}(\.[0-9]+)?", number) or not 0 < float(number) <= 100:
        raise ValueError("expected a percentage above 0 and up to 100, such as 5 or 5%")
    return float(number)


def one_of(*options: str) -> Callable[[str], str]:
    """A parser for one of these words. It ignores case, hyphens, underscores and spaces."""

    def fold(text: str) -> str:
        return re.sub(r"[-_ ]", "", text).lower()

    def parse(text: str) -> str:
        for option in options:
            if fold(option) == fold(text):
                return option
        raise ValueError(f"expected one of {', '.join(options)}")

    return parse


def switch(text: str) -> bool:
    on = ("true", "yes", "on", "1")
    return one_of(*on, "false", "no", "off", "0")(text) in on


def words(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(word for word in re.split(r"[,\s]+", text) if word))


def secret_words(text: str) -> tuple[str, ...]:
    """Split at white space only, since a secret may have a comma. It never raises, as an error would quote the text."""
    return tuple(dict.fromkeys(word.rstrip(",") for word in _unquoted(text).split() if word.strip(",")))


def namespace_name(text: str) -> str:
    if not NAMESPACE_NAME.fullmatch(text):
        raise ValueError(f"{text!r} is not a namespace name (lower-case letters, digits and hyphens)")
    return text


def namespace_names(text: str) -> tuple[str, ...]:
    return tuple(namespace_name(word) for word in words(text))


def http_url(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("expected an address that starts with http:// or https://")
    return text.rstrip("/")
