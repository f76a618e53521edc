"""Every reason that nsdash's own code gives. Each class is a section of docs/reasons.md, which a test compares.

People filter and alert on these words, so one that has been released is never renamed.
"""

from enum import StrEnum


class Reason(StrEnum):
    """Of a finding, which is about the tenant."""

    NOT_SERVED = "NotServed"
    FISSION_NOT_INSTALLED = "FissionNotInstalled"
    TENANT_NOT_READY = "TenantNotReady"
    REMAP_MISMATCH = "RemapMismatch"

    ENVIRONMENT_NOT_FOUND = "EnvironmentNotFound"
    PACKAGE_NOT_FOUND = "PackageNotFound"
    POOL_UNAVAILABLE = "PoolUnavailable"
    WORKLOAD_UNAVAILABLE = "WorkloadUnavailable"
    STALE_TOKEN = "StaleToken"
    ORPHAN_WORKLOAD = "OrphanWorkload"

    BUILDER_UNAVAILABLE = "BuilderUnavailable"
    PACKAGE_BUILD_FAILED = "PackageBuildFailed"
    BUILD_STUCK = "BuildStuck"

    FUNCTION_NOT_FOUND = "FunctionNotFound"
    ROUTE_CONFLICT = "RouteConflict"
    ROUTE_SHADOWED = "RouteShadowed"
    INVALID_ROUTE_TEMPLATE = "InvalidRouteTemplate"
    NO_METHODS = "NoMethods"
    TOO_MANY_ROUTES = "TooManyRoutes"

    ARCHIVE_MISSING = "ArchiveMissing"
    ARCHIVE_AT_RISK = "ArchiveAtRisk"
    ARCHIVES_UNCHECKED = "ArchivesUnchecked"

    INVALID_OBJECT = "InvalidObject"
    TOO_MANY_FINDINGS = "TooManyFindings"
    DRIFT = "Drift"
    REPAIR_CONTESTED = "RepairContested"
    NAME_TAKEN = "NameTaken"
    TERMINATION_BLOCKED = "TerminationBlocked"


class FailureReason(StrEnum):
    """Of a component that could not do its job."""

    ACCESS_DENIED = "AccessDenied"
    NAME_TAKEN = "NameTaken"
    CLUSTER_ROLE_MISSING = "ClusterRoleMissing"
    NAMESPACE_NOT_FOUND = "NamespaceNotFound"
    KIND_NOT_FOUND = "KindNotFound"
    INVALID_MANIFEST = "InvalidManifest"
    API_ERROR = "ApiError"
    UNAUTHORIZED = "Unauthorized"
    TIMEOUT = "Timeout"
    COMPONENT_ERROR = "ComponentError"


class WaitReason(StrEnum):
    """Of a component that has not finished, and has not failed."""

    WRITES_BLOCKED = "WritesBlocked"
    DELETION_PENDING = "DeletionPending"
    NAMESPACE_CHANGED = "NamespaceChanged"
    API_UNREACHABLE = "ApiUnreachable"
    COMPONENT_BUSY = "ComponentBusy"
    CANCELLED = "Cancelled"


class HoldReason(StrEnum):
    """Of a removal that may not start."""

    MASS_REMOVAL = "MassRemoval"
    SETTING_CHANGED = "SettingChanged"
    STILL_SERVED = "StillServed"


class NoticeReason(StrEnum):
    """Of a notice, which is about a namespace that is not managed."""

    NOT_LABELLED = "NotLabelled"
    STILL_ROUTED = "StillRouted"
    PROTECTED_NAMESPACE = "ProtectedNamespace"
    STRAY_OBJECTS = "StrayObjects"
    NAMESPACE_NOT_FOUND = "NamespaceNotFound"
