"""The projection of a TenantProfile, which is validated as it is read."""

import re
from collections.abc import Mapping
from typing import Any, Self

import msgspec
from msgspec.structs import replace

from controller.basics.digests import digest
from controller.basics.text import storable
from controller.config.selector import Requirement, Selector
from controller.kube.kinds import KEEP, MANAGED_BY, ON_REMOVE, PROFILE, Kind, KubeObject
from controller.kube.objects import may_keep_annotation
from controller.kube.paths import Manifest, group_of, resource_path
from controller.kube.reader import Reader
from controller.profiles.templates import placeholder_errors, placeholders

GROUP = "nsdash.io"
DEFINITION = f"tenantprofiles.{GROUP}"
COLLECTION = resource_path(f"{GROUP}/v1alpha1", "tenantprofiles")
MOST_OBJECTS = 100
# Only the API server knows every cluster-scoped kind. These are refused without a request, so `plan` refuses them too.
_CLUSTER_SCOPED = ("Namespace", "ClusterRole", "ClusterRoleBinding", "FissionTenant", "TenantProfile")
_NEVER_WRITTEN = {
    ("", "secret"): "nsdash never handles a Secret's content",
    ("fission.io", "environment"): "nsdash never writes to an Environment",
}
_STORED_IN_FULL = {
    ("", "ResourceQuota"),
    ("", "LimitRange"),
    ("", "ServiceAccount"),
    ("networking.k8s.io", "NetworkPolicy"),
    ("policy", "PodDisruptionBudget"),
    ("rbac.authorization.k8s.io", "Role"),
    ("rbac.authorization.k8s.io", "RoleBinding"),
}
_NOT_IN_METADATA = ("finalizers", "ownerReferences", "generateName")
# Maps each selector operator to (takes values, is negated).
_OPERATORS = {"In": (True, False), "NotIn": (True, True), "Exists": (False, False), "DoesNotExist": (False, True)}


class Template(msgspec.Struct, omit_defaults=True):
    """One of a profile's objects, before a tenant's values are filled in.

    Templates are stored in the database, which must not hold a ConfigMap's content or a variable's value. So only the
    kinds in `_STORED_IN_FULL` keep their body. Other kinds get a stub: a hash of the body, and its placeholders. A
    worker that has to compare or write such an object reads the profile from the cluster.
    """

    api_version: str
    kind: str
    name: str
    body: Manifest = {}  # The rest of the manifest. Empty if there is a problem, so that no Secret is stored.
    problem: str = ""
    profile: str = ""
    keeps: bool = False  # Its profile has `onRemove: keep`.
    key: str = ""  # A hash of all of the above.
    is_stub: bool = False

    @classmethod
    def read(cls, given: Any, profile: str, *, keeps: bool) -> Self:
        """Parse and validate one entry of `spec.objects`. The result has the full body, not a stub."""
        raw = Reader(given if isinstance(given, dict) else {})
        found = cls(raw.text("apiVersion")[:200], raw.text("kind")[:100], raw.text("metadata.name"))
        found.profile, found.keeps = profile, keeps
        texts = {part: raw.mapping(f"metadata.{part}") for part in ("labels", "annotations")}
        body = {name: value for name, value in raw.raw.items() if name not in ("apiVersion", "kind", "status")}
        body["metadata"] = {part: dict(named) for part, named in texts.items() if named}
        found.problem = storable(found._problem(raw, texts) or next(placeholder_errors([found.name, body]), ""), 500)
        if not found.problem:
            found.body = body
        found.key = digest(msgspec.to_builtins(found))
        return found

    def to_store(self) -> Self:
        is_harmless = (group_of(self.api_version), self.kind) in _STORED_IN_FULL and not _has_a_credential(self.body)
        if self.problem or is_harmless:
            return self
        stub: Manifest = {"metadata": {}, "stub": [self.key, *placeholders(self.body)]}
        if self.kind == "RoleBinding":  # The leader has to know what it grants.
            stub |= {name: self.body.get(name) for name in ("roleRef", "subjects")}
        return replace(self, body=stub, is_stub=True)

    def _problem(self, raw: Reader, texts: Mapping[str, Manifest]) -> str:
        if raw.invalid:
            return f"{raw.invalid[0]} has the wrong type"
        if not (self.api_version and self.kind and self.name):
            return "it needs apiVersion, kind and metadata.name"
        if not re.fullmatch(
            r"([a-z0-9][-a-z0-9.]*/)?[a-z0-9]+ [A-Za-z][-A-Za-z0-9]*", f"{self.api_version} {self.kind}"
        ):
            return "its apiVersion or kind is not a plain name"
        if why := _NEVER_WRITTEN.get((group_of(self.api_version), self.kind.lower())):
            return why
        if self.kind in _CLUSTER_SCOPED:
            return IS_CLUSTER_SCOPED
        for field in _NOT_IN_METADATA:
            if field in raw.mapping("metadata"):
                return f"a profile cannot set metadata.{field}"
        for label in (MANAGED_BY, PROFILE, ON_REMOVE):
            if label in texts["labels"]:
                return f"nsdash sets the label {label} itself"
        not_text = [key for named in texts.values() for key, text in named.items() if not isinstance(text, str)]
        if not_text:
            return f"the value of {not_text[0]} needs quotes, since labels and annotations are text"
        return ""


