"""Kubernetes label selectors, evaluated here because nsdash also watches unlabelled namespaces."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

_NAME = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_KEY = rf"(?:[a-z0-9](?:[-a-z0-9.]*[a-z0-9])?/)?{_NAME}"
_EXISTS = re.compile(rf"(!?)\s*({_KEY})")
_EQUALS = re.compile(rf"({_KEY})\s*(==|=|!=)\s*({_NAME})?")
_SET = re.compile(rf"({_KEY})\s+(in|notin)\s*\(\s*({_NAME}(?:\s*,\s*{_NAME})*)\s*\)")


@dataclass(frozen=True, order=True)
class Requirement:
    """One requirement of a label selector, such as `tier in (small,large)`."""

    key: str
    values: tuple[str, ...]  # Empty means any value.
    negated: bool

    def matches(self, labels: Mapping[str, str]) -> bool:
        present = self.key in labels and (not self.values or labels[self.key] in self.values)
        return present != self.negated

    def __str__(self) -> str:
        if not self.values:
            return f"{'!' if self.negated else ''}{self.key}"
        if len(self.values) == 1:
            return f"{self.key}{'!=' if self.negated else '='}{self.values[0]}"
        return f"{self.key} {'notin' if self.negated else 'in'} ({','.join(self.values)})"


@dataclass(frozen=True)
class Selector:
    """Equivalent spellings give the same `str()`, so reordering a selector does not count as a changed setting."""

    terms: tuple[Requirement, ...]

    @classmethod
    def parse(cls, text: str) -> "Selector":
        parts = [part.strip() for part in re.split(r",(?![^(]*\))", text) if part.strip()]
        if not parts:
            raise ValueError("expected a label selector such as fission.io/managed=true")
        return cls(tuple(sorted({_term(part) for part in parts})))

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(term.matches(labels) for term in self.terms)

    def without(self, labels: Mapping[str, str]) -> dict[str, str]:
        """The labels that remain after removing those that this selector requires."""
        required = {term.key for term in self.terms if not term.negated}
        return {key: value for key, value in labels.items() if key not in required}

    def label_command(self, namespace: str) -> str:
        """The kubectl command that makes a namespace match."""
        labels = [
            f"{term.key}-" if term.negated else f"{term.key}={term.values[0] if term.values else 'true'}"
            for term in self.terms
        ]
        return f"kubectl label namespace {namespace} {' '.join(labels)} --overwrite"

    def __str__(self) -> str:
        return ",".join(map(str, self.terms))


def label_key(text: str) -> str:
    if not re.fullmatch(_KEY, text):
        raise ValueError("expected the key of a label, such as team or example.com/team")
    return text


def _term(text: str) -> Requirement:
    if match := _EXISTS.fullmatch(text):
        return Requirement(match[2], (), bool(match[1]))
    if match := _EQUALS.fullmatch(text):
        return Requirement(match[1], (match[3] or "",), match[2] == "!=")
    if match := _SET.fullmatch(text):
        values = sorted({value.strip() for value in match[3].split(",")})
        return Requirement(match[1], tuple(values), match[2] == "notin")
    raise ValueError(f"{text!r} is not a label selector such as fission.io/managed=true")


def label_value(text: str) -> str:
    if not re.fullmatch(_NAME, text) or len(text) > 63:
        raise ValueError("expected the value of a label: up to 63 letters, digits, hyphens, dots and underscores")
    return text
