"""Talks to a running nsdash over its API, with the standard library so that commands start fast."""

import json
import os
from collections.abc import Iterator
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode, urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

from controller.basics.errors import StartupError
from controller.config.environment import Environment, http_url
from nsdash.config import datadir

FAILED, USAGE, UNREACHABLE = 1, 2, 3

# A decoded object of the API. `nsdash.schemas` has its fields, but takes too long to import for a client command.
Json = dict[str, Any]


class CommandError(Exception):
    def __init__(self, message: str, exit_code: int, status: int = 0) -> None:
        super().__init__(message)
        self.exit_code, self.status = exit_code, status


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would carry the token to wherever it points."""

    def redirect_request(self, *_: object) -> None:
        return None


def request(method: str, path: str, body: dict[str, Any] | None = None, /, **query: object) -> Any:
    url, token = _locate()  # For each request, because a restarted `nsdash up` has a new token.
    return request_to(url, token, method, path, body, **query)


def request_to(
    url: str, token: str, method: str, path: str, body: dict[str, Any] | None = None, /, **query: object
) -> Any:
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    wanted = urlencode({name: value for name, value in query.items() if value}, errors="replace")
    local = urlsplit(url).hostname in ("127.0.0.1", "::1", "localhost")
    opener = build_opener(_NoRedirects, ProxyHandler({} if local else None))
    sent = Request(
        f"{url}/api/v1{path}?{wanted}", None if body is None else json.dumps(body).encode(), headers, method=method
    )
    try:
        with opener.open(sent, timeout=15 if method == "GET" and path != "/plan" else 120) as response:
            return json.load(response)
    except HTTPError as error:
        raise _refused(error, url) from None
    except (OSError, HTTPException, ValueError) as error:
        raise CommandError(f"Cannot reach nsdash at {url}: {getattr(error, 'reason', error)}", UNREACHABLE) from None


def every(path: str, /, **query: object) -> Iterator[dict[str, Any]]:
    offset = 0
    while True:
        page = request("GET", path, limit=1000, offset=offset, **query)
        yield from page["items"]
        offset += len(page["items"])
        if offset >= page["count"] or not page["items"]:
            return


def _locate() -> tuple[str, str]:
    env = Environment(os.environ)
    try:
        url, token = env.get("NSDASH_URL", http_url, ""), env.secret("NSDASH_TOKEN").strip()
    except StartupError as error:
        raise CommandError(str(error), USAGE) from None
    if not (token.isascii() and token.isprintable()):
        raise CommandError("NSDASH_TOKEN is not a token.", USAGE)
    if url and token:
        return url, token
    folder = datadir.locate()
    for local in map(datadir.read_local, (folder, folder / datadir.DEMO_FOLDER)):
        if local and url in ("", local["url"]):  # The local token is never sent to another server.
            return local["url"], token or local["token"]
    if url:
        return url, ""
    raise CommandError("No local `nsdash up` is running. Start one, or set NSDASH_URL and NSDASH_TOKEN.", UNREACHABLE)


def _refused(error: HTTPError, url: str) -> CommandError:
    try:
        detail = json.load(error)["detail"]
    except (ValueError, KeyError, TypeError, OSError):
        where = (
            f" Set NSDASH_URL to {urlsplit(error.headers['Location']).scheme}://…"
            if error.headers.get("Location")
            else ""
        )
        return CommandError(f"{url} answered {error.code} {error.reason}, not as nsdash does.{where}", UNREACHABLE)
    if error.code == 401 and error.headers.get("WWW-Authenticate") == "Bearer":  # Any other 401 says why.
        detail = "The token is missing, expired or revoked. Set NSDASH_TOKEN to one from `nsdash token create`."
    elif isinstance(detail, list):
        detail = "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in detail)
    code = UNREACHABLE if error.code >= 500 or error.code in (401, 429) else USAGE if error.code == 422 else FAILED
    return CommandError(detail, code, error.code)
