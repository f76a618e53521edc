"""Sign-in, throttled in the database so that the limit holds across processes."""

from datetime import timedelta
from typing import Any

from django.contrib.auth.views import LoginView
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from controller.basics.text import storable
from controller.models import history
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
        actor, data = form.get_user().get_username(), {"address": address}
        history.record(
            [history.Entry(None, timezone.now(), history.Happened.SIGNED_IN, f"From {address}.", data, actor)]
        )
        return self.form_valid(form)


def _may_try(username: str, address: str) -> bool:
    """An attempt is stored first and counted after, so parallel guesses see each other with no lock.

    Anyone can reach this, and so it must not take the lock that the controller's writes wait for.
    """
    now = timezone.now()
    recent = SignInAttempt.objects.filter(at__gte=now - WINDOW)
    if _is_over_the_limit(recent, username, address, adding=1):  # A flood of guesses then writes nothing.
        return False
    SignInAttempt.objects.filter(at__lt=now - WINDOW).delete()
    attempt = SignInAttempt.objects.create(username=username, address=address, at=now)
    if _is_over_the_limit(recent, username, address):
        attempt.delete()
        return False
    return True


def _is_over_the_limit(attempts: QuerySet[SignInAttempt], username: str, address: str, adding: int = 0) -> bool:
    from_here, for_the_account = attempts.filter(address=address), attempts.filter(username=username)
    if from_here.filter(username=username).count() + adding > PER_ACCOUNT_AND_ADDRESS:
        return True
    return max(from_here.count(), for_the_account.count()) + adding > PER_ADDRESS_OR_ACCOUNT
