"""Kubernetes's own kinds, as far as nsdash follows them for every tenant: namespaces, accounts, RBAC and quotas."""

from typing import Any, Self

import msgspec

from controller.basics.labelled_secrets import is_a_credential
from controller.basics.redaction import mask_credentials
from controller.kube.kinds import MANAGED_BY, OWNER, Kind, KubeObject, is_ours
from controller.kube.paths import Manifest
from controller.kube.quantities import amount, share_of
from controller.kube.reader import Reader

RBAC = "rbac.authorization.k8s.io/v1"
READ = ("get", "list", "watch")
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
LONGEST_ANNOTATION = 1024


class Condition(msgspec.Struct):
    type: str
    status: str
    reason: str
    message: str


def conditions_of(raw: Reader) -> list[Condition]:
    return [
        Condition(each.text("type"), each.text("status"), each.text("reason"), each.text("message"))
        for each in raw.each("status.conditions")
    ]


def may_keep_annotation(key: str, text: str) -> bool:
    """Profiles write annotations into objects, so one is kept exactly or not at all."""
    return len(text) <= LONGEST_ANNOTATION and not is_a_credential(key, text) and mask_credentials(text) == text


class KubeNamespace(KubeObject):
    """The cluster's object. nsdash's own record of it is the model `Namespace`."""

    # No selector: with one, a removed label would look just like a deletion.
    kind = Kind("v1", "Namespace", "namespaces", verbs=READ, optional=False)

    labels: dict[str, str]
    blockers: list[str]  # What Kubernetes says keeps it from being deleted.
    spec_finalizers: list[str] = []  # While it is being deleted, those besides Kubernetes's own.
    annotations: dict[str, str | None] = {}  # For profiles. None stands for one that is not kept.

    @classmethod
    def read(cls, raw: Reader) -> Self:
        finalizers = raw.sequence("spec.finalizers") if raw.text("metadata.deletionTimestamp") else []
        return cls(
            spec_finalizers=[name for name in finalizers if name != "kubernetes"],
            namespace=raw.text("metadata.name"),  # Filed under itself, beside its objects.
            labels=raw.mapping("metadata.labels"),
            annotations={
                key: text if may_keep_annotation(key, text) else None
                for key, text in raw.mapping("metadata.annotations").items()
                if key != LAST_APPLIED
            },
            blockers=[condition.message for condition in conditions_of(raw) if condition.status == "True"],
        )


class ServiceAccount(KubeObject):
    kind = Kind("v1", "ServiceAccount", "serviceaccounts", verbs=READ, optional=False)

    @classmethod
    def read(cls, raw: Reader) -> Self | None:
        wanted = raw.text("metadata.name").startswith("fission-") or is_ours(raw.raw)
        return cls() if wanted else None


class Subject(msgspec.Struct, omit_defaults=True, rename="camel"):
    kind: str = ""
    name: str = ""
    namespace: str = ""
    api_group: str = ""


class RoleRef(msgspec.Struct, omit_defaults=True, rename="camel"):
    kind: str = ""
    name: str = ""
    api_group: str = ""


class Binding(KubeObject, rename="camel"):
    role_ref: RoleRef
    subjects: list[Subject]

    @classmethod
    def read(cls, raw: Reader) -> Self | None:
        subjects = msgspec.convert(raw.sequence("subjects"), list[Subject])
        for_fission = any(subject.name.startswith("fission-") for subject in subjects)
        if not (for_fission or raw.text("metadata.name").startswith("nsdash-") or is_ours(raw.raw)):
            return None
        return cls(role_ref=msgspec.convert(raw.mapping("roleRef"), RoleRef), subjects=subjects)

    def whole_fields(self) -> Manifest:
        return {"roleRef": msgspec.to_builtins(self.role_ref), "subjects": msgspec.to_builtins(self.subjects)}


class RoleBinding(Binding):
    kind = Kind(RBAC, "RoleBinding", "rolebindings", verbs=READ, optional=False)


class ClusterRoleBinding(Binding):
    kind = Kind(RBAC, "ClusterRoleBinding", "clusterrolebindings", optional=False)


class ClusterRole(KubeObject):
    kind = Kind(RBAC, "ClusterRole", "clusterroles", verbs=READ, optional=False)

    rules: list[dict[str, Any]]  # Only ever compared. What they allow is asked of the server.

    @classmethod
    def read(cls, raw: Reader) -> Self | None:
        name = raw.text("metadata.name")
        wanted = name.startswith("nsdash-") or "fission" in name or is_ours(raw.raw)
        return cls(rules=raw.sequence("rules")) if wanted else None

    def whole_fields(self) -> Manifest:
        return {"rules": self.rules}


