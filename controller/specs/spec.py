"""One object of a spec file, reduced to the fields that may leave the user's machine."""

import base64
import re
from dataclasses import dataclass, field
from typing import Any

from controller.findings import Finding
from controller.fission.kinds import TENANT_KINDS
from controller.kube.kinds import IGNORE
from controller.kube.objects import may_keep_annotation
from controller.kube.paths import Manifest
from controller.kube.reader import Reader, safe_text

MOST_SPECS = 2000
_KIND, _FISSION_GROUP = (
    re.compile(r"[A-Z][A-Za-z0-9]{0,62}"),
    re.compile(r"([a-z0-9.-]{1,200}\.)?fission\.io/v[a-z0-9]{1,20}"),
)
CLUSTER_KINDS = tuple(each.kind.api_kind for each in TENANT_KINDS)  # The kinds in spec files that reach the cluster.
NAMED_BY_FUNCTIONS = ("ConfigMap", "Secret")
# Only Fission's command line reads these two. They have a `name`, and no `metadata`.
DEPLOYMENT_CONFIG, UPLOAD = "DeploymentConfig", "ArchiveUploadSpec"
GUARD_RAILS = ("LimitRange", "ResourceQuota")
NAMESPACE, FISSION_TENANT, PROFILE = "Namespace", "FissionTenant", "TenantProfile"
CLUSTER_SCOPED = (NAMESPACE, FISSION_TENANT, PROFILE)
NAMESPACED_KINDS = (*CLUSTER_KINDS, *NAMED_BY_FUNCTIONS, *GUARD_RAILS)
KNOWN_KINDS = (*NAMESPACED_KINDS, DEPLOYMENT_CONFIG, UPLOAD, *CLUSTER_SCOPED)
_ALWAYS_ALLOWED = ("apiVersion", "kind", "metadata", "spec")
TOP_LEVEL = (*_ALWAYS_ALLOWED, "status")
METADATA = (
    *("name", "namespace", "labels", "annotations", "generateName", "finalizers", "ownerReferences", "managedFields"),
    *("uid", "resourceVersion", "generation", "selfLink"),
    *("creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"),
)
# These may hold credentials. The rules need to know only that a list is there, and which of a map's values are no text.
_FIELDS_NOT_SENT = ("buildcmd", "httpheaders")
_LISTS_NOT_SENT = ("env", "envfrom", "args", "command")
_MAPS_NOT_SENT = ("annotations", "metadata")
# One of these is sent in place of a Package's code.
SOME_CODE, TOO_LARGE, NOT_BASE64 = "eA==", "too large", "not base64"
_LARGEST_LITERAL = 256 * 1024


@dataclass(frozen=True)
class Spec:
    manifest: Manifest
    file: str
    line: int
    # All of it, for a dry run. It is never sent to nsdash.
    document: Manifest = field(default_factory=dict, repr=False, compare=False)

    @property
    def kind(self) -> str:
        return str(self.manifest.get("kind"))

    @property
    def name(self) -> str:
        return self._text("name") if self.kind not in (DEPLOYMENT_CONFIG, UPLOAD) else str(self.manifest.get("name"))

    @property
    def namespace(self) -> str:
        return self._text("namespace")

    @property
    def title(self) -> str:
        return f"{self.kind}/{self.name}"

    @property
    def is_generated(self) -> bool:
        """True if Fission's command line wrote the object. It writes `creationTimestamp: null`, and people do not."""
        metadata = self.manifest.get("metadata")
        return isinstance(metadata, dict) and metadata.get("creationTimestamp", "") is None

    @property
    def as_stored(self) -> Manifest:
        """For a projection, which counts on the metadata that the API server guarantees."""
        annotations = Reader(self.manifest).mapping("metadata.annotations")
        return self.manifest | {
            "metadata": {"name": self.name, "namespace": self.namespace, "annotations": annotations}
        }

    def _text(self, name: str) -> str:
        metadata = self.manifest.get("metadata")
        return str(metadata.get(name) or "") if isinstance(metadata, dict) else ""


@dataclass(frozen=True)
class LocatedFinding:
    """A finding, and the object of the files that causes it."""

    finding: Finding
    spec: Spec
    namespace: str = ""


