"""Talks to the provider: the authorization code flow with PKCE. Authlib checks the ID token.

Nothing of the provider is cached. A sign-in costs it up to five requests, and in return a rotated key works at
once, and a provider that is down is reported on our page before the browser is sent there.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import requests

from controller.basics.text import one_line, storable
from nsdash.access.sso import claims
from nsdash.access.sso.claims import Claims, Person
from nsdash.config.sso import SsoConfig

log = logging.getLogger(__name__)

TIMEOUT = 5
SLOT_TIMEOUT = 1
CLOCK_SKEW = 30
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


def begin(config: SsoConfig, redirect_uri: str, going_to: str, *, as_someone_else: bool = False) -> tuple[str, Flow]:
    """Start a sign-in. Returns the provider's address to send the browser to, and the flow to keep meanwhile."""
    with _client(config) as client:
        metadata = client.load_server_metadata()
        options = {"scope": " ".join(_scopes(config, metadata))}
        if as_someone_else:
            # Without a prompt, the provider would at once return the person who is signed in there.
            # Every provider must know `login`, and some refuse `select_account`.
            can_select = "select_account" in (metadata.get("prompt_values_supported") or ())
            options["prompt"] = "select_account" if can_select else "login"
        made = client.create_authorization_url(redirect_uri, **options)
    return made["url"], Flow(made["state"], made["nonce"], made["code_verifier"], redirect_uri, going_to)


def finish(config: SsoConfig, flow: Flow, code: str) -> Person:
    """Exchange the code for an ID token, and return the person whom the token names."""
    with _client(config) as client:
        token = client.fetch_access_token(flow.redirect_uri, code=code, code_verifier=flow.verifier)
        if "id_token" not in token:
            raise SignInFailed("The provider gave no ID token. Is this client allowed the scope openid?")
        id_token = token["userinfo"] = client.parse_id_token(token, flow.nonce, leeway=CLOCK_SKEW)
        subject = id_token["sub"]
        if not isinstance(subject, str) or not subject or storable(subject, 255) != subject:
            raise SignInFailed("The provider's ID token has no usable subject.")
        userinfo = _userinfo(client, token, id_token, config.groups_claim)
    return claims.person_of(claims.merged(id_token, userinfo), config.groups_claim, config.named_groups)


def check(config: SsoConfig) -> tuple[str, ...]:
    """Fetch the provider's keys. Returns the scopes that a sign-in would ask for."""
    with _client(config) as client:
        client.fetch_jwk_set()
        return _scopes(config, client.load_server_metadata())


def _scopes(config: SsoConfig, metadata: dict[str, Any]) -> tuple[str, ...]:
    # Some providers give groups only for the scope of that name, and others refuse a scope that they do not know.
    offered = metadata.get("scopes_supported") or ("profile", "email")
    return config.scopes or ("openid", *(each for each in ("profile", "email", "groups") if each in offered))


def _userinfo(client: Any, token: Any, id_token: Claims, groups_claim: str) -> Claims:
    """Ask the provider for the claims that its ID token lacks. Authlib checks that they are the same person's."""
    settles_access = claims.settle_access(id_token, groups_claim)
    is_complete = settles_access and all(id_token.get(name) for name in (*claims.NAME_CLAIMS, "email_verified"))
    if is_complete or not client.server_metadata.get("userinfo_endpoint"):
        return {}
    try:
        userinfo: Claims = client.userinfo(token=token)
    except requests.RequestException as error:
        if not settles_access:
            raise
        # Userinfo can be on another host, which a firewall may block. A missing name is no reason to refuse anyone.
        log.warning("The provider's userinfo gave no name or mail address: %s.", _cause(error))
        return {}
    return userinfo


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
