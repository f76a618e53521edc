"""Finds the parts of a URL that can be a credential.

A password may hold any character, so URLs are not parsed as valid ones. A parser would end the host at the first
slash of `https://me:pass/word@host`, and take the rest of the password for a path.
"""

import re
from typing import NamedTuple

from controller.basics.masking import MASK, looks_random

_SLASHES = r":(?://|\\/\\/)"  # JSON may escape them.
# It ends before the next URL of a list, and before an escaped quote or line break.
_URL = re.compile(
    rf"""(?<![A-Za-z0-9+]) (?P<scheme>[A-Za-z0-9+]{{1,30}}+) (?P<slashes>{_SLASHES})
         (?P<rest>(?: (?![,;|]\w{{1,30}}{_SLASHES} | \\+["n]) [^\s"] (?:(?<=\\)\\*+)? )+)""",
    re.VERBOSE,
)
_CLOSING = ".,:;!?)]}>'`"
_OF_IMAGES_AND_UPLOADS = ("archive", "docker", "pullable", "oci")  # What follows is a name, and perhaps a tag.

_AUTHORITY = re.compile(r"[^/?#;\\]*+")
_ONE_HOST = r"(?:[\w.*${}%-]++|\[[\w:.%]++\])(?::(?:\d{1,5}+|\*|\$?\{\w++\}))?"
_HOSTS = re.compile(rf"(?:{_ONE_HOST}(?:,{_ONE_HOST})*)?")
_SURELY_A_HOST = re.compile(r"[\w-]++\.[\w.-]++|.*:(?:80|443|\d{4,5})")  # And not the start of `me:12/34@host`.
_SHORT_HOST = re.compile(r"[a-z][a-z0-9-]++")
_END_OF_USER = re.compile(r"(?<!/)@(?!sha\d{3}:)")  # Not that of npm's scopes, or of an image's digest.

_PATH_STEP = re.compile(r"[^/;\\]++")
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


class Address(NamedTuple):
    """What follows `://`."""

    user: str  # With its password.
    host: str  # With its port. Empty if it cannot be told from a password.
    tail: str

    @classmethod
    def parse(cls, rest: str) -> "Address":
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
    if ":/" in text or ":\\/" in text:
        text = _URL.sub(_cleaned_url, text)
    return _BARE_USER.sub(_without_bare_user, text) if "@" in text else text


def _cleaned_url(found: re.Match[str]) -> str:
    rest = found["rest"].rstrip(_CLOSING)
    closing = found["rest"][len(rest) :]
    if rest.count("[") > rest.count("]") and closing.startswith("]"):  # An IPv6 address ends the URL.
        rest, closing = f"{rest}]", closing[1:]
    if found["scheme"] in _OF_IMAGES_AND_UPLOADS and not _END_OF_USER.search(rest):
        return found[0]
    user, host, tail = Address.parse(rest)
    if user and user != "git":
        user = MASK
    authority = f"{user}@{host}" if user and host else user + host
    return f"{found['scheme']}{found['slashes']}{authority}{_cleaned_tail(tail)}{closing}"


def _cleaned_tail(tail: str) -> str:
    path = re.split("[?#]", tail, maxsplit=1)[0]
    mark, query = tail[len(path) : len(path) + 1], tail[len(path) + 1 :]
    is_an_archive = path.endswith("/v1/archive")

    def parameter(found: re.Match[str]) -> str:
        name, value = found["name"] or "", found["value"]
        is_a_word = not name and mark == "#" and not looks_random(value)  # The name of a heading.
        is_harmless = _HARMLESS_PARAMETER.fullmatch(name) or _HARMLESS_VALUE.fullmatch(value) or is_a_word
        if looks_random(name):  # It is base64, whose padding is no equals sign.
            return MASK
        return found[0] if is_harmless or (is_an_archive and name == "id=") else name + MASK

    path = _PATH_STEP.sub(_cleaned_step, _BEFORE_A_TOKEN.sub(rf"\1{MASK}", path))
    return path + mark + _PARAMETER.sub(parameter, query)


def _cleaned_step(found: re.Match[str]) -> str:
    step = found[0]
    if "=" in step.rstrip("="):  # One of the pairs of a connection string, which are judged by their names.
        return step
    has_a_password = ":" in step and "@" in step  # A proxy's path may hold another URL.
    return MASK if has_a_password or (looks_random(step) and not _FILE_OR_DIGEST.fullmatch(step)) else step


def _without_bare_user(found: re.Match[str]) -> str:
    """A user of Kubernetes may be `oidc:ann@example.com`."""
    is_a_mailbox = "." in found["host"] and not found["more"] and _MAILBOX.fullmatch(found["password"])
    if is_a_mailbox or found["user"] in ("mailto", "npm") or "://" in found["password"]:
        return found[0]
    return f"{MASK}@{found['host']}{found['more'] or ''}"
