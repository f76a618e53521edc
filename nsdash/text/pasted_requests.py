"""Reads a request as people paste it: a URL with or without its scheme, only a path, or a `curl` line."""

import re
import shlex
from typing import NamedTuple
from urllib.parse import urlsplit

_WRAPPERS = ("''", '""', "``", "<>", "\u2018\u2019", "\u201c\u201d")
_LOG_LINE = re.compile(r"(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) +(\S+)(?: +HTTP/\S+)?")
_POSTS = ("-d", "-F", "--data", "--data-raw", "--data-binary", "--data-ascii", "--data-urlencode", "--form", "--json")
_SHORT_WITH_A_VALUE = "AbcCdDeEFHKmoTuwxX"
_LONG_WITH_A_VALUE = (
    *_POSTS,
    *("--request", "--header", "--url", "--upload-file", "--user", "--user-agent", "--cookie", "--output", "--proxy"),
    *("--max-time", "--connect-timeout", "--retry", "--resolve", "--cacert", "--cert", "--key", "--write-out"),
)


class PastedRequest(NamedTuple):
    method: str  # "" unless the text says.
    host: str
    path: str


def read_request(text: str) -> PastedRequest:
    """The method, host and path in the text. Raises ValueError if it cannot be read."""
    text = _unwrapped(text).removeprefix("$ ")
    if re.match(r"curl\s", text):
        return _from_curl(shlex.split(text.replace("\\\n", " "))[1:])
    if line := _LOG_LINE.fullmatch(text):
        return PastedRequest(line[1], *_split(line[2]))
    return PastedRequest("", *_split(text))


def _unwrapped(text: str) -> str:
    text = text.strip()
    return text[1:-1].strip() if len(text) > 1 and text[0] + text[-1] in _WRAPPERS else text


def _split(url: str) -> tuple[str, str]:
    url = re.sub(r"^(https?://)?\$\{?\w+\}?", "", url)  # Such as $FISSION_ROUTER/hello
    if not url.lower().startswith(("http://", "https://")):
        first = re.split("[/?#]", url)[0]
        names_a_host = "." in first or ":" in first or first == "localhost"
        url = f"http://{url}" if names_a_host or not first else f"http:///{url}"
    parts = urlsplit(url)
    return parts.netloc.rpartition("@")[2].replace("\x00", ""), parts.path.replace("\x00", "") or "/"


def _from_curl(words: list[str]) -> PastedRequest:
    options, loose = _curl_options(words)
    given = dict(options)
    urls = [given["--url"]] if "--url" in given else [word for word in loose if "://" in word] or loose
    if not urls:
        raise ValueError("the curl line has no URL")
    host, path = _split(urls[0] if "://" in urls[0] else f"http://{urls[0]}")
    for option, value in options:
        if option in ("-H", "--header") and value.lower().startswith("host:"):
            host = value.partition(":")[2].strip()
    return PastedRequest(_curl_method(given), host, path)


def _curl_options(words: list[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """Each option with its value, and the other words. Short options may be run together, as in -sXPOST."""
    options, loose, rest = [], [], iter(words)
    for word in rest:
        if word in ("|", ";", "&&", ">"):
            break
        if word.startswith("--"):
            options.append((word, next(rest, "") if word in _LONG_WITH_A_VALUE else ""))
        elif word.startswith("-"):
            for end, letter in enumerate(word[1:], 2):
                if letter in _SHORT_WITH_A_VALUE:
                    options.append((f"-{letter}", word[end:] or next(rest, "")))
                    break
                options.append((f"-{letter}", ""))
        else:
            loose.append(word)
    return options, loose


def _curl_method(given: dict[str, str]) -> str:
    if method := given.get("-X") or given.get("--request"):
        return method.upper()
    for options, method in (
        (("-I", "--head"), "HEAD"),
        (("-G", "--get"), "GET"),
        (("-T", "--upload-file"), "PUT"),
        (_POSTS, "POST"),
    ):
        if any(option in given for option in options):
            return method
    return "GET"
