"""The account of a person whom the provider has vouched for."""

from django.contrib.auth.models import User

from controller.basics.digests import digest
from controller.basics.text import storable
from controller.database.db import writing
from controller.models.history import EventReason
from nsdash.access import audit
from nsdash.access.models import Identity
from nsdash.access.principal import SSO_PREFIX
from nsdash.access.sso.provider import Person


def account_of(issuer: str, person: Person) -> User:
    """Find or create the person's account, and store their groups.

    The account is found by issuer and subject, never by name or email, which people can often choose at the provider.
    The groups are stored even if the sign-in is then refused, so that the account's other sessions lose access too.
    """
    with writing():
        identity = Identity.objects.select_related("user").filter(issuer=issuer, subject=person.subject).first()
        if identity is None:
            return _create(issuer, person)
        if identity.groups != person.groups:
            identity.groups = person.groups
            identity.save(update_fields=("groups",))
            _note(EventReason.ACCOUNT_CHANGED, identity)
        return identity.user


def _create(issuer: str, person: Person) -> User:
    name = SSO_PREFIX + storable("".join(filter(str.isprintable, person.name)), 120)
    if User.objects.filter(username__iexact=name).exists():
        name += f"#{digest([issuer, person.subject])[:8]}"
    user = User(username=name)
    user.set_unusable_password()
    user.save()
    identity = Identity.objects.create(user=user, issuer=issuer, subject=person.subject, groups=person.groups)
    _note(EventReason.ACCOUNT_CREATED, identity)
    return user


def _note(happened: EventReason, identity: Identity) -> None:
    name, groups = identity.user.username, ", ".join(identity.groups) or "none"
    audit.note(happened, name, f"Account {name}, with the groups: {groups}.", name=name, groups=identity.groups)
