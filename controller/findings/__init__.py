"""The words that nsdash reports in: findings, their fixes, and the catalogue of reasons."""

from controller.findings.finding import Finding, Fix, Result, Severity, Unchecked, soonest
from controller.findings.health import health_of
from controller.findings.reasons import FailureReason, HoldReason, NoticeReason, Reason, WaitReason

__all__ = [
    "FailureReason",
    "Finding",
    "Fix",
    "HoldReason",
    "NoticeReason",
    "Reason",
    "Result",
    "Severity",
    "Unchecked",
    "WaitReason",
    "health_of",
    "soonest",
]
