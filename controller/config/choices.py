"""The settings that take one of a few words."""

from enum import StrEnum


class Strategy(StrEnum):
    """What removal does to the objects that nsdash made."""

    DISPATCH_REMOVE = "dispatch-remove"  # Every component detaches, and deletes its own.
    TRACK_ONLY = "track-only"  # They stay.


class Mode(StrEnum):
    """How Fission decides which namespaces it serves."""

    UNKNOWN = ""  # As a setting, `auto`: detect it.
    LABEL = "label"  # The fork: those that have its label.
    STATIC = "static"  # Those in its Helm values.
    DYNAMIC = "dynamic"  # Those too that a FissionTenant covers.
    CLUSTER = "cluster"  # As `dynamic`, and it makes a FissionTenant for every namespace that has not opted out.

    @classmethod
    def _missing_(cls, value: object) -> "Mode":
        """`auto`, or a mode that a later release stored."""
        return cls.UNKNOWN
