"""Sign-in, throttled in the database so that the limit holds across processes."""

from datetime import timedelta
from typing import Any

from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from controller.db import writing
from controller.lifecycle import actions
from controller.text import storable
from nsdash.access.models import SignInAttempt

WINDOW = timedelta(minutes=5)
PER_ACCOUNT_AND_ADDRESS, PER_ADDRESS_OR_ACCOUNT = 5, 50


class SignIn(LoginView):
    template_name = "login.html"

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        form = self.get_form()
        # As the form reads it, so that another spelling of a name shares its count.
        username = storable(str(form.fields["username"].to_python(request.POST.get("username"))).casefold(), 150)
        address = storable(request.META.get("REMOTE_ADDR", ""), 64)
        if not _may_try(username, address):
            context = self.get_context_data(form=self.get_form_class()(request), throttled=True)
            return self.render_to_response(context, status=429, headers={"Retry-After": WINDOW.seconds})
        if not form.is_valid():
            return self.form_invalid(form)
        SignInAttempt.objects.filter(username=username, address=address).delete()
        actions.note(form.get_user().get_username(), "SignedIn", f"From {address}.")
        return self.form_valid(form)


def _may_try(username: str, address: str) -> bool:
    """The attempt is counted before the password is checked, so parallel guesses count too."""
    now = timezone.now()
    with writing():
        SignInAttempt.objects.filter(at__lt=now - WINDOW).delete()
        here = SignInAttempt.objects.filter(address=address)
        widely = max(here.count(), SignInAttempt.objects.filter(username=username).count())
        if here.filter(username=username).count() >= PER_ACCOUNT_AND_ADDRESS or widely >= PER_ADDRESS_OR_ACCOUNT:
            return False
        SignInAttempt.objects.create(username=username, address=address, at=now)
    return True
