"""One object of a spec file, reduced to the fields that may leave the user's machine."""

import re
from dataclasses import dataclass
from typing import Any

from controller.findings import Finding
from controller.fission.kinds import TENANT_KINDS
from controller.kube.kinds import IGNORE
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
KNOWN_KINDS = (*CLUSTER_KINDS, *NAMED_BY_FUNCTIONS, DEPLOYMENT_CONFIG, UPLOAD)
# No judge reads these, and they may hold credentials.
_FIELDS_NOT_SENT = (
    "env",
    "envFrom",
    "args",
    "command",
    "annotations",
    "metadata",
    "volumes",
    "buildcmd",
    "httpHeaders",
)


@dataclass(frozen=True)
class Spec:
    manifest: Manifest
    file: str
    line: int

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

    def _text(self, field: str) -> str:
        metadata = self.manifest.get("metadata")
        return str(metadata.get(field) or "") if isinstance(metadata, dict) else ""


@dataclass(frozen=True)
class LocatedFinding:
    """A finding, and the object of the files that causes it."""

    finding: Finding
    spec: Spec


def strip_manifest(manifest: Manifest) -> Manifest:
    """The manifest as it is sent to the server: without code, a Secret's content, a variable's value or a status."""
    kind, metadata = manifest["kind"], manifest.get("metadata")
    if kind in (DEPLOYMENT_CONFIG, UPLOAD):
        return {"kind": kind, "name": str(manifest.get("name"))}
    if isinstance(metadata, dict):
        annotations = metadata.get("annotations")
        metadata = {field: metadata[field] for field in ("name", "namespace", "creationTimestamp") if field in metadata}
        if isinstance(annotations, dict) and IGNORE in annotations:
            metadata["annotations"] = {IGNORE: _trimmed(annotations[IGNORE])}
    if kind in NAMED_BY_FUNCTIONS:
        return {"kind": kind, "metadata": metadata}
    if kind not in KNOWN_KINDS:
        return {"apiVersion": manifest["apiVersion"], "kind": kind, "metadata": metadata}
    spec = _trimmed(manifest.get("spec"))
    if kind == "Function" and isinstance(spec, dict):
        spec |= _variables_without_values(Reader(manifest))
    return {"kind": kind, "metadata": metadata, "spec": spec}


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
        field: [{key: _trimmed(each.raw[key], key) for key in keys if key in each.raw} for each in entries]
        for field, keys in kept.items()
        if (entries := raw.each(f"spec.{field}"))
    }


def _trimmed(value: Any, field: str = "") -> Any:
    if field == "container":  # Of an Environment's own container, the judges read only the name.
        return {"name": _trimmed(value["name"], "name")} if isinstance(value, dict) and "name" in value else None
    if isinstance(value, dict):
        if field in ("functionweights", "states"):  # Their keys are names.
            return {key: _trimmed(each) for key, each in value.items()}
        return {key: _trimmed(each, key) for key, each in value.items() if key not in _FIELDS_NOT_SENT}
    if isinstance(value, list):
        return [_trimmed(each, field) for each in value]
    if isinstance(value, int) and abs(value) >= 2**63:
        return str(value)
    if field == "literal" and value:
        return "eA=="
    if field == "url" and isinstance(value, str) and value and not value.startswith("archive://"):
        return "https://archive.invalid/"  # The real URL may hold a signature.
    return safe_text(field, value) if isinstance(value, str) else value
