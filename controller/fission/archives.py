"""Which of storagesvc's archives a Package's URL means, and what is kept of that URL."""

from collections.abc import Iterable
from urllib.parse import parse_qs, unquote, urlencode, urlsplit

from controller.basics.digests import digest
from controller.basics.masking import MASK, SHORTEST_SECRET
from controller.basics.text import storable
from controller.basics.urls import UrlParts

LONGEST_ID = 500
DEEPEST_ID = 8
NOT_KEPT = "an address that is not kept"


def archive_id(url: str) -> str:
    """The id in a storagesvc URL, or "" for a URL that points elsewhere."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    if not parts.path.endswith("/v1/archive"):
        return ""
    return storable(parse_qs(parts.query).get("id", [""])[0], LONGEST_ID)


def safe_url(url: str) -> str:
    """The scheme and the host, and the id if it is storagesvc's. Any other part may be what grants the download."""
    if not url:
        return ""
    scheme, slashes, rest = url.partition("://")
    is_an_address = bool(slashes) and scheme.isalnum()  # A data: URL is the content itself.
    _, host, tail = UrlParts.parse(rest)
    place = storable(f"{scheme}://{host or MASK}", LONGEST_ID) if is_an_address else ""
    if archive := archive_id(url):
        return f"{place}/v1/archive?{urlencode({'id': archive})}"
    if not is_an_address:
        return NOT_KEPT
    return f"{place}/{MASK}" if tail else place


def private_parts(url: str) -> list[str]:
    """The path and the query of a URL that is not storagesvc's, as an error may quote them."""
    if archive_id(url):
        return []
    path, _, query = UrlParts.parse(url.partition("://")[2]).tail.removeprefix("/").partition("?")
    return [part for part in (query, path, unquote(path)) if len(part) >= SHORTEST_SECRET]


def key_of(archive: str) -> str:
    """Stands for an id in `possible_keys`."""
    return digest(archive, 6)


def possible_keys(urls: Iterable[str]) -> list[str]:
    """A hash of every id that the URLs might mean, besides those that `archive_id` finds.

    With S3, Fission records the object's own address, which ends in its id. No path is kept, so these are matched.
    """
    ids = set()
    for url in urls:
        if "://" in url and not archive_id(url):
            path, _, query = UrlParts.parse(url.partition("://")[2]).tail.partition("?")
            steps = unquote(path).split("/")[1:][-DEEPEST_ID:]
            ids |= {*parse_qs(query).get("id", [])[:DEEPEST_ID], *("/".join(steps[at:]) for at in range(len(steps)))}
    return sorted(key_of(storable(each)) for each in ids)
