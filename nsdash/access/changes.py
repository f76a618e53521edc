"""Tells open sockets when anybody's access changes, so that they check their own without waiting for a heartbeat."""

from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db.models.signals import m2m_changed, post_delete, post_save
from django.utils import timezone

from controller.database import signals
from nsdash.access.models import Identity, Profile, Token


def _access_changed(update_fields: frozenset[str] | None = None, **_: object) -> None:
    if update_fields != frozenset({"last_login"}):
        signals.notify_browsers()


def _session_deleted(instance: Session, **_: object) -> None:
    if instance.expire_date > timezone.now():
        signals.notify_browsers()


def connect() -> None:
    for model in (User, Profile, Identity, Token):
        post_save.connect(_access_changed, model)
        post_delete.connect(_access_changed, model)
    post_delete.connect(_session_deleted, Session)
    for scope in (Profile.namespaces, Token.namespaces):
        m2m_changed.connect(_access_changed, scope.through)
