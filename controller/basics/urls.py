"""Finds the parts of a URL that can be a credential.

A password may hold any character, so URLs are not parsed as valid ones. A parser would end the host at the first
slash of `https://me:pass/word@host`, and take the rest of the password for a path.
"""

import re
from typing import NamedTuple

from controller.basics.masking import MASK, looks_random

_SLASHES = r":(?://|\\/\\/)"  # JSON may escape them.
# A URL ends before the next URL of a list, and before an escaped quote or line break.
_URL = re.compile(
    rf"""(?<![A-Za-z0-9+]) (?P<scheme>[A-Za-z0-9+]{{1,30}}+) (?P<slashes>{_SLASHES})
         (?P<rest>(?: (?![,;|]\w{{1,30}}{_SLASHES} | \\+["n]) [^\s"] (?:(?<=\\)\\*+)? )+)""",
    re.VERBOSE,
)
_CLOSING = ".,:;!?)]}>'`"
# After these schemes come a name and perhaps a tag.
_IMAGE_AND_UPLOAD_SCHEMES = ("archive", "docker", "pullable", "oci")

_AUTHORITY = re.compile(r"[^/?#;\\]*+")
_ONE_HOST = r"(?:[\w.*${}%-]++|\[[\w:.%]++\])(?::(?:\d{1,5}+|\*|\$?\{\w++\}))?"
_HOSTS = re.compile(rf"(?:{_ONE_HOST}(?:,{_ONE_HOST})*)?")
_SURELY_A_HOST = re.compile(r"[\w-]++\.[\w.-]++|.*:(?:80|443|\d{4,5})")  # And not the start of `me:12/34@host`.
_SHORT_HOST = re.compile(r"[a-z][a-z0-9-]++")
_END_OF_USER = re.compile(r"(?<!/)@(?!sha\d{3}:)")  # Not the @ of an npm scope or of an image's digest.

_PATH_SEGMENT = re.compile(r"[^/;\\]++")
_BEFORE_A_TOKEN = re.compile(r"(/(?:t|tokens?|keys?|apikey|secret|webhooks?|hooks?|services/T\w++/B\w++)/)[^/]{8,}+")
_FILE_OR_DIGEST = re.compile(r"sha\d{3}:[0-9a-f]++|[a-z][\w.+-]*\.(?:whl|tgz|tar\.gz|jar|pom|deb|rpm|gem|mod|info)")
_PARAMETER = re.compile(r"(?P<name>[^&#=]*+=)?(?P<value>[^&#]*+)")
_HARMLESS_PARAMETER = re.compile(
    r"(?i:\w{0,20}timeout\w{0,10}|sslmode|charset|limit|page|ref|tab|(?:api-|resource)?version|ns|namespace|scope"
    r"|service|(?:label|field)Selector|dryRun|field(?:Manager|Validation)|var-\w{1,40})="
)
_HARMLESS_VALUE = re.compile(r"\d{0,3}|true|false")

# With no scheme, as in Go's `me:password@tcp(db:3306)/shop`, Oracle's `thin:me/password@db` or an image's name.
_BARE_USER = re.compile(
    r"""(?<![^\s"'`=(\[<,]) (?P<user>[\w.%+-]++) : (?!//|\\/) (?P<password>[^\s"]{1,200}) (?<!/)@
        (?!sha\d{3}:) (?P<host>[A-Za-z][\w.-]*+|\d++\.\d++\.\d++\.\d++|//) (?P<more>[(/]|:\d)?""",
    re.VERBOSE,
)
_MAILBOX = re.compile(r"[a-z][a-z.+_-]*+")


class UrlParts(NamedTuple):
    """The parts of a URL after `://`."""

    user: str  # With its password.
    host: str  # With its port. Empty if it cannot be told from a password.
    tail: str  # The path, the query and the fragment.

    @classmethod
    def parse(cls, rest: str) -> "UrlParts":
        authority = _authority_of(rest)
        user, _, host = authority.rpartition("@")
        ends_of_user = [found.start() for found in _END_OF_USER.finditer(rest)]
        may_end_later = bool(ends_of_user) and ends_of_user[-1] > len(authority)
        is_surely_the_host = _SURELY_A_HOST.fullmatch(host) or _SHORT_HOST.fullmatch(authority)
        if _HOSTS.fullmatch(host) and (is_surely_the_host or not may_end_later):
            return cls(user, host, rest[len(authority) :])
        if may_end_later:
            user, place = rest[: ends_of_user[-1]], rest[ends_of_user[-1] + 1 :]
            may_be_in_a_query = "?" in user or "#" in user
            if _HOSTS.fullmatch(host := _authority_of(place)) and not may_be_in_a_query:
                return cls(user, host, place[len(host) :])
        return cls(rest, "", "")  # Such as a URL that was cut short inside its password.


def _authority_of(rest: str) -> str:
    found = _AUTHORITY.match(rest)
    return found[0] if found else ""


def without_url_secrets(text: str) -> str:
    return _BARE_USER.sub(_without_bare_user, _URL.sub(_masked_url, text))


def _masked_url(found: re.Match[str]) -> str:
    rest = found["rest"].rstrip(_CLOSING)
    closing = found["rest"][len(rest) :]
    if rest.count("[") > rest.count("]") and closing.startswith("]"):  # An IPv6 address ends the URL.
        rest, closing = f"{rest}]", closing[1:]
    if found["scheme"] in _IMAGE_AND_UPLOAD_SCHEMES and not _END_OF_USER.search(rest):
        return found[0]
    user, host, tail = UrlParts.parse(rest)
    if user and user != "git":
        user = MASK
    authority = f"{user}@{host}" if user and host else user + host
    return f"{found['scheme']}{found['slashes']}{authority}{_masked_tail(tail)}{closing}"


def _masked_tail(tail: str) -> str:
    path = re.split("[?#]", tail, maxsplit=1)[0]
    mark, query = tail[len(path) : len(path) + 1], tail[len(path) + 1 :]
    is_an_archive = path.endswith("/v1/archive")

    def parameter(found: re.Match[str]) -> str:
        name, value = found["name"] or "", found["value"]
        is_a_word = not name and mark == "#" and not looks_random(value)  # The name of a heading.
        is_harmless = _HARMLESS_PARAMETER.fullmatch(name) or _HARMLESS_VALUE.fullmatch(value) or is_a_word
        if looks_random(name):  # This is base64, and the `=` is its padding.
            return MASK
        return found[0] if is_harmless or (is_an_archive and name == "id=") else name + MASK

    path = _PATH_SEGMENT.sub(_masked_segment, _BEFORE_A_TOKEN.sub(rf"\1{MASK}", path))
    return path + mark + _PARAMETER.sub(parameter, query)


def _masked_segment(found: re.Match[str]) -> str:
    segment = found[0]
    if "=" in segment.rstrip("="):  # A `key=value` of a connection string, which `labelled_secrets.py` handles.
        return segment
    has_a_password = ":" in segment and "@" in segment  # A proxy's path may hold another URL.
    return MASK if has_a_password or (looks_random(segment) and not _FILE_OR_DIGEST.fullmatch(segment)) else segment


def _without_bare_user(found: re.Match[str]) -> str:
    """Mask `user:password@`, but keep a Kubernetes user name such as `oidc:ann@example.com`."""
    is_a_mailbox = "." in found["host"] and not found["more"] and _MAILBOX.fullmatch(found["password"])
    if is_a_mailbox or found["user"] in ("mailto", "npm") or "://" in found["password"]:
        return found[0]
    return f"{MASK}@{found['host']}{found['more'] or ''}"
