"""NSDASH_PUBLIC_URL: the address that people use, which may have a path."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from controller.config.environment import http_url

# A proxy may strip the path or not, and nsdash accepts both. It could not tell them apart under one of its own.
OWN_PATHS = (
    "account actions activity admin api functions healthz login logout metrics namespaces profiles readyz report "
    "routes sso static ws"
)


@dataclass(frozen=True)
class PublicUrl:
    scheme: str = ""
    netloc: str = ""  # As browsers write it: with no default port.
    path: str = ""  # With no slash at its end.

    @classmethod
    def parse(cls, text: str) -> "PublicUrl":
        parts = urlsplit(http_url(text))
        if parts.query or parts.fragment or parts.username:
            raise ValueError("expected an address with no user, query or fragment")
        if not re.fullmatch(r"(/[\w~-][\w.~-]*)*", parts.path, re.ASCII):
            raise ValueError("expected a path of letters, digits, dots and hyphens, such as /nsdash")
        if (first := parts.path.lstrip("/").partition("/")[0]) in OWN_PATHS.split():
            raise ValueError(f"nsdash has a page of its own at /{first}, so its path cannot start with that")
        default_port = ":443" if parts.scheme == "https" else ":80"
        return cls(parts.scheme, parts.netloc.lower().removesuffix(default_port), parts.path)

    @property
    def origin(self) -> str:
        """Empty if it is not set."""
        return f"{self.scheme}://{self.netloc}" if self.netloc else ""

    @property
    def host(self) -> str:
        return re.sub(r":\d+$", "", self.netloc)

    def without_path(self, requested: str) -> str:
        if self.path and (requested == self.path or requested.startswith(f"{self.path}/")):
            return requested.removeprefix(self.path) or "/"
        return requested
