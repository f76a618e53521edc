"""The result of one check."""

from dataclasses import dataclass, field
from typing import Literal

from controller.findings import Fix

APPLY = "nsdash manifests | kubectl apply -f -"


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "warning", "error"]
    message: str
    fix: Fix = field(default_factory=Fix)
