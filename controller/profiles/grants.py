"""Who gets which role through a RoleBinding, which tells whether a change widens access."""

from typing import NamedTuple

from controller.basics.text import short_list
from controller.kube.paths import Manifest
from controller.kube.reader import Reader


class Grant(NamedTuple):
    role_kind: str
    role: str
    subject_kind: str
    subject: str


def grants_of(binding: Manifest, namespace: str) -> set[Grant]:
    raw, grants = Reader(binding), set()
    for subject in raw.each("subjects"):
        kind, name = subject.text("kind"), subject.text("name")
        if kind == "ServiceAccount":
            name = f"{subject.text('namespace') or namespace}/{name}"
        grants.add(Grant(raw.text("roleRef.kind"), raw.text("roleRef.name"), kind, name))
    return grants


def in_words(grants: set[Grant]) -> str:
    """Describe the grants of a single binding, which all have the same role."""
    ordered = sorted(grants)
    return (
        f"the role {ordered[0].role} to {short_list((f'{each.subject_kind} {each.subject}' for each in ordered), 20)}"
    )
