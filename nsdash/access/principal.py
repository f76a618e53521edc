"""A signed-in account or a token, and the one rule for what it may see."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import TypeVar

from django.conf import settings
from django.contrib.auth.models import AnonymousUser, User
from django.db import Error
from django.db.models import Model, Q, QuerySet
from django.utils import timezone
from django.utils.crypto import constant_time_compare

from controller.database import faults
from controller.models import Namespace
from nsdash.access.models import Grant, Identity, Profile, Role, Token, TokenState

M = TypeVar("M", bound=Model)

LAST_USE_PRECISION = timedelta(minutes=1)
SSO_PREFIX = "sso:"  # No local account can have a colon in its name.

AWAITS_CONFIRMATION = (
    "nsdash's database was restored from a backup, so this token does not work until an administrator confirms it, "
    "in the admin or with `nsdash token confirm`."
)


@dataclass(frozen=True)
class Principal:
    """Whoever makes a request. A `limited` principal sees only the namespaces in `uids`."""

    name: str
    role: str
    limited: bool = False
    uids: frozenset[str] = frozenset()
    names: frozenset[str] = frozenset()  # The names of those namespaces that still exist.
    teams: frozenset[str] = frozenset()  # The owners whose namespaces it has, by its groups or its token.

    def has(self, role: Role) -> bool:
        return Role.values.index(self.role) >= Role.values.index(role)

    @property
    def may_operate(self) -> bool:
        return self.has(Role.OPERATOR)

    @property
    def may_operate_all(self) -> bool:
        return self.may_operate and not self.limited

    @property
    def scope(self) -> str:
        if not self.limited:
            return "all"
        return "owner" if self.teams else "namespaces"

    def within(self, other: "Principal") -> "Principal":
        """This principal, reduced to what the other principal may also do and see."""
        role = min(self.role, other.role, key=Role.values.index)
        if not other.limited:
            return replace(self, role=role)
        if not self.limited:
            return replace(other, name=self.name, role=role)
        return Principal(self.name, role, True, self.uids & other.uids, self.names & other.names, self.teams)

    def sees(self, *, uid: str = "", name: str = "") -> bool:
        return not self.limited or uid in self.uids or name in self.names

    def visible(self, rows: QuerySet[M]) -> QuerySet[M]:
        """Filter namespaces, or rows that belong to a namespace, to those that this principal may see."""
        if not self.limited:
            return rows
        field = "uid" if rows.model is Namespace else "namespace"
        by_uid = field == "uid" or rows.model._meta.get_field(field).is_relation
        return rows.filter(**{f"{field}__in": self.uids if by_uid else self.names})


def of_user(user: User | AnonymousUser) -> Principal | None:
    """The account's principal, or None if nothing grants the account a role."""
    if not isinstance(user, User):
        return None
    if is_from_provider(user):
        identity = Identity.objects.filter(user=user).first()
        return _by_groups(user.username, identity) if identity else None
    if user.is_superuser:
        return Principal(user.username, Role.ADMINISTRATOR)
    profile = Profile.objects.filter(user=user).first()
    return _granted(user.username, profile) if profile else None


def is_from_provider(user: User) -> bool:
    return user.username.startswith(SSO_PREFIX)


def of_authorization(header: str) -> Principal | None:
    token = _stored_token(header)
    if not token or token.state != TokenState.LIVE or not (who := of_token(token)):
        return None
    now = timezone.now()
    if not token.last_used_at or now - token.last_used_at > LAST_USE_PRECISION:
        _record_use(token, now)
    return who


def of_token(token: Token) -> Principal | None:
    """What a token may do while it is live, which is never more than the account that made it may do now.

    This is worked out for each request, because a change of groups or settings can demote an account without any row
    being saved.
    """
    granted = _granted(f"token:{token.name}", token)
    if token.created_by is None:
        return granted
    creator = of_user(token.created_by)
    return granted.within(creator) if creator else None


def why_refused(header: str) -> str:
    """Why a token does not work although it has neither expired nor been revoked. Otherwise an empty string."""
    token = _stored_token(header)
    if not token or token.has_ended:
        return ""
    if of_token(token) is None:
        return "The account that made this token no longer has a role, so the token does not work. Ask for a new one."
    return AWAITS_CONFIRMATION if token.state == TokenState.UNCONFIRMED else ""


def of_scraper(header: str) -> Principal | None:
    """The principal of NSDASH_METRICS_TOKEN, which opens only /metrics.

    If that secret is also a stored token, the stored scope, expiry and revocation apply. It needs no confirmation after
    a restore, because an administrator has put it in the settings.
    """
    digest = _bearer_digest(header)
    if not (settings.METRICS_TOKEN and digest and constant_time_compare(digest, Token.hash(settings.METRICS_TOKEN))):
        return None
    if token := _stored_token(header):
        return None if token.has_ended else of_token(token)
    return Principal("token:metrics", Role.VIEWER)


def _stored_token(header: str) -> Token | None:
    digest = _bearer_digest(header)
    return Token.objects.select_related("created_by").filter(digest=digest).first() if digest else None


def _bearer_digest(header: str) -> str:
    scheme, _, secret = header.strip().partition(" ")
    return Token.hash(secret.strip()) if scheme.lower() == "bearer" else ""


def _record_use(token: Token, now: datetime) -> None:
    """Store when the token was last used. A request that only reads must not fail if this write does."""
    if faults.tracker.fault:
        return
    try:
        Token.objects.filter(pk=token.pk).update(last_used_at=now)
    except Error as error:
        faults.tracker.note(error)


def _granted(name: str, grant: Grant) -> Principal:
    if not grant.limited:
        return Principal(name, grant.role)
    # An administrator could widen its own scope, so a limited one is only an operator.
    role = Role.OPERATOR if grant.role == Role.ADMINISTRATOR else grant.role
    if isinstance(grant, Token) and grant.owner:
        records = Namespace.objects.filter(Q(owner=grant.owner) | Q(pk__in=grant.namespaces.values("pk")))
        return _limited(name, role, records, frozenset([grant.owner]))
    return _limited(name, role, grant.namespaces.all())


def _by_groups(name: str, identity: Identity) -> Principal | None:
    """The principal that an SSO account's groups give it.

    This is worked out for each request, so that a changed setting or owner label applies to open sessions too.
    """
    sso, groups = settings.SSO, frozenset(identity.groups)
    if sso is None or identity.issuer != sso.issuer:
        return None
    for role, granting in (
        (Role.ADMINISTRATOR, sso.admin_groups),
        (Role.OPERATOR, sso.operator_groups),
        (Role.VIEWER, sso.viewer_groups),
    ):
        if groups & granting:
            return Principal(name, role)
    teams = sso.owners_of(groups)
    if not teams or not settings.CONTROLLER.owner_label:
        return None
    return _limited(name, Role.VIEWER, Namespace.objects.filter(owner__in=teams), teams)


def _limited(name: str, role: str, records: QuerySet[Namespace], teams: frozenset[str] = frozenset()) -> Principal:
    rows = list(records.values_list("uid", "name", "gone"))
    uids, names = frozenset(row[0] for row in rows), frozenset(row[1] for row in rows if not row[2])
    return Principal(name, role, True, uids, names, teams)
