"""How a kind is declared: one subclass of `KubeObject` says where its objects are and what is kept of each.

The watch, nsdash's RBAC, the chart and `doctor` all follow from that class, once a component names it in
`reads`. What is kept is called the object's projection. It is stored as JSON, and msgspec decodes that
straight into the class.

Users' components read stored projections as dicts. So a field that has been released keeps its name and has no
default, which makes sure that it is always written. A new field needs a default, since the rows of an upgraded
database lack it until the leader has listed the cluster.
"""

import logging
import re
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import Any, ClassVar, Self, TypeVar

import msgspec
import orjson

from controller.basics.digests import digest
from controller.basics.redaction import mask_credentials
from controller.basics.text import storable
from controller.kube.paths import Manifest, group_of, guess_plural
from controller.kube.reader import Reader

log = logging.getLogger(__name__)

MANAGED_BY = "app.kubernetes.io/managed-by"
OWNER = "nsdash"
# An object of a TenantProfile also has these two labels, so that it is known for one with no database.
PROFILE, ON_REMOVE, KEEP = "nsdash.io/profile", "nsdash.io/on-remove", "keep"
IGNORE = "nsdash.io/ignore"  # An annotation that lists reasons.
MOST_WRITERS, MOST_IGNORED = 4, 50
LONGEST_NAME = 300  # RBAC names have no limit, but an index key has.


class Availability(StrEnum):
    """What the leader's watch of a kind last came to."""

    WATCHED = "watched"
    ABSENT = "absent"  # Its CRD is not installed, so there is known to be no object.
    UNREADABLE = "unreadable"  # nsdash may not watch it, so nothing is known.


@dataclass(frozen=True)
class Kind:
    """Where some objects are in the API, and what nsdash needs in order to follow them."""

    api_version: str
    api_kind: str
    plural: str = ""  # If it is left out, the server's discovery is asked.
    selector: str = ""  # A label selector.
    verbs: tuple[str, ...] = ("list", "watch")
    # nsdash goes on without an optional kind and says what it cannot check. Without any other, it is stale.
    optional: bool = True
    crd: bool = False  # It may not be installed, which means that it has no objects.
    in_fission_namespace: bool = False  # Only there is it watched.
    names_only: bool = False  # The server is asked for metadata alone, and not even a hash of that is kept.
    only_with: str = ""  # A switch of `Config`. While it is off, the kind is neither watched nor granted.
    journaled: bool = False  # Its changes go into the history, so who wrote its spec is kept.
    alias: str = ""  # Tells apart two declarations of one kind of the API, such as pods and builders' pods.
    field_selector: str = ""

    @property
    def query(self) -> dict[str, str]:
        """The parameters of its list and its watch."""
        selectors = {"labelSelector": self.selector, "fieldSelector": self.field_selector}
        return {name: selector for name, selector in selectors.items() if selector}

    @property
    def name(self) -> str:
        """What its projections are stored under, and what `snapshot.get` calls it."""
        return self.alias or self.api_kind

    @property
    def group(self) -> str:
        return group_of(self.api_version)

    @property
    def resource(self) -> str:
        """As RBAC names it where there is no server to ask, such as `deployments.apps`."""
        return f"{self.plural or guess_plural(self.api_kind)}.{self.group}".rstrip(".")


class KubeObject(msgspec.Struct, kw_only=True, omit_defaults=True):
    """The projection of one object. `project` fills in the fields that every kind has."""

    kind: ClassVar[Kind]

    namespace: str = ""  # That it is filed under, which is "" for most cluster-scoped objects.
    name: str = ""
    uid: str = ""
    created: int = 0
    deleting: int = 0  # Since when.
    finalizers: list[str] = []  # Only while it is being deleted.
    invalid: list[str] = []  # The paths of fields that had the wrong type.
    # Other namespaces that it refers to, which `read` sets. They are in its tenant's snapshot, and concern it.
    foreign: list[str] = []
    ignores: list[str] = []  # The reasons in its annotation, in lower case.
    ours: bool = False  # It has nsdash's label.
    revision: str = ""  # Of one of ours: changes whenever anything but its status does.
    made_for: str = ""  # Of one of ours: the TenantProfile that wanted it.
    outlives: bool = False  # That profile keeps it after offboarding.
    # Of a journaled kind: `metadata.generation`, and when each field manager that has a part of its spec last wrote.
    spec_generation: int = 0
    writers: dict[str, str] = {}

    @classmethod
    def read(cls, raw: Reader) -> Self | None:
        """Keep what the judges need of one object, or return None if it is of no interest."""
        return cls()

    @property
    def title(self) -> str:
        """As findings and kubectl name it, such as `Function/hello`."""
        return f"{self.kind.api_kind}/{self.name}"

    def whole_fields(self) -> Manifest:
        """The top-level fields that are kept exactly as they are. A manifest of only these is compared unread."""
        return {}


