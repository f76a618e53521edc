"""Findings and fixes as the API and `-o json` give them. Commands that start no Django use these too."""

from typing import Any

from controller.findings import Finding, Fix, Unchecked

Row = dict[str, Any]


def fix_fields(fix: Fix) -> Row:
    return {"fix": str(fix), "advice": fix.advice, "command": fix.command}


def finding_row(finding: Finding) -> Row:
    """With nothing hidden."""
    said = {"severity": finding.severity, "reason": finding.reason, "object": finding.object}
    return said | {"message": finding.message} | fix_fields(Fix.of(finding.fix))


def unchecked_row(unchecked: Unchecked) -> Row:
    return {"what": unchecked.what, "message": unchecked.message} | fix_fields(Fix.of(unchecked.fix))
