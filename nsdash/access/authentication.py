"""Finds the principal of a request, and keeps pages behind sign-in."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from nsdash.access import principal
from nsdash.access.http import error_response
from nsdash.access.principal import Principal

View = Callable[..., HttpResponseBase]


def principal_of(request: HttpRequest) -> Principal | None:
    """The account or token that made this request, or None. It is looked up once for each request."""
    if "principal" not in vars(request):
        found = (
            principal.of_authorization(request.headers["Authorization"])
            if has_token(request)
            else principal.of_user(request.user)
        )
        vars(request)["principal"] = found
    known: Principal | None = vars(request)["principal"]
    return known


def has_token(request: HttpRequest) -> bool:
    return request.headers.get("Authorization", "").lower().startswith("bearer")


def token_error_response(request: HttpRequest) -> HttpResponse | None:
    """A 401 with an explanation, if the request's token fails for a reason that its holder could not guess."""
    why = principal.why_refused(request.headers.get("Authorization", ""))
    return error_response(401, why, WWW_Authenticate='Bearer error="invalid_token"') if why else None


def signed_in(view: View) -> View:
    """Decorate a view that needs a principal. The view gets the principal as its second argument."""

    @wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        if who := principal_of(request):
            return view(request, who, **arguments)
        if "HX-Request" in request.headers:  # A live refresh must not swap the sign-in form in.
            return error_response(401, "Sign in again.")
        return token_error_response(request) or redirect_to_login(request.get_full_path())

    return guarded
