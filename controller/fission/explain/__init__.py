"""Walks the chain from a request or a trigger to its pod, and names the first broken link."""

from controller.fission.explain.facts import (
    Check,
    ComponentState,
    Explanation,
    Facts,
    FormerMatch,
    NearMiss,
    RecentTraffic,
    TenantState,
)
from controller.fission.explain.objects import explain_object
from controller.fission.explain.requests import explain_request

__all__ = [
    "Check",
    "ComponentState",
    "Explanation",
    "Facts",
    "FormerMatch",
    "NearMiss",
    "RecentTraffic",
    "TenantState",
    "explain_object",
    "explain_request",
]
