"""Sends the browser to the provider, and signs it in when it returns.

Meanwhile the flow is kept in a signed cookie, so that an anonymous visitor who starts a sign-in writes nothing to the
database. The cookie is named after the flow's `state`. So two tabs do not overwrite each other's flow, and a `state`
that this browser did not start has no cookie.
"""

import logging
from dataclasses import asdict
from datetime import timedelta

from django.conf import settings
from django.contrib.auth import login
from django.core import signing
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_GET

from controller.basics.text import short_list, storable
from controller.models.history import EventReason
from nsdash.access import audit, principal, sessions
from nsdash.access.http import safe_address
from nsdash.access.signin import sign_in_page
from nsdash.access.sso import accounts, provider
from nsdash.access.sso.claims import Person
from nsdash.access.sso.provider import Flow, SignInFailed
from nsdash.config.sso import SsoConfig

log = logging.getLogger(__name__)

COOKIE = "nsdash-sso-"
FLOW_SECONDS = 600
MAX_ADDRESS_LENGTH = 2000  # So that the cookie fits.


@require_GET
def start(request: HttpRequest) -> HttpResponse:
    config, wanted, path = _config(), request.GET.get("next", ""), reverse("sso-callback")
    going_to = safe_address(request, wanted if len(wanted) < MAX_ADDRESS_LENGTH else "")
    origin = settings.PUBLIC_URL.origin
    returning_to = origin + path if origin else request.build_absolute_uri(path)
    try:
        address, flow = provider.begin(config, returning_to, going_to, as_someone_else="switch" in request.GET)
    except SignInFailed as failure:
        return _refuse(request, failure, going_to)
    response = redirect(address)
    kept = signing.dumps(asdict(flow), salt=COOKIE)
    secure = settings.SESSION_COOKIE_SECURE
    response.set_cookie(
        COOKIE + flow.state, kept, FLOW_SECONDS, path=path, secure=secure, httponly=True, samesite="Lax"
    )
    return response


@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    config, flow = _config(), _flow_of(request)
    if flow is None:
        return _refuse(request, SignInFailed("That sign-in was not started in this browser, or took too long.", 400))
    try:
        _sign_in(request, config, flow)
        response: HttpResponse = redirect(flow.going_to)
    except SignInFailed as failure:
        response = _refuse(request, failure, flow.going_to)
        if failure.status == 503:  # The code may be unused, and then reloading the page finishes the sign-in.
            return response
    response.delete_cookie(COOKIE + flow.state, reverse("sso-callback"))
    return response


def _config() -> SsoConfig:
    if settings.SSO is None:
        raise Http404
    return settings.SSO


def _flow_of(request: HttpRequest) -> Flow | None:
    state = request.GET.get("state", "")
    try:
        flow = Flow(**signing.loads(request.COOKIES.get(COOKIE + state, ""), salt=COOKIE, max_age=FLOW_SECONDS))
    except signing.BadSignature:
        return None
    return flow if flow.state == state else None


def _sign_in(request: HttpRequest, config: SsoConfig, flow: Flow) -> None:
    if error := request.GET.get("error_description") or request.GET.get("error"):
        raise SignInFailed(f"The provider refused the sign-in: {storable(error, 300)}{_hint(request.GET.get('error'))}")
    person = provider.finish(config, flow, request.GET.get("code", ""))
    user = accounts.account_of(config.issuer, person)
    you = f"You signed in at the provider as {person.name or person.subject}."
    if not user.is_active:
        raise SignInFailed(f"{you} An administrator has disabled your account in nsdash.")
    if principal.of_user(user) is None:
        raise SignInFailed(f"{you} {_why_refused(person, config.groups_claim)}")
    login(request, user)
    # The expiry is a fixed time and not a duration, so that using the session does not extend it.
    request.session.set_expiry(timezone.now() + timedelta(seconds=config.session_seconds))
    address = sessions.address_of(request)
    audit.note(EventReason.SIGNED_IN, user.username, f"From {address}, with single sign-on.", address=address)


def _hint(error: str | None) -> str:
    if error == "invalid_scope":  # Keycloak lists the scopes of the whole realm, and refuses those that a client lacks.
        return (
            " (invalid_scope). Give nsdash's client that scope, or list the scopes that it has in NSDASH_OIDC_SCOPES."
        )
    return ""


def _refuse(request: HttpRequest, failure: SignInFailed, going_to: str = "") -> HttpResponse:
    log.warning("A single sign-on failed: %s", failure)
    return sign_in_page(request, str(failure), failure.status, going_to)


def _why_refused(person: Person, groups_claim: str) -> str:
    if person.why_no_groups:
        return person.why_no_groups
    if not person.groups:
        return f'Access to nsdash goes by group, and the provider sent none in the claim "{groups_claim}".'
    return f"None of your groups has access to nsdash. The provider gave: {short_list(person.groups, 10)}."
