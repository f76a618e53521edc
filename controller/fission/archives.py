"""Which of storagesvc's archives a Package's URL means."""

from urllib.parse import parse_qs, unquote, urlsplit

from controller.basics.text import storable

LONGEST_ID = 500
DEEPEST_ID = 8


def archive_id(url: str) -> str:
    """The id in a storagesvc URL, or "" for a URL that points elsewhere."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    if not parts.path.endswith("/v1/archive"):
        return ""
    return storable(parse_qs(parts.query).get("id", [""])[0], LONGEST_ID)


def possible_ids(url: str) -> set[str]:
    """Every id that a URL might mean. With S3, Fission records the object's own address, which ends in its id."""
    location, _, query = url.partition("?")
    steps = unquote(location).split("/")
    return {
        *parse_qs(query).get("id", []),
        *("/".join(steps[start:]) for start in range(max(3, len(steps) - DEEPEST_ID), len(steps))),
    }
