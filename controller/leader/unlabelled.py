"""Judges the namespaces that Fission serves and that nobody labelled.

They have no record and no components, so the leader judges them itself, in the time that it can spare. It stores
one notice for each that has findings. Their page works the findings out again when it is opened.
"""

import time
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from itertools import islice

from controller.basics.text import pluralize, short_list
from controller.components.judging import judge_tenant
from controller.config import Config
from controller.findings import Finding
from controller.fission.install import Served
from controller.lifecycle.snapshots import load_snapshots
from controller.models import Cluster, Namespace

AT_ONCE = 50
SHARE_OF_TIME = 0.1


class Unlabelled:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._due: dict[str, float] = {}  # When each namespace is due, the longest waiting first.
        self._not_before = 0.0

    def judge_again(self, names: Iterable[str]) -> None:
        self._due |= dict.fromkeys(names, 0.0)

    def judge_some(self, now: datetime) -> dict[str, str]:
        """Judge a batch of due namespaces. Returns a summary of each one's findings, or "" if it has none."""
        started = time.monotonic()
        names = list(islice((name for name, due in self._due.items() if due <= now.timestamp()), AT_ONCE))
        if not names or started < self._not_before:
            return {}
        summaries = {}
        for view in load_snapshots([Namespace(name=name) for name in names], Cluster.load(), self._config, now):
            del self._due[view.name]
            judgement = judge_tenant(view)
            findings = [finding for _, finding in judgement.findings] if view.served == Served.YES else []
            summaries[view.name] = _summary(findings) if findings else ""
            if judgement.recheck_in is not None:
                self._due[view.name] = now.timestamp() + judgement.recheck_in
        self._not_before = started + (time.monotonic() - started) / SHARE_OF_TIME
        return summaries


def _summary(findings: list[Finding]) -> str:
    """Summarise the findings without their own messages, which may name other tenants."""
    counts = Counter(finding.severity for finding in findings)
    causes = {finding.reason: finding.object for finding in reversed(findings)}
    examples = short_list(
        (f"{reason} in {causes[reason]}" for reason in dict.fromkeys(each.reason for each in findings)), 3
    )
    return (
        f"Fission serves it, and it has {' and '.join(pluralize(n, what) for what, n in counts.items())}: {examples}."
    )
