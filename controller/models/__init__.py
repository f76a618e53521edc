"""The database: the truth about each namespace, and the record of work that is due."""

from controller.models.cache import Archive, ClusterObject, Notice, Route
from controller.models.cluster import Cluster, Counter, Lease, WrittenKind
from controller.models.notifications import Announced, Delivery, Notification, Receiver, Silence, TakenRoute
from controller.models.owned import OwnedObject, ProfileTemplate
from controller.models.published import Published
from controller.models.records import ComponentStatus, Event, FormerRoute, Namespace, StoredFinding
from controller.models.reporting import ErrorPeriod, FunctionStatus
from controller.models.states import Health, Phase, Priority, State
from controller.models.traffic import ExecutorError, FleetSeries, FunctionTraffic, TenantSeries, TenantTraffic

__all__ = [
    "Announced",
    "Archive",
    "Cluster",
    "ClusterObject",
    "ComponentStatus",
    "Counter",
    "Delivery",
    "ErrorPeriod",
    "Event",
    "ExecutorError",
    "FleetSeries",
    "FormerRoute",
    "FunctionStatus",
    "FunctionTraffic",
    "Health",
    "Lease",
    "Namespace",
    "Notice",
    "Notification",
    "OwnedObject",
    "Phase",
    "Priority",
    "ProfileTemplate",
    "Published",
    "Receiver",
    "Route",
    "Silence",
    "State",
    "StoredFinding",
    "TakenRoute",
    "TenantSeries",
    "TenantTraffic",
    "WrittenKind",
]
