from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db.models import F
from django.db.models.signals import m2m_changed, post_delete, post_save
from django.utils import timezone

from controller.database import signals
from nsdash.access.models import Identity, Profile, Revision, Token

TRUSTED_FOR = 60  # Seconds. A change that is made in the database itself advances no revision.


def current() -> int:
    return next(iter(Revision.objects.values_list("number", flat=True)), 0)


def advance(update_fields: frozenset[str] | None = None, **_: object) -> None:
    if update_fields == frozenset({"last_login"}):
        return
    if not Revision.objects.update(number=F("number") + 1):
        Revision.objects.get_or_create(pk=1, defaults={"number": 1})
    signals.tell_browsers()


def _session_ended(instance: Session, **_: object) -> None:
    if instance.expire_date > timezone.now():
        advance()


def connect() -> None:
    for model in (User, Profile, Identity, Token):
        post_save.connect(advance, model)
    for deleted in (User, Profile, Identity, Token):
        post_delete.connect(advance, deleted)
    post_delete.connect(_session_ended, Session)
    for scope in (Profile.namespaces, Token.namespaces):
        m2m_changed.connect(advance, scope.through)
