"""Ends an account's sessions and tokens when it is disabled or deleted, whatever code does that.

The admin revokes the tokens itself just before, so that the history names the administrator.
"""

from typing import Any

from django.contrib.auth.models import User
from django.db.models.signals import pre_delete, pre_save

from nsdash.access import sessions, tokens


def _account_saved(instance: User, update_fields: frozenset[str] | None, **_: Any) -> None:
    """End sessions and tokens when `is_active` changes.

    That includes enabling the account, because it may have been disabled directly in the database, with no signal.
    """
    may_differ = instance.pk and (update_fields is None or "is_active" in update_fields)
    if may_differ and User.objects.filter(pk=instance.pk, is_active=not instance.is_active).exists():
        sessions.end_all(instance)
        tokens.revoke_created_by(instance, "disabled")


def _account_deleted(instance: User, **_: Any) -> None:
    tokens.revoke_created_by(instance, "deleted")


def connect() -> None:
    pre_save.connect(_account_saved, User)
    pre_delete.connect(_account_deleted, User)
