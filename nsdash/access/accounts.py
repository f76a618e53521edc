"""Local accounts: creating the first one, finding the administrators, and `nsdash recover-access`."""

import os
import secrets

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX, make_password
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet

from controller.basics.errors import StartupError
from controller.config.environment import Environment
from controller.database.db import writing
from controller.models import history
from nsdash.access import audit, throttle
from nsdash.access.models import AccountOrigin, Profile, Role


def first_account() -> str:
    """Create `admin` if there is no account. Returns its password if that had to be generated."""
    if User.objects.exists():
        return ""
    given = Environment(os.environ).secret("NSDASH_ADMIN_PASSWORD")
    password = given or secrets.token_urlsafe(12)
    hashed = make_password(password)
    with writing():
        if User.objects.exists():
            return ""
        user = User.objects.create(username="admin", password=hashed, is_superuser=True, is_staff=True)
        Profile.objects.create(user=user, role=Role.ADMINISTRATOR)
        AccountOrigin.objects.create(user=user, created_by_name=history.CONTROLLER)
    return "" if given else password


def check_name(name: str) -> None:
    """Raise ValidationError for the name that the history uses for the controller."""
    if name.casefold() == history.CONTROLLER:
        raise ValidationError(f"In the history, {history.CONTROLLER} is the controller. Choose another name.")


def local_administrators() -> QuerySet[User]:
    """The administrators who can still sign in when the provider of single sign-on is down."""
    usable = User.objects.filter(is_active=True, identity=None).exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX)
    return usable.filter(Q(is_superuser=True) | Q(profile__role=Role.ADMINISTRATOR, profile__limited=False))


def recover(name: str) -> str:
    """Make this account an enabled administrator, creating it if need be. Returns its new password."""
    try:
        check_name(name)
        User._meta.get_field("username").clean(name, None)
    except ValidationError as error:
        raise StartupError(f"{name!r} cannot be a local account's name. {error.messages[0]}") from None
    password = secrets.token_urlsafe(12)
    hashed = make_password(password)  # A new password also ends the account's sessions.
    with writing():
        user = User.objects.filter(username=name).first() or User(username=name)
        is_new, was_disabled = user.pk is None, not user.is_active
        user.password = hashed
        user.is_active = user.is_superuser = user.is_staff = True
        user.save()
        if is_new:
            AccountOrigin.objects.create(user=user, created_by_name=audit.COMMAND_LINE)
        profile, _ = Profile.objects.update_or_create(
            user=user, defaults={"role": Role.ADMINISTRATOR, "limited": False}
        )
        profile.namespaces.clear()
        throttle.forget(name)
        more = " It was enabled, and has a new password." if was_disabled else " It has a new password."
        audit.note_grant(history.EventReason.ACCESS_RECOVERED, audit.COMMAND_LINE, "Account", name, profile, more)
    return password
