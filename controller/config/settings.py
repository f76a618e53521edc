"""The controller's settings. docs/reference/settings.md describes each one."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from controller.config import environment as parse
from controller.config.choices import Mode, Strategy, TrafficSource
from controller.config.environment import Environment
from controller.config.selector import Selector, label_key

LISTED = "(listed)"  # What `wanted_by` returns for a namespace that a FISSION_* variable names.
FORK_SELECTOR = Selector.parse("fission.io/managed=true")


@dataclass(frozen=True)
class Config:
    kubeconfig: str = ""
    context: str = ""
    selector: Selector = FORK_SELECTOR
    default_namespace: str = ""
    resource_namespaces: tuple[str, ...] = ()
    function_namespace: str = ""
    builder_namespace: str = ""
    removal_strategy: Strategy = Strategy.DISPATCH_REMOVE
    removal_grace: float = 30
    removal_hold: int = 10
    reconcile_interval: float = 30
    component_timeout: float = 10
    components: tuple[str, ...] = ()
    fission_namespace: str = "fission"
    fission_mode: Mode = Mode.UNKNOWN
    storagesvc_url: str = ""
    storagesvc_key: str = field(default="", repr=False)
    check_secrets: bool = False
    owner_label: str = ""
    observe: bool = False
    api_concurrency: int = 32
    history_retention: float = 90 * 86400
    cluster_name: str = ""
    dashboard_url: str = ""  # For links in notifications.
    notify_urls: tuple[str, ...] = field(default=(), repr=False)
    notify_config: str = ""  # The path of a file in Apprise's format.
    notify_after: float = 60
    notify_severity: str = "warning"  # The lowest severity that is announced.
    traffic: TrafficSource = TrafficSource.PROXY
    traffic_interval: float = 15
    traffic_window: float = 300
    traffic_min_failures: int = 3
    traffic_error_percent: float = 50
    traffic_warning_percent: float = 5

    @classmethod
    def read(cls, env: Environment) -> "Config":
        name, positive = parse.namespace_name, parse.positive_duration
        strategy = parse.one_of(*Strategy)
        mode = parse.one_of("auto", *(each for each in Mode if each != Mode.UNKNOWN))
        return cls(
            kubeconfig=env.get("KUBECONFIG", str, ""),
            context=env.get("NSDASH_CONTEXT", str, ""),
            selector=env.get("NSDASH_SELECTOR", Selector.parse, cls.selector),
            default_namespace=env.get("FISSION_DEFAULT_NAMESPACE", name, ""),
            resource_namespaces=env.get("FISSION_RESOURCE_NAMESPACES", parse.namespace_names, ()),
            function_namespace=env.get("FISSION_FUNCTION_NAMESPACE", name, ""),
            builder_namespace=env.get("FISSION_BUILDER_NAMESPACE", name, ""),
            removal_strategy=Strategy(env.get("NSDASH_REMOVAL_STRATEGY", strategy, str(cls.removal_strategy))),
            removal_grace=env.get("NSDASH_REMOVAL_GRACE", parse.duration, cls.removal_grace),
            removal_hold=env.get("NSDASH_REMOVAL_HOLD", parse.whole_number(0), cls.removal_hold),
            reconcile_interval=env.get("NSDASH_RECONCILE_INTERVAL", positive, cls.reconcile_interval),
            component_timeout=env.get("NSDASH_COMPONENT_TIMEOUT", positive, cls.component_timeout),
            components=env.get("NSDASH_COMPONENTS", parse.words, ()),
            fission_namespace=env.get("NSDASH_FISSION_NAMESPACE", name, cls.fission_namespace),
            fission_mode=Mode(env.get("NSDASH_FISSION_MODE", mode, "auto")),
            storagesvc_url=env.get("NSDASH_STORAGESVC_URL", parse.http_url, ""),
            storagesvc_key=env.secret("NSDASH_STORAGESVC_KEY"),
            check_secrets=env.get("NSDASH_CHECK_SECRETS", parse.switch, False),
            owner_label=env.get("NSDASH_OWNER_LABEL", label_key, ""),
            observe=env.get("NSDASH_OBSERVE", parse.switch, False),
            api_concurrency=env.get("NSDASH_API_CONCURRENCY", parse.whole_number(1), cls.api_concurrency),
            history_retention=env.get("NSDASH_HISTORY_RETENTION", parse.duration, cls.history_retention),
            cluster_name=env.get("NSDASH_CLUSTER_NAME", str, ""),
            dashboard_url=env.get("NSDASH_PUBLIC_URL", parse.http_url, ""),
            notify_urls=parse.secret_words(env.secret("NSDASH_NOTIFY_URLS")),
            notify_config=env.get("NSDASH_NOTIFY_CONFIG", str, ""),
            notify_after=env.get("NSDASH_NOTIFY_AFTER", parse.duration, cls.notify_after),
            notify_severity=env.get("NSDASH_NOTIFY_SEVERITY", parse.one_of("warning", "error"), cls.notify_severity),
            traffic=_traffic_source(env),
            traffic_interval=env.get("NSDASH_TRAFFIC_INTERVAL", positive, cls.traffic_interval),
            traffic_window=env.get("NSDASH_TRAFFIC_WINDOW", positive, cls.traffic_window),
            traffic_min_failures=env.get(
                "NSDASH_TRAFFIC_MIN_FAILURES", parse.whole_number(1), cls.traffic_min_failures
            ),
            traffic_error_percent=env.get("NSDASH_TRAFFIC_ERROR_PERCENT", parse.percent, cls.traffic_error_percent),
            traffic_warning_percent=env.get(
                "NSDASH_TRAFFIC_WARNING_PERCENT", parse.percent, cls.traffic_warning_percent
            ),
        )

    @property
    def listed(self) -> set[str]:
        """Namespaces that are managed with or without the label."""
        return {self.default_namespace, *self.resource_namespaces} - {""}

    def is_protected(self, name: str) -> bool:
        """True for a system namespace, which a label never onboards."""
        return name == self.fission_namespace or name.startswith("kube-")

    def wanted_by(self, name: str, labels: Mapping[str, str]) -> str:
        """The setting that makes this namespace managed, or "" if none does."""
        if self.selector.matches(labels) and not self.is_protected(name):
            return str(self.selector)
        return LISTED if name in self.listed else ""

    def owner_of(self, labels: Mapping[str, str]) -> str:
        """The team that owns a namespace with these labels, or "" if they name none."""
        return labels.get(self.owner_label, "")[:63]

    def function_namespace_of(self, name: str) -> str:
        """The namespace where a tenant's function pods run. Fission moves them only for the tenant `default`."""
        if name == "default" and self.function_namespace:
            return self.function_namespace
        return name

    def builder_namespace_of(self, name: str) -> str:
        """The namespace where a tenant's builder pods run. It does not depend on where the function pods run."""
        if name == "default" and self.builder_namespace:
            return self.builder_namespace
        return name

    def homes(self, name: str) -> set[str]:
        """Every namespace that holds objects for this tenant."""
        return {name, self.function_namespace_of(name), self.builder_namespace_of(name)}

    def tenants_of(self, home: str) -> set[str]:
        """Every tenant that may have objects in this namespace."""
        return {home, "default"} if home in self.homes("default") else {home}


def _traffic_source(env: Environment) -> TrafficSource:
    chosen = env.get("NSDASH_TRAFFIC", parse.one_of("auto", *TrafficSource), "auto")
    if chosen != "auto":
        return TrafficSource(chosen)
    # With a kubeconfig, a pod may be watching another cluster, whose addresses mean something else here.
    has_a_kubeconfig = env.get("KUBECONFIG", str, "") or env.get("NSDASH_CONTEXT", str, "")
    in_the_cluster = env.get("KUBERNETES_SERVICE_HOST", str, "") and not has_a_kubeconfig
    return TrafficSource.DIRECT if in_the_cluster else TrafficSource.PROXY