class RunningPod(KubeObject):
    """Any pod that has not ended, whoever made it. A tenant's guard rails outlast offboarding while it has one."""

    kind = Kind(
        "v1",
        "Pod",
        "pods",
        field_selector="status.phase!=Succeeded,status.phase!=Failed",
        names_only=True,
        alias="RunningPod",
    )


# Every pod counts against these. A quota on one of them also makes each pod ask for some of it.
_TAKEN_BY_EVERY_POD = (
    *("pods", "count/pods", "cpu", "memory"),
    *("requests.cpu", "requests.memory", "limits.cpu", "limits.memory"),
)


class QuotaUse(KubeObject):
    """The usage of any ResourceQuota, whoever created it. Only a change to `used_up` starts a round."""

    kind = Kind("v1", "ResourceQuota", "resourcequotas", alias="QuotaUse")

    hard: dict[str, str]
    used: dict[str, str]
    used_up: list[str] = []  # The resources that leave no room for another pod.
    fullest: float | None = None  # The highest share that is used of any resource. The list of tenants sorts by it.
    has_scopes: bool = False

    @classmethod
    def read(cls, raw: Reader) -> Self:
        hard, used = raw.mapping("status.hard"), raw.mapping("status.used")
        # A quota with scopes counts only some pods, and is often zero in order to forbid those.
        has_scopes = bool(raw.sequence("spec.scopes") or raw.each("spec.scopeSelector.matchExpressions"))
        used_up = [] if has_scopes else [each for each in _TAKEN_BY_EVERY_POD if _has_reached(used, hard, each)]
        shares = (share_of(used.get(resource, ""), limit) for resource, limit in hard.items())
        fullest = max((share for share in shares if share is not None), default=None)
        # The revision is constant, so that an edit that changes no field causes no database write.
        return cls(hard=hard, used=used, used_up=used_up, fullest=fullest, has_scopes=has_scopes, revision="-")


class Limit(msgspec.Struct, omit_defaults=True):
    type: str
    min: dict[str, str] = {}
    max: dict[str, str] = {}
    default: dict[str, str] = {}
    default_request: dict[str, str] = {}
    ratio: dict[str, str] = {}


class Limits(KubeObject):
    """What any LimitRange says of containers and pods. Only `check` reads it, so a change starts no round."""

    kind = Kind("v1", "LimitRange", "limitranges", alias="Limits")

    limits: list[Limit] = []

    @classmethod
    def read(cls, raw: Reader) -> Self:
        def limit(each: Reader) -> Limit:
            fields = ("min", "max", "default", "defaultRequest", "maxLimitRequestRatio")
            return Limit(each.text("type"), *({k: str(v) for k, v in each.mapping(f).items()} for f in fields))

        limits = [limit(each) for each in raw.each("spec.limits") if each.text("type") in ("Container", "Pod")]
        return cls(limits=limits, revision="-")


def _has_reached(used: dict[str, str], hard: dict[str, str], resource: str) -> bool:
    if resource not in used or resource not in hard:
        return False
    part, whole = amount(used[resource]), amount(hard[resource])
    return part is not None and whole is not None and part >= whole


class Owned(KubeObject):
    """One of nsdash's objects, of any kind that a component writes. Only that it exists, and its revision, are kept."""

    @staticmethod
    def of(api_version: str, api_kind: str) -> "type[Owned]":
        """The declaration of one such kind. It is watched by nsdash's label."""
        alias = Owned.alias(api_version, api_kind)
        kind = Kind(api_version, api_kind, selector=f"{MANAGED_BY}={OWNER}", alias=alias)
        return type(f"Owned{api_kind}", (Owned,), {"kind": kind})

    @staticmethod
    def alias(api_version: str, api_kind: str) -> str:
        """It has a slash, which the name of no declared kind has."""
        return f"{api_version}/{api_kind}"

    @staticmethod
    def is_alias(name: str) -> bool:
        return "/" in name

    @classmethod
    def read(cls, raw: Reader) -> Self:
        # Not even a hash of a Secret is kept, since a short password can be guessed from one.
        return cls(revision=raw.text("metadata.resourceVersion") if cls.kind.api_kind == "Secret" else "")
