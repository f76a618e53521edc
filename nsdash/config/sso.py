"""The settings of single sign-on. Django's settings import this, so it imports nothing of Django."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit

from controller.basics.errors import StartupError
from controller.config import environment as parse

LOOPBACK = ("localhost", "127.0.0.1", "::1")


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

    @classmethod
    def read(cls, env: parse.Environment) -> "SsoConfig | None":
        issuer, client_id = env.get("NSDASH_OIDC_ISSUER", _issuer, ""), env.get("NSDASH_OIDC_CLIENT_ID", str, "")
        if not issuer and not client_id:
            return None
        if not issuer or not client_id:
            missing = "NSDASH_OIDC_CLIENT_ID" if issuer else "NSDASH_OIDC_ISSUER"
            raise StartupError(f"{missing} must be set too: single sign-on needs an issuer and a client.")
        return cls(
            issuer=issuer,
            client_id=client_id,
            client_secret=env.secret("NSDASH_OIDC_CLIENT_SECRET").strip(),
            groups_claim=env.get("NSDASH_OIDC_GROUPS_CLAIM", str, cls.groups_claim),
            session_seconds=env.get("NSDASH_OIDC_SESSION", parse.positive_duration, cls.session_seconds),
            admin_groups=env.get("NSDASH_OIDC_ADMIN_GROUPS", _groups, cls.admin_groups),
            operator_groups=env.get("NSDASH_OIDC_OPERATOR_GROUPS", _groups, cls.operator_groups),
            viewer_groups=env.get("NSDASH_OIDC_VIEWER_GROUPS", _groups, cls.viewer_groups),
        )


def _issuer(text: str) -> str:
    parts = urlsplit(url := parse.http_url(text))
    if parts.scheme != "https" and parts.hostname not in LOOPBACK:
        raise ValueError("expected https://, since its keys decide who may sign in")
    return url.removesuffix("/.well-known/openid-configuration")


def _groups(text: str) -> frozenset[str]:
    """Not split at spaces, or `Platform Admins` would give its role to anyone in `Platform`."""
    return frozenset(name.strip() for name in text.replace("\n", ",").split(",")) - {""}
