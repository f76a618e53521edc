"""The rights that nsdash's own account needs. Those to read follow from the kinds that are declared."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from controller.components import roles
from controller.components.catalog import kinds_read
from controller.components.roles import rule
from controller.config import Config
from controller.contract.component import Component
from controller.contract.proof import role_name
from controller.kube import leases
from controller.kube.paths import Manifest
from controller.profiles.kinds import DEFINITION, GROUP
from controller.tenant_status import kinds as statuses

RBAC_GROUP = "rbac.authorization.k8s.io"
OUR_ROLES = [role_name(account) for account in roles.RULES]
_TRIGGER_ROLES = [role_name(account) for account in roles.TRIGGER_ACCOUNTS]
READING = ("get", "list", "watch")
TO_WRITE = ("get", "create", "patch", "delete")  # What `ensure` and `remove` send.
TO_WATCH = ("list", "watch")

_REVIEWS = rule(
    "authorization.k8s.io", "localsubjectaccessreviews subjectaccessreviews", "create"
)  # They store nothing.
# What the built-in components write. docs/reference/security.md says what each is for.
_WRITING = [
    rule("fission.io", "fissiontenants", "create delete"),
    rule("", "serviceaccounts", "create"),  # Kubernetes cannot limit `create` by name.
    rule("", "serviceaccounts", "delete", " ".join(roles.POD_ACCOUNTS)),
    rule(RBAC_GROUP, "rolebindings", "create"),
    rule(RBAC_GROUP, "rolebindings", "patch delete", " ".join(OUR_ROLES)),
    rule(RBAC_GROUP, "clusterroles", "bind", " ".join(OUR_ROLES)),
    _REVIEWS,
]
# What profiles may have with no further grant. `doctor` asks for these only where a profile uses them.
_FOR_PROFILES = [
    rule(GROUP, "tenantprofiles/status", "patch"),
    rule("apiextensions.k8s.io", "customresourcedefinitions", "get", DEFINITION),
    rule("", "limitranges resourcequotas", " ".join((*TO_WRITE, *TO_WATCH))),
    rule("networking.k8s.io", "networkpolicies", " ".join((*TO_WRITE, *TO_WATCH))),
]
# Without it nsdash goes on, and `doctor` warns.
_FOR_THE_LEASE = rule(leases.GROUP, "leases", " ".join(leases.VERBS), leases.NAME)
# Without these too nsdash goes on, and `doctor` warns.
_TO_PUBLISH = [
    rule(statuses.GROUP, statuses.PLURAL, "list watch create"),
    rule(statuses.GROUP, statuses.PLURAL, "delete", statuses.NAME),
    rule(statuses.GROUP, f"{statuses.PLURAL}/status", "patch", statuses.NAME),
    rule("", "events", "create"),
]


def to_bind(names: Iterable[str]) -> list[Manifest]:
    """For profiles to bind these ClusterRoles. Their bindings can have any name, so that cannot be limited."""
    return [rule(RBAC_GROUP, "clusterroles", "bind", " ".join(names)), rule(RBAC_GROUP, "rolebindings", "patch delete")]


@dataclass(frozen=True)
class Right:
    verb: str
    resource: str  # With its group, as in `deployments.apps`.
    name: str = ""
    namespace: str = ""
    optional: bool = False  # Without it nsdash goes on, and says what it cannot check.

    def __str__(self) -> str:
        return f"{self.verb} {self.resource}"


def needed(components: Iterable[Component], config: Config) -> list[Right]:
    """To read every declared kind, and for the built-in components to write."""
    optional: dict[tuple[str, str], bool] = {}
    for declared in kinds_read(components, config):
        for verb in declared.kind.verbs:
            key = (verb, declared.kind.resource)
            optional[key] = optional.get(key, True) and declared.kind.optional
    rights = [Right(verb, resource, optional=each) for (verb, resource), each in optional.items()]
    if config.observe:  # Without the reviews, Fission's access is listed as unchecked.
        return [*rights, *(replace(each, optional=True) for each in _rights_in([_REVIEWS]))]
    return [*rights, *(replace(each, optional=each.name in _TRIGGER_ROLES) for each in _rights_in(_WRITING))]


def to_publish() -> list[Right]:
    """To keep each tenant's TenantStatus, and to send Events."""
    return _rights_in(_TO_PUBLISH)


def _rights_in(rules: Iterable[Manifest]) -> list[Right]:
    rights = []
    for each in rules:
        for resource in each["resources"]:
            plural, slash, subresource = resource.partition("/")
            qualified = f"{plural}.{each['apiGroups'][0]}".rstrip(".") + slash + subresource
            rights += [
                Right(verb, qualified, name) for verb in each["verbs"] for name in each.get("resourceNames", [""])
            ]
    return rights


def controller_rules(components: Iterable[Component], config: Config) -> list[Manifest]:
    components = list(components)
    rights = [Right(verb, each.kind.resource) for each in kinds_read(components, config) for verb in each.kind.verbs]
    for component in components:
        rights += [Right(verb, kind.resource) for kind in component.writes for verb in (*TO_WRITE, *TO_WATCH)]
    if config.observe:
        return [*_only_reading([*as_rules(rights), *_FOR_PROFILES, _FOR_THE_LEASE]), _REVIEWS]
    return [*as_rules(rights), *_WRITING, *_FOR_PROFILES, _FOR_THE_LEASE, *_TO_PUBLISH]


def _only_reading(rules: Iterable[Manifest]) -> list[Manifest]:
    reduced = [each | {"verbs": [verb for verb in each["verbs"] if verb in READING]} for each in rules]
    return [each for each in reduced if each["verbs"]]


def as_rules(rights: Iterable[Right]) -> list[Manifest]:
    """As few RBAC rules as say the same, for all names."""
    verbs: defaultdict[str, set[str]] = defaultdict(set)
    for right in rights:
        verbs[right.resource].add(right.verb)
    plurals: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for resource in sorted(verbs):
        plural, _, group = resource.partition(".")
        plurals[group, " ".join(sorted(verbs[resource]))].append(plural)
    return [rule(group, " ".join(names), allowed) for (group, allowed), names in sorted(plurals.items())]