IS_CLUSTER_SCOPED = "it is cluster-scoped, and a profile's objects are placed in the tenant"


class TenantProfile(KubeObject):
    # With no plural, discovery is asked first. So a CRD that is absent is not mistaken for a missing right.
    kind = Kind(f"{GROUP}/v1alpha1", "TenantProfile", verbs=("get", "list", "watch"), crd=True)

    generation: int
    terms: list[Requirement]
    keeps: bool
    templates: list[Template]
    problem: str = ""  # A problem with the whole profile, which then selects no namespace.
    status_hash: str = ""  # Others can write any text into a status, so the text is not stored.
    ready: tuple[str, str] = ("", "")  # The `status` and the `lastTransitionTime` of its Ready condition.
    resource_version: str = ""

    @classmethod
    def read(cls, raw: Reader) -> Self:
        terms, problem = _selector(raw)
        on_remove, objects = raw.text("spec.onRemove") or "delete", raw.sequence("spec.objects")
        if on_remove not in ("delete", KEEP):
            problem = "spec.onRemove is neither delete nor keep"
        if len(objects) > MOST_OBJECTS:
            problem = f"it has more than {MOST_OBJECTS} objects"
        if raw.invalid:
            problem = f"{raw.invalid[0]} has the wrong type"
        ready = next(iter(raw.each("status.conditions")), Reader({}))
        return cls(
            generation=raw.number("metadata.generation"),
            terms=terms,
            keeps=on_remove == KEEP,
            templates=[each.to_store() for each in full_templates(raw)],
            problem=problem,
            status_hash=digest(raw.mapping("status")),
            ready=(ready.text("status"), ready.text("lastTransitionTime")),
            resource_version=raw.text("metadata.resourceVersion"),
        )

    def selects(self, labels: Mapping[str, str]) -> bool:
        return not self.problem and all(term.matches(labels) for term in self.terms)

    @property
    def selector(self) -> str:
        return str(Selector(tuple(self.terms)))

    @property
    def version(self) -> str:
        """Identifies the spec. It also changes when the profile is deleted and created again."""
        return f"{self.uid[:8]}-{self.generation}"

    @property
    def problems(self) -> list[str]:
        """The problems that show without rendering the profile for a tenant."""
        problems = [self.problem] if self.problem else []
        return problems + [f"{each.kind}/{each.name}: {each.problem}" for each in self.templates if each.problem]


def _has_a_credential(body: Manifest) -> bool:
    """Check only the annotations: the kinds in `_STORED_IN_FULL` have no other free text."""
    annotations = body.get("metadata", {}).get("annotations", {})
    return not all(may_keep_annotation(key, text) for key, text in annotations.items())


def full_templates(profile: Reader) -> list[Template]:
    name, keeps = profile.text("metadata.name"), profile.text("spec.onRemove") == KEEP
    return [Template.read(each, name, keeps=keeps) for each in profile.sequence("spec.objects")[:MOST_OBJECTS]]


def _selector(raw: Reader) -> tuple[list[Requirement], str]:
    """Return the terms of `spec.namespaceSelector`, and a problem or "".

    One invalid term invalidates the whole selector, because skipping the term would select more namespaces.
    """
    labels = raw.mapping("spec.namespaceSelector.matchLabels")
    terms = [Requirement(key, (str(value),), False) for key, value in sorted(labels.items())]
    for each in raw.each("spec.namespaceSelector.matchExpressions"):
        values = tuple(map(str, each.sequence("values")))
        takes_values, negated = _OPERATORS.get(each.text("operator"), (None, False))
        if takes_values != bool(values) or not each.text("key"):
            return [], "its selector needs a key, and either In or NotIn with values or Exists or DoesNotExist without"
        terms.append(Requirement(each.text("key"), values, negated))
    return terms, ""
