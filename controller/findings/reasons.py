"""Every reason that nsdash gives. Each class is a section of docs/reference/reasons.md, which a test compares.

People filter and alert on these words, so one that has been released is never renamed.
"""

from enum import StrEnum


class Reason(StrEnum):
    """The reason of a finding, which is about the tenant."""

    FISSION_UNAVAILABLE = "FissionUnavailable"
    NOT_SERVED = "NotServed"
    FISSION_NOT_INSTALLED = "FissionNotInstalled"
    TENANT_NOT_READY = "TenantNotReady"
    REMAP_MISMATCH = "RemapMismatch"

    ENVIRONMENT_NOT_FOUND = "EnvironmentNotFound"
    PACKAGE_NOT_FOUND = "PackageNotFound"
    INVALID_REFERENCE = "InvalidReference"
    CONFIG_MAP_NOT_FOUND = "ConfigMapNotFound"
    SECRET_NOT_FOUND = "SecretNotFound"
    FUNCTION_NOT_READY = "FunctionNotReady"
    ROLLOUT_STUCK = "RolloutStuck"
    POOL_UNAVAILABLE = "PoolUnavailable"
    WORKLOAD_UNAVAILABLE = "WorkloadUnavailable"
    IMAGE_MISSING = "ImageMissing"
    RUNTIME_RESTARTED = "RuntimeRestarted"
    QUOTA_FULL = "QuotaFull"
    LIMIT_EXCEEDED = "LimitExceeded"
    NAMESPACE_NOT_FOUND = "NamespaceNotFound"
    LABEL_REMOVED = "LabelRemoved"
    ROUTE_CHANGED = "RouteChanged"
    STALE_TOKEN = "StaleToken"
    ORPHAN_WORKLOAD = "OrphanWorkload"
    POD_SECURITY_TOO_STRICT = "PodSecurityTooStrict"
    FEATURE_DISABLED = "FeatureDisabled"
    WARM_PODS_SHORT = "WarmPodsShort"
    ENVIRONMENT_DRIFT = "EnvironmentDrift"

    REQUESTS_FAILING = "RequestsFailing"
    COLD_START_FAILING = "ColdStartFailing"
    REQUESTS_REFUSED = "RequestsRefused"
    PODS_NOT_REUSED = "PodsNotReused"

    BUILDER_UNAVAILABLE = "BuilderUnavailable"
    PACKAGE_BUILD_FAILED = "PackageBuildFailed"
    NO_BUILDER = "NoBuilder"
    BUILD_STUCK = "BuildStuck"

    FUNCTION_NOT_FOUND = "FunctionNotFound"
    ROUTE_CONFLICT = "RouteConflict"
    ROUTE_SHADOWED = "RouteShadowed"
    INVALID_ROUTE_TEMPLATE = "InvalidRouteTemplate"
    NO_METHODS = "NoMethods"
    VERSION_NOT_FOUND = "VersionNotFound"
    ROUTE_NOT_ADMITTED = "RouteNotAdmitted"
    CRASHES_ROUTER = "CrashesRouter"
    INGRESS_NOT_FOUND = "IngressNotFound"
    INGRESS_PATH_IS_TEMPLATE = "IngressPathIsTemplate"
    HTTP_ROUTE_NOT_FOUND = "HTTPRouteNotFound"
    TOO_MANY_ROUTES = "TooManyRoutes"

    INVALID_CRON = "InvalidCron"
    TRIGGER_NOT_READY = "TriggerNotReady"
    CONNECTOR_UNAVAILABLE = "ConnectorUnavailable"
    CONNECTOR_REFUSED = "ConnectorRefused"
    TOOL_NOT_EXPOSED = "ToolNotExposed"
    CANARY_FAILED = "CanaryFailed"

    ARCHIVE_MISSING = "ArchiveMissing"
    ARCHIVE_AT_RISK = "ArchiveAtRisk"
    ARCHIVES_UNCHECKED = "ArchivesUnchecked"

    PROFILE_CONFLICT = "ProfileConflict"

    INVALID_OBJECT = "InvalidObject"
    TOO_MANY_FINDINGS = "TooManyFindings"
    DRIFT = "Drift"
    REPAIR_CONTESTED = "RepairContested"
    NAME_TAKEN = "NameTaken"
    TERMINATION_BLOCKED = "TerminationBlocked"


class FailureReason(StrEnum):
    """Why a component could not do its job."""

    ACCESS_DENIED = "AccessDenied"
    NAME_TAKEN = "NameTaken"
    CLUSTER_ROLE_MISSING = "ClusterRoleMissing"
    NAMESPACE_NOT_FOUND = "NamespaceNotFound"
    KIND_NOT_FOUND = "KindNotFound"
    INVALID_MANIFEST = "InvalidManifest"
    INVALID_PROFILE = "InvalidProfile"
    LABEL_MISSING = "LabelMissing"
    RIGHT_MISSING = "RightMissing"
    OBJECT_REFUSED = "ObjectRefused"
    API_ERROR = "ApiError"
    UNAUTHORIZED = "Unauthorized"
    TIMEOUT = "Timeout"
    COMPONENT_ERROR = "ComponentError"


class WaitReason(StrEnum):
    """Why a component has neither finished nor failed."""

    WRITES_BLOCKED = "WritesBlocked"
    DELETION_PENDING = "DeletionPending"
    NAMESPACE_CHANGED = "NamespaceChanged"
    API_UNREACHABLE = "ApiUnreachable"
    COMPONENT_BUSY = "ComponentBusy"
    CANCELLED = "Cancelled"
    PROFILES_UNREADABLE = "ProfilesUnreadable"
    PROFILE_CHANGED = "ProfileChanged"


class HoldReason(StrEnum):
    """Why a removal may not start, or why access is not given yet. Holds are shown in this order."""

    MASS_REMOVAL = "MassRemoval"
    SETTING_CHANGED = "SettingChanged"
    DATABASE_RESTORED = "DatabaseRestored"
    STILL_SERVED = "StillServed"
    PROFILE_REMOVAL = "ProfileRemoval"
    COMPONENT_REMOVAL = "ComponentRemoval"
    PROFILE_ACCESS = "ProfileAccess"


class NoticeReason(StrEnum):
    """The reason of a notice, which is about a namespace that is not managed."""

    NOT_LABELLED = "NotLabelled"
    FAULTS_FOUND = "FaultsFound"
    OFFBOARDED = "Offboarded"
    STILL_ROUTED = "StillRouted"
    PROTECTED_NAMESPACE = "ProtectedNamespace"
    STRAY_OBJECTS = "StrayObjects"
    TERMINATION_BLOCKED = "TerminationBlocked"
    NAMESPACE_NOT_FOUND = "NamespaceNotFound"
