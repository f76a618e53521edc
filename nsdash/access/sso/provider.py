"""Talks to the provider: the authorization code flow with PKCE. Authlib checks the ID token.

Nothing of the provider is cached. A sign-in costs it four requests, and in return a rotated key works at
once, and a provider that is down is reported on our page before the browser is sent there.
"""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import requests

from controller.basics.text import one_line, storable
from nsdash.config.sso import SsoConfig

TIMEOUT = 5
SLOT_TIMEOUT = 1
CLOCK_SKEW = 30
MAX_GROUPS = 1000
# Anyone can start a sign-in, so a provider that hangs may hold only half of the page threads.
_slots = threading.BoundedSemaphore(4)


class SignInFailed(Exception):
    def __init__(self, message: str, status: int = 403) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Flow:
    """What the browser keeps while it is at the provider."""

    state: str
    nonce: str
    verifier: str
    redirect_uri: str
    going_to: str


@dataclass(frozen=True)
class Person:
    subject: str
    name: str
    groups: list[str]


def begin(config: SsoConfig, redirect_uri: str, going_to: str) -> tuple[str, Flow]:
    """Start a sign-in. Returns the provider's address to send the browser to, and the flow to keep meanwhile."""
    with _client(config) as client:
        # Some providers give groups only for this scope, and others refuse a scope that they do not know.
        offered = client.load_server_metadata().get("scopes_supported") or ("profile", "email")
        scope = " ".join(["openid", *(each for each in ("profile", "email", "groups") if each in offered)])
        made = client.create_authorization_url(redirect_uri, scope=scope)
    return made["url"], Flow(made["state"], made["nonce"], made["code_verifier"], redirect_uri, going_to)


def finish(config: SsoConfig, flow: Flow, code: str) -> Person:
    """Exchange the code for an ID token, and return the person whom the token names."""
    with _client(config) as client:
        token = client.fetch_access_token(flow.redirect_uri, code=code, code_verifier=flow.verifier)
        if "id_token" not in token:
            raise SignInFailed("The provider gave no ID token. Is this client allowed the scope openid?")
        claims = token["userinfo"] = client.parse_id_token(token, flow.nonce, leeway=CLOCK_SKEW)
        source = claims
        if _claim(claims, config.groups_claim) is None and client.server_metadata.get("userinfo_endpoint"):
            source = client.userinfo(token=token)
        groups = groups_in(source, config.groups_claim)
    subject = claims["sub"]
    if not isinstance(subject, str) or not subject or storable(subject, 255) != subject:
        raise SignInFailed("The provider's ID token has no usable subject.")
    return Person(subject, str(claims.get("preferred_username") or claims.get("email") or subject), groups)


def check(config: SsoConfig) -> None:
    with _client(config) as client:
        client.fetch_jwk_set()


def _claim(claims: Mapping[str, Any], name: str) -> Any:
    """Look a claim up by its whole name, which may be a URL, or else by a path such as `realm_access.roles`."""
    if name in claims:
        return claims[name]
    found: Any = claims
    for part in name.split("."):
        found = found.get(part) if isinstance(found, Mapping) else None
    return found


def groups_in(claims: Mapping[str, Any], name: str) -> list[str]:
    """The group names in a claim.

    A name that cannot be stored unchanged is dropped, since a shortened name could be another group's.
    """
    groups = _claim(claims, name)
    listed = groups if isinstance(groups, list) else [groups]
    return sorted({each for each in listed if isinstance(each, str) and storable(each, 255) == each})[:MAX_GROUPS]


@contextmanager
def _client(config: SsoConfig) -> Iterator[Any]:
    # Authlib is slow to import, and most installs have no provider.
    from authlib.common.errors import AuthlibBaseError
    from authlib.integrations.base_client.errors import InvalidIDTokenError
    from authlib.integrations.django_client import OAuth

    if not _slots.acquire(timeout=SLOT_TIMEOUT):
        raise SignInFailed("Too many sign-ins are waiting for the provider. Try again in a moment.", 503)
    try:
        yield OAuth().register(
            "provider",
            client_id=config.client_id,
            client_secret=config.client_secret or None,
            server_metadata_url=f"{config.issuer}/.well-known/openid-configuration",
            client_kwargs={"code_challenge_method": "S256", "default_timeout": TIMEOUT},
        )
    except requests.RequestException as error:
        raise SignInFailed(f"nsdash cannot use the provider at {config.issuer}: {_cause(error)}.", 503) from None
    except InvalidIDTokenError as error:
        if error.error == "expired_token":
            raise SignInFailed("The provider's ID token has expired. Check its clock and nsdash's.") from None
        raise SignInFailed(f"nsdash refused the provider's ID token: {one_line(error)}") from None
    except AuthlibBaseError as error:
        raise SignInFailed(f"The provider refused the sign-in: {one_line(error)}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RuntimeError) as error:
        raise SignInFailed(f"{config.issuer} does not answer as a provider does: {one_line(error)}", 503) from None
    finally:
        _slots.release()


def _cause(error: requests.RequestException) -> str:
    if isinstance(error, requests.exceptions.SSLError):
        return "its certificate is not trusted"
    if isinstance(error, requests.Timeout):
        return f"it did not answer within {TIMEOUT} s"
    if isinstance(error, requests.ConnectionError):
        return "it cannot be reached"
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"it answered {error.response.status_code}"
    return "its answer cannot be read"