T = TypeVar("T", bound=KubeObject)


def project(kind: type[T], raw: Manifest) -> T | None:
    """The projection of an object as the server sent it. None for one that is of no interest."""
    reader, metadata = Reader(raw), raw["metadata"]
    try:
        seen = kind.read(reader)
    except Exception:  # A `read` of a user's own met a value that it did not expect. That must stop no watch.
        seen = _unread(kind, metadata)
        reader.invalid.append("spec")
    if seen is None:
        return None
    seen.namespace = seen.namespace or metadata.get("namespace", "")
    seen.name = storable(metadata["name"], LONGEST_NAME)
    seen.uid = metadata.get("uid", "")
    seen.created = reader.time("metadata.creationTimestamp")
    seen.ignores = _ignored_reasons(metadata)
    if is_ours(raw) and not kind.kind.names_only:
        seen.ours = True
        seen.revision = seen.revision or revision_of(raw)
        seen.made_for, seen.outlives = profile_of(raw), outlives_removal(raw)
    if kind.kind.journaled:
        seen.spec_generation, seen.writers = metadata.get("generation", 0), _spec_writers(metadata)
    if metadata.get("deletionTimestamp"):
        seen.deleting = reader.time("metadata.deletionTimestamp")
        seen.finalizers = reader.sequence("metadata.finalizers")
    seen.invalid = sorted(set(reader.invalid))
    return seen


def _ignored_reasons(metadata: Manifest) -> list[str]:
    annotations = metadata.get("annotations")
    text = annotations.get(IGNORE) if isinstance(annotations, dict) else None
    words = re.split(r"[,;\s]+", text.lower()) if isinstance(text, str) else ()
    return sorted({word for word in words if re.fullmatch(r"[a-z][a-z0-9]{0,99}", word)})[:MOST_IGNORED]


def _spec_writers(metadata: Manifest) -> dict[str, str]:
    entries = [each for each in metadata.get("managedFields") or () if "f:spec" in (each.get("fieldsV1") or ())]
    newest = sorted(entries, key=lambda each: each.get("time") or "")[-MOST_WRITERS:]
    return {storable(each.get("manager") or "", 128): each.get("time") or "" for each in newest}


def _unread(kind: type[T], metadata: Manifest) -> T | None:
    """The object with nothing but its metadata, so that a judge can still report it."""
    try:
        return kind.read(Reader({"metadata": metadata}))
    except Exception as error:
        cause = mask_credentials(repr(error))
        log.warning("Leaving out %s %r, which cannot be read: %s", kind.kind.name, metadata["name"], cause)
        return None


def is_ours(raw: Manifest) -> bool:
    return (raw["metadata"].get("labels") or {}).get(MANAGED_BY) == OWNER


def profile_of(raw: Manifest) -> str:
    return str((raw["metadata"].get("labels") or {}).get(PROFILE, ""))


def outlives_removal(raw: Manifest) -> bool:
    return bool(profile_of(raw)) and raw["metadata"]["labels"].get(ON_REMOVE) == KEEP


def revision_of(raw: Manifest) -> str:
    """A short text that changes whenever anything but the object's status does."""
    if raw.get("kind") == "Secret":  # A short password could be guessed from a hash.
        return str(raw["metadata"]["resourceVersion"])
    # The items of a list have no `apiVersion` or `kind`, and those of a watch have.
    content = {name: value for name, value in raw.items() if name not in ("apiVersion", "kind", "metadata", "status")}
    metadata = raw["metadata"]
    return digest([content, metadata.get("labels"), metadata.get("annotations")], 8)


def encode(seen: KubeObject) -> str:
    """Equal projections give equal text, so the leader tells a real change by comparing strings."""
    fields: dict[str, Any] = msgspec.to_builtins(seen)
    fields.update(kind=seen.kind.name, namespace=seen.namespace, name=seen.name, uid=seen.uid, created=seen.created)
    if seen.deleting:
        fields["finalizers"] = seen.finalizers
    return orjson.dumps(fields, option=orjson.OPT_SORT_KEYS).decode()


def decode(kind: type[T], stored: str) -> T:
    seen: T = _decoder(kind).decode(stored)
    return seen


@cache
def _decoder(kind: type[KubeObject]) -> msgspec.json.Decoder:
    return msgspec.json.Decoder(kind)
