"""The settings of single sign-on. Django's settings import this, so it imports nothing of Django."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from controller.basics.errors import StartupError
from controller.config import environment as parse
from controller.config.selector import label_value

LOOPBACK = ("localhost", "127.0.0.1", "::1")
# Claims that stand in for groups where a provider has none: the mail address, and Google's Workspace domain.
ADDRESS_CLAIMS = ("email", "hd")


@dataclass(frozen=True)
class SsoConfig:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    groups_claim: str = "groups"
    session_seconds: float = 3600
    admin_groups: frozenset[str] = frozenset()
    operator_groups: frozenset[str] = frozenset()
    viewer_groups: frozenset[str] = frozenset()
    owner_groups: frozenset[tuple[str, str]] = frozenset()  # Each pair is a group and an owner.
    scopes: tuple[str, ...] = ()  # With none, the provider's discovery document decides.

    @classmethod
    def read(cls, env: parse.Environment) -> "SsoConfig | None":
        issuer, client_id = env.get("NSDASH_OIDC_ISSUER", _issuer, ""), env.get("NSDASH_OIDC_CLIENT_ID", str, "")
        if not issuer and not client_id:
            return None
        if not issuer or not client_id:
            missing = "NSDASH_OIDC_CLIENT_ID" if issuer else "NSDASH_OIDC_ISSUER"
            raise StartupError(f"{missing} must be set too: single sign-on needs an issuer and a client.")
        claim = env.get("NSDASH_OIDC_GROUPS_CLAIM", str, cls.groups_claim)

        def groups(setting: str) -> frozenset[str]:
            return frozenset(normalized(claim, name) for name in _entries(env.get(setting, str, "")))

        mapping: list[tuple[str, str]] = env.get("NSDASH_OIDC_OWNER_GROUPS", _groups_with_owners, [])
        if mapping and not env.get("NSDASH_OWNER_LABEL", str, ""):
            raise StartupError("NSDASH_OIDC_OWNER_GROUPS needs NSDASH_OWNER_LABEL, the label that names an owner.")
        return cls(
            issuer=issuer,
            client_id=client_id,
            client_secret=env.secret("NSDASH_OIDC_CLIENT_SECRET").strip(),
            groups_claim=claim,
            session_seconds=env.get("NSDASH_OIDC_SESSION", parse.positive_duration, cls.session_seconds),
            admin_groups=groups("NSDASH_OIDC_ADMIN_GROUPS"),
            operator_groups=groups("NSDASH_OIDC_OPERATOR_GROUPS"),
            viewer_groups=groups("NSDASH_OIDC_VIEWER_GROUPS"),
            owner_groups=frozenset((normalized(claim, group), owner) for group, owner in mapping),
            scopes=env.get("NSDASH_OIDC_SCOPES", lambda text: parse.words(f"openid {text}"), cls.scopes),
        )

    @property
    def named_groups(self) -> frozenset[str]:
        mapped = {group for group, _ in self.owner_groups}
        return self.admin_groups | self.operator_groups | self.viewer_groups | mapped

    def owners_of(self, groups: Iterable[str]) -> frozenset[str]:
        """The owners whose namespaces these groups may see. A group that is not mapped stands for its own name."""
        groups = set(groups) - {""}
        mapped = {owner for group, owner in self.owner_groups if group in groups}
        if self.groups_claim in ADDRESS_CLAIMS:
            # Everyone at a public provider has an address, so only those that a setting names get in.
            return frozenset(mapped)
        return frozenset(mapped | (groups - {group for group, _ in self.owner_groups}))


def normalized(claim: str, group: str) -> str:
    """Mail addresses and domains match in any case. The names of groups must match exactly."""
    # Only ASCII is folded, since `lower` turns the Kelvin sign into a `k`, and so one address into another's.
    return group.lower() if claim in ADDRESS_CLAIMS and group.isascii() else group


def _issuer(text: str) -> str:
    parts = urlsplit(url := parse.http_url(text))
    if parts.scheme != "https" and parts.hostname not in LOOPBACK:
        raise ValueError("expected https://, since its keys decide who may sign in")
    return url.removesuffix("/.well-known/openid-configuration")


def _entries(text: str) -> list[str]:
    """Not split at spaces, or `Platform Admins` would give its role to anyone in `Platform`.

    A backslash keeps a comma in a name, as LDAP's names need.
    """
    entries = re.split(r"(?<!\\),|\n", text)
    return [entry.strip().replace("\\,", ",") for entry in entries if entry.strip()]


def _groups_with_owners(text: str) -> list[tuple[str, str]]:
    pairs = []
    for entry in _entries(text):
        group, _, owner = (part.strip() for part in entry.rpartition("="))  # Only the group can have a `=`.
        if not group or not owner:
            raise ValueError(f"expected GROUP=OWNER, such as acme:payments=payments, and not {entry!r}")
        try:
            pairs.append((group, label_value(owner)))
        except ValueError as error:
            raise ValueError(f"for the owner {owner!r}, {error}") from None
    return pairs
