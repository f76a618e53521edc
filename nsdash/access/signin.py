"""Signing in with a password, and changing it."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import logout, update_session_auth_hash
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters

from controller.models.history import EventReason
from nsdash.access import audit, principal, sessions, throttle
from nsdash.access.authentication import principal_of, signed_in
from nsdash.access.http import error_response, is_own_origin, safe_address


def sign_in_page(request: HttpRequest, problem: str = "", status: int = 200, going_to: str = "") -> HttpResponse:
    context = {
        "problem": problem,
        "username": request.POST.get("username", ""),
        "next": safe_address(request, going_to or request.POST.get("next") or request.GET.get("next", "")),
        # At the public address, since the provider returns there and the flow's cookie must too.
        "sso": settings.PUBLIC_URL.origin + reverse("sso") if settings.SSO else "",
    }
    return render(request, "login.html", context, status=status)


class SignInForm(AuthenticationForm):
    error_messages = {"invalid_login": "That name and password do not match an account."}

    def confirm_login_allowed(self, user: Any) -> None:
        # With a password, the account could keep using groups that the provider has since taken away.
        if principal.is_from_provider(user):
            raise ValidationError("This account signs in only through single sign-on.")
        if principal.of_user(user) is None:
            raise ValidationError("This account has no role. Ask an administrator for one.")


class SignIn(LoginView):
    form_class = SignInForm

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        who, wanted = principal_of(request), request.GET.get("next", "")
        if who and not who.may_operate_all and wanted.startswith(reverse("admin:index")):
            return sign_in_page(request, "The admin needs an operator or administrator who sees all namespaces.")
        return sign_in_page(request)

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        form, address = self.get_form(), sessions.address_of(request)
        # Normalise the name as the form does, so that all spellings of a name share one count of attempts.
        username = str(form.fields["username"].to_python(request.POST.get("username")))
        if not throttle.may_try(username, address):
            response = sign_in_page(request, throttle.REFUSAL, 429)
            response["Retry-After"] = throttle.WINDOW.seconds
            return response
        if not form.is_valid():
            return sign_in_page(request, str(next(iter(form.non_field_errors()), "Give a name and a password.")))
        throttle.forget(username, address)
        audit.note(EventReason.SIGNED_IN, form.get_user().get_username(), f"From {address}.", address=address)
        return self.form_valid(form)


@sensitive_post_parameters()
@signed_in
def change_password(request: HttpRequest, who: principal.Principal) -> HttpResponse:
    """Change the signed-in account's password, which ends its other sessions."""
    user = request.user
    if not isinstance(user, User) or principal.is_from_provider(user):
        return error_response(403, "You did not sign in with a password, so nsdash has none to change.")
    form = PasswordChangeForm(user, request.POST if request.method == "POST" else None)
    address = sessions.address_of(request)
    if form.is_bound and not throttle.may_try(user.username, address):
        return error_response(429, throttle.REFUSAL, Retry_After=str(throttle.WINDOW.seconds))
    if form.is_bound and "old_password" not in form.errors:
        throttle.forget(user.username, address)
    if not form.is_valid():
        return render(request, "password.html", {"form": form, "principal": who})
    # The account was read before the slow hashing, and may have been disabled or demoted since.
    form.save(commit=False).save(update_fields=("password",))
    update_session_auth_hash(request, user)
    audit.note(EventReason.PASSWORD_CHANGED, who.name, f"Account {who.name}.", name=who.name)
    messages.success(request, "Your password is changed, and your other sessions have ended.")
    return redirect("overview")


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Answer a form whose CSRF token is out of date, as happens in every other tab after a sign-in.

    The pages' script sends the current token, so this mostly happens without JavaScript. Signing out must work even
    then. That is safe, because a browser names the origin of a form, and another site cannot forge the origin.
    """
    view = request.resolver_match.url_name if request.resolver_match else ""
    if is_own_origin(request.headers.get("Origin", ""), request.get_host()):
        if view == "logout":
            logout(request)
            return redirect("login")
        if view == "login":
            return sign_in_page(request, "That form was out of date, or cookies are blocked. Sign in again.", 403)
    return error_response(
        403, f"The form was out of date, so nothing was done. Reload its page and try again. ({reason})"
    )
