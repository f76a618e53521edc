"""The settings that take one of a few words."""

from enum import StrEnum


class Strategy(StrEnum):
    """What removal does to the objects that nsdash made."""

    DISPATCH_REMOVE = "dispatch-remove"  # Every component detaches, and deletes the objects that it made.
    TRACK_ONLY = "track-only"  # The objects stay in the cluster.


class TrafficSource(StrEnum):
    """How the metrics of Fission's router and executor pods are read."""

    DIRECT = "direct"  # From each pod's own address.
    PROXY = "proxy"  # Through the API server.
    OFF = "off"


class Mode(StrEnum):
    """How Fission decides which namespaces it serves."""

    UNKNOWN = ""  # Not detected yet. The setting calls this `auto`.
    LABEL = "label"  # The fork of Fission serves the namespaces that have its label.
    STATIC = "static"  # Fission serves the namespaces that its Helm values list.
    DYNAMIC = "dynamic"  # As `static`, plus the namespaces that a FissionTenant covers.
    CLUSTER = "cluster"  # As `dynamic`, and Fission makes a FissionTenant for each namespace that has not opted out.

    @classmethod
    def _missing_(cls, value: object) -> "Mode | None":
        return cls.UNKNOWN if value == "auto" else None
