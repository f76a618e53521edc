"""The one rule by which findings become a health."""

from collections.abc import Iterable


def health_of(severities: Iterable[str], *, without_any: str = "ok") -> str:
    """The worst of these severities. `without_any` is the answer if there is no error and no warning."""
    found = set(severities)
    return next((severity for severity in ("error", "warning") if severity in found), without_any)