def strip_manifest(manifest: Manifest) -> Manifest:
    """The manifest as it is sent to the server: without code, a Secret's content, a variable's value or a status."""
    kind, metadata = manifest["kind"], manifest.get("metadata")
    if kind in (DEPLOYMENT_CONFIG, UPLOAD):
        return {"kind": kind, "name": str(manifest.get("name"))}
    if isinstance(metadata, dict):
        metadata = _stripped_metadata(kind, metadata)
    if kind in (*NAMED_BY_FUNCTIONS, NAMESPACE):
        return {"kind": kind, "metadata": metadata}
    if kind not in KNOWN_KINDS:
        return {"apiVersion": manifest["apiVersion"], "kind": kind, "metadata": metadata}
    if kind == PROFILE:
        return {"kind": kind, "metadata": metadata, "spec": _without_secrets(manifest.get("spec"))}
    spec = _trimmed(manifest.get("spec"))
    if kind == "Function" and isinstance(spec, dict):
        spec |= _variables_without_values(Reader(manifest))
    return {"kind": kind, "metadata": metadata, "spec": spec} | _unknown_names(manifest, _ALWAYS_ALLOWED)


def _stripped_metadata(kind: str, metadata: Manifest) -> Manifest:
    kept: Manifest = {name: metadata[name] for name in ("name", "namespace", "creationTimestamp") if name in metadata}
    raw = Reader(metadata)
    if "labels" in metadata:
        kept["labels"] = _trimmed(metadata["labels"], "labels")
    if "annotations" in metadata:
        kept["annotations"] = _trimmed(metadata["annotations"], "annotations")
    for key, value in raw.mapping("annotations").items():
        if isinstance(value, str) and (key == IGNORE or (kind == NAMESPACE and may_keep_annotation(key, value))):
            kept["annotations"][key] = value  # Profiles fill in a namespace's annotations.
    return kept | _unknown_names(metadata, METADATA)


def _unknown_names(mapping: Manifest, known: tuple[str, ...]) -> Manifest:
    return {name: None for name in mapping if name not in known}


def _without_secrets(spec: Any) -> Any:
    """A profile is sent whole, so that nsdash can tell what changes. It may not have a Secret in any case."""
    if not isinstance(spec, dict) or not isinstance(spec.get("objects"), list):
        return spec

    def harmless(each: Any) -> Any:
        if isinstance(each, dict) and str(each.get("kind")).lower() == "secret":
            return {name: each.get(name) for name in ("apiVersion", "kind")} | {"metadata": {"name": "secret"}}
        return each

    return spec | {"objects": [harmless(each) for each in spec["objects"]]}


def is_of_an_unknown_kind(manifest: Manifest) -> bool:
    """True for an object of one of Fission's API groups whose kind nsdash has not met."""
    kind, version = manifest.get("kind"), manifest.get("apiVersion")
    return (
        isinstance(kind, str)
        and kind not in KNOWN_KINDS
        and bool(_KIND.fullmatch(kind) and _FISSION_GROUP.fullmatch(str(version)))
    )


def _variables_without_values(raw: Reader) -> Manifest:
    """The names in a Function's own spec.env, and the ConfigMaps and Secrets that it and spec.envFrom refer to."""
    kept = {"env": ("name", "valueFrom"), "envFrom": ("configMapRef", "secretRef")}
    return {
        name: [{key: _trimmed(each.raw[key], key) for key in keys if key in each.raw} for each in entries]
        for name, keys in kept.items()
        if (entries := raw.each(f"spec.{name}"))
    }


def _trimmed(value: Any, name: str = "") -> Any:
    word = name.lower()  # Fission's command line takes a field's name in any case.
    if word in _LISTS_NOT_SENT:
        return [{}][: len(value)] if isinstance(value, list) else None
    if word in _MAPS_NOT_SENT:
        return (
            {key: 0 for key, each in value.items() if not isinstance(each, str | None)}
            if isinstance(value, dict)
            else None
        )
    if word == "volumes" and isinstance(value, list):
        return [{"hostPath": {}} if isinstance(each, dict) and "hostPath" in each else {} for each in value]
    if word == "container" and isinstance(value, dict):
        value = {key: each for key, each in value.items() if key in ("name", "securityContext", "resources")}
    if isinstance(value, dict):
        if word in ("functionweights", "states", "labels"):  # Their keys are names.
            return {key: _trimmed(each) for key, each in value.items()}
        return {key: _trimmed(each, key) for key, each in value.items() if key.lower() not in _FIELDS_NOT_SENT}
    if isinstance(value, list):
        return [_trimmed(each, name) for each in value]
    if isinstance(value, int) and abs(value) >= 2**63:
        return str(value)
    if word == "literal" and value:
        return _in_place_of_code(str(value))
    if word == "url" and isinstance(value, str) and value and not value.startswith("archive://"):
        return "https://archive.invalid/"  # The real URL may hold a signature.
    return safe_text(name, value) if isinstance(value, str) else value


def _in_place_of_code(literal: str) -> str:
    if literal == TOO_LARGE:  # The server strips what it gets once more.
        return literal
    try:
        code = base64.b64decode(re.sub(r"[\r\n]", "", literal), validate=True)
    except ValueError:
        return NOT_BASE64
    return TOO_LARGE if len(code) > _LARGEST_LITERAL else SOME_CODE
