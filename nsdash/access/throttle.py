"""Limits guesses at passwords. It counts in the database, so that the limit holds across processes."""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from controller.basics.text import storable
from nsdash.access.models import SignInAttempt

WINDOW = timedelta(minutes=5)
PER_ACCOUNT_AND_ADDRESS, PER_ADDRESS_OR_ACCOUNT = 5, 50
REFUSAL = "Too many attempts. Try again in five minutes."


def may_try(username: str, address: str) -> bool:
    """Count an attempt to sign in, and return False if there have been too many.

    The attempt is stored first and counted afterwards, so parallel guesses see each other without a lock. Anyone can
    reach this code, so it must not take the lock that the controller's writes wait for.
    """
    now, username = timezone.now(), _folded(username)
    recent = SignInAttempt.objects.filter(at__gte=now - WINDOW)
    if _is_over_the_limit(recent, username, address, adding=1):  # A flood of guesses then writes nothing.
        return False
    SignInAttempt.objects.filter(at__lt=now - WINDOW).delete()
    attempt = SignInAttempt.objects.create(username=username, address=address, at=now)
    if _is_over_the_limit(recent, username, address):
        attempt.delete()
        return False
    return True


def forget(username: str, address: str | None = None) -> None:
    attempts = SignInAttempt.objects.filter(username=_folded(username))
    (attempts if address is None else attempts.filter(address=address)).delete()


def _folded(username: str) -> str:
    return storable(username.casefold(), 150)


def _is_over_the_limit(attempts: QuerySet[SignInAttempt], username: str, address: str, adding: int = 0) -> bool:
    from_here, for_the_account = attempts.filter(address=address), attempts.filter(username=username)
    if from_here.filter(username=username).count() + adding > PER_ACCOUNT_AND_ADDRESS:
        return True
    return max(from_here.count(), for_the_account.count()) + adding > PER_ADDRESS_OR_ACCOUNT
