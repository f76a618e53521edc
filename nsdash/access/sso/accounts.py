"""The account of a person whom the provider has vouched for."""

from django.contrib.auth.models import User

from controller.basics.digests import digest
from controller.basics.text import storable
from controller.database.db import writing
from controller.models import Event
from controller.models.history import EventReason
from nsdash.access import audit
from nsdash.access.models import Identity
from nsdash.access.principal import SSO_PREFIX
from nsdash.access.sso.claims import Person


def account_of(issuer: str, person: Person) -> User:
    """Find or create the person's account, and store their name, mail address and groups.

    The account is found by issuer and subject, never by name or email, which people can often choose at the provider.
    The groups are stored even if the sign-in is then refused, so that the account's other sessions lose access too.
    """
    with writing():
        identity = Identity.objects.select_related("user").filter(issuer=issuer, subject=person.subject).first()
        if identity is None:
            return _create(issuer, person)
        _refresh(identity, person)
        return identity.user


def _create(issuer: str, person: Person) -> User:
    user = User(username=_username(issuer, person), email=person.email, first_name=person.full_name)
    user.set_unusable_password()
    user.save()
    identity = Identity.objects.create(user=user, issuer=issuer, subject=person.subject, groups=person.groups)
    _note(EventReason.ACCOUNT_CREATED, identity)
    return user


def _refresh(identity: Identity, person: Person) -> None:
    """A name or an address that the provider did not give this time is kept."""
    user, old_name = identity.user, identity.user.username
    before = (user.username, user.email, user.first_name)
    # A disabled account keeps its name, so that its owner cannot hide it from the administrator who disabled it.
    if user.is_active:
        user.username = _username(identity.issuer, person, old_name) if person.name else old_name
        user.email, user.first_name = person.email or user.email, person.full_name or user.first_name
    if (user.username, user.email, user.first_name) != before:
        user.save(update_fields=("username", "email", "first_name"))
    if identity.groups != person.groups or user.username != old_name:
        identity.groups = person.groups
        identity.save(update_fields=("groups",))
        _note(EventReason.ACCOUNT_CHANGED, identity, old_name)


def _username(issuer: str, person: Person, current: str = "") -> str:
    """The person's name at the provider, with a suffix if another account has or had that name.

    The history names its actors as text, so a name that is in it would credit one person with another's actions.
    """
    name = storable("".join(filter(str.isprintable, person.name or person.subject)), 120)
    plain = SSO_PREFIX + name.replace("#", "")  # So that nobody can choose a name that looks suffixed.
    suffixed = f"{plain}#{digest([issuer, person.subject])[:8]}"
    if current in (plain, suffixed):
        return current
    others = User.objects.filter(username__iexact=plain).exclude(username=current)
    return suffixed if others.exists() or Event.objects.filter(actor=plain).exists() else plain


def _note(happened: EventReason, identity: Identity, old_name: str = "") -> None:
    name, groups = identity.user.username, ", ".join(identity.groups) or "none"
    message, renamed = f"Account {name}, with the groups: {groups}.", {}
    if old_name not in ("", name):
        message, renamed = f"{message} It was named {old_name}.", {"old_name": old_name}
    audit.note(happened, name, message, name=name, groups=identity.groups, **renamed)
