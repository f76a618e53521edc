"""The database: the truth about each namespace, and the record of work that is due."""

from controller.models.cache import Archive, ClusterObject, Notice, Route
from controller.models.cluster import Cluster, Counter, Lease, WrittenKind
from controller.models.records import ComponentStatus, Event, Finding, Namespace
from controller.models.states import Health, Phase, Priority, State

__all__ = [
    "Archive",
    "Cluster",
    "ClusterObject",
    "ComponentStatus",
    "Counter",
    "Event",
    "Finding",
    "Health",
    "Lease",
    "Namespace",
    "Notice",
    "Phase",
    "Priority",
    "Route",
    "State",
    "WrittenKind",
]
