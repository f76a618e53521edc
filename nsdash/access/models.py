"""Roles, identities from single sign-on, API tokens, and attempts to sign in."""

import hashlib
import secrets
from datetime import datetime

from django.conf import settings
from django.db import models
from django.utils import timezone

from controller.models import Cluster, Namespace

LOCAL_TOKEN = "local-cli"


def restored_at() -> datetime | None:
    """When the database was last found to be a restored copy."""
    return Cluster.objects.values_list("restored_at", flat=True).first()


class Role(models.TextChoices):
    VIEWER = "viewer"
    OPERATOR = "operator"
    ADMINISTRATOR = "administrator"


class Grant(models.Model):
    """A role, and the namespaces that it applies to. Accounts and tokens both have one."""

    role = models.CharField(max_length=16, choices=Role, default=Role.VIEWER)
    limited = models.BooleanField(default=False, help_text="Sees only the namespaces chosen here, even if none is.")
    # This refers to records and not to names, because a new namespace that reuses a name may be another team's.
    namespaces = models.ManyToManyField(Namespace, blank=True, related_name="+", limit_choices_to={"gone": False})

    class Meta:
        abstract = True


class Profile(Grant):
    """An account's role and scope. An account without a profile may do nothing, unless it is a superuser."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="profile")

    class Meta:
        verbose_name = "role and scope"
        verbose_name_plural = "role and scope"

    def __str__(self) -> str:
        return self.role


class Identity(models.Model):
    """Who an account is at the provider of single sign-on. Its groups decide its access, in place of a profile."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="identity")
    issuer = models.TextField()
    subject = models.CharField(max_length=255)
    groups = models.JSONField(default=list, help_text="As of its last sign-in.")

    class Meta:
        verbose_name_plural = "identities"
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_identity")]

    def __str__(self) -> str:
        return self.subject


class Created(models.Model):
    """Who made a token or an account.

    The name is stored too, because the creator may be the command line, or an account that is later deleted.
    """

    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, editable=False, related_name="+"
    )
    created_by_name = models.CharField(max_length=150, default="", editable=False)

    class Meta:
        abstract = True

    @property
    def creator(self) -> str:
        """The creator's present name, or "" if the creator is unknown."""
        return self.created_by.username if self.created_by else self.created_by_name


class AccountOrigin(Created):
    """Who made a local account. Django's User has no room for that, and an account may have no profile."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="origin")

    def __str__(self) -> str:
        return self.creator


class TokenState(models.TextChoices):
    LIVE = "live"
    UNCONFIRMED = "unconfirmed"
    EXPIRED = "expired"
    REVOKED = "revoked"


class Token(Grant, Created):
    name = models.CharField(max_length=100)
    owner = models.CharField(
        max_length=63, blank=True, default="", help_text="It also sees this team's namespaces, present and future."
    )
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(null=True, blank=True)
    last_used_at = models.DateTimeField(null=True, editable=False)
    revoked = models.BooleanField(default=False, editable=False)
    confirmed_at = models.DateTimeField(null=True, editable=False)

    def __str__(self) -> str:
        return self.name

    @property
    def state(self) -> TokenState:
        # Disabling an account revokes its tokens, unless that was done in the database itself.
        if self.revoked or (self.created_by and not self.created_by.is_active):
            return TokenState.REVOKED
        if self.expires_at and self.expires_at <= timezone.now():
            return TokenState.EXPIRED
        return TokenState.UNCONFIRMED if self._predates_a_restore() else TokenState.LIVE

    @property
    def has_ended(self) -> bool:
        """True if the token has expired or was revoked, so that nothing can make it work again."""
        return self.state in (TokenState.EXPIRED, TokenState.REVOKED)

    def _predates_a_restore(self) -> bool:
        """True if the token was last vouched for before the database was restored from a backup.

        Such a token may have been revoked after the backup was made, and the restored database would not know.
        """
        if self.name == LOCAL_TOKEN:  # `nsdash up` replaces it at each start, before it can notice a restore.
            return False
        restored = restored_at()
        return restored is not None and (self.confirmed_at or self.created_at) < restored

    @staticmethod
    def hash(secret: str) -> str:
        """A fast hash is enough: the secret is 256 random bits, so there is nothing to guess."""
        return hashlib.sha256(secret.encode(errors="replace")).hexdigest()

    def new_secret(self) -> str:
        secret = f"nsd_{secrets.token_urlsafe(32)}"
        self.digest = self.hash(secret)
        return secret


class SignInAttempt(models.Model):
    username = models.CharField(max_length=150)
    address = models.CharField(max_length=64)
    at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"{self.username} from {self.address}"
