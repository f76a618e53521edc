"""Reads kubeconfig files as kubectl does, and resolves one context to its cluster and user.

Every field of those entries is either declared below and obeyed, or refused by name. Any value may be a secret, so an
error names the entry and the field, and never quotes a value.

The `kubernetes` package's loader has these gaps:
- It skips the fields that it does not know, and takes a context whose user is missing as anonymous.
- Of several files, it takes `current-context` from the last one, where kubectl takes it from the first.
- It does not check types, so `insecure-skip-tls-verify: "false"` turns verification off.
- Its errors quote whole entries, tokens included.
"""

import json
import os
import re
from base64 import b64decode
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel


class Unusable(Exception):
    """The credentials cannot be used. The message continues "The kubeconfig cannot be used: ", and has no secret."""


class _StrictModel(BaseModel):
    model_config = ConfigDict(
        extra="forbid", strict=True, alias_generator=lambda name: name.replace("_", "-"), hide_input_in_errors=True
    )

    @model_validator(mode="before")
    @classmethod
    def _null_is_unset(cls, fields: object) -> object:
        if isinstance(fields, dict):
            return {name: value for name, value in fields.items() if value is not None}
        return fields


class ExecEnvVar(_StrictModel):
    name: str
    value: str = ""


class ExecConfig(_StrictModel):
    model_config = ConfigDict(alias_generator=to_camel)

    api_version: Literal["client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"]
    command: str = Field(min_length=1)
    args: list[str] = []
    env: list[ExecEnvVar] = []
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: Literal["Never", "IfAvailable", "Always", ""] = ""


class User(_StrictModel):
    token: str = ""
    token_file: str = Field("", alias="tokenFile")
    username: str = ""
    password: str = ""
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    plugin: ExecConfig | None = Field(None, alias="exec")
    as_user: str = Field("", alias="as")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}
    extensions: list[Any] = []


class Cluster(_StrictModel):
    server: str = ""
    tls_server_name: str = ""
    insecure_skip_tls_verify: bool = False
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: list[dict[str, Any]] = []
    api_version: str = ""  # kubectl ignores it, but some installers write it.


class Context(_StrictModel):
    cluster: str = ""
    user: str = ""
    namespace: str = ""
    extensions: list[Any] = []


@dataclass(frozen=True)
class ResolvedContext:
    """A context with its cluster and user looked up, and with their file paths made absolute."""

    name: str
    cluster: Cluster
    user: User
    namespace: str = ""


Documents = dict[Path, dict[str, Any]]
Section = TypeVar("Section", Cluster, User, Context)


def resolve_context(files: list[Path], context: str) -> ResolvedContext:
    """An empty `context` means the current one. Where several files set the same thing, the first file wins."""
    documents = {file: document for file in files if (document := _parse(file))}
    if not documents:
        raise Unusable("it is empty")
    for document in documents.values():
        context = context or str(document.get("current-context") or "")
    if not context:
        raise Unusable("it has no current context; pass --context")
    selected, _ = _find_entry(documents, Context, context)

    cluster, folder = _find_entry(documents, Cluster, selected.cluster)
    cluster.certificate_authority = _absolute(folder, cluster.certificate_authority)
    if not selected.user:
        return ResolvedContext(context, cluster, User.model_validate({}), selected.namespace)

    user, folder = _find_entry(documents, User, selected.user)
    user.token_file = _absolute(folder, user.token_file)
    user.client_certificate = _absolute(folder, user.client_certificate)
    user.client_key = _absolute(folder, user.client_key)
    if user.plugin and os.sep in user.plugin.command:  # A bare name is looked up on PATH.
        user.plugin.command = _absolute(folder, user.plugin.command)
    return ResolvedContext(context, cluster, user, selected.namespace)


def read_file_or_data(field: str, path: str, data: str = "") -> bytes:
    """The content of the file that a field names, or of its base64 `-data` form. It is empty if neither is set."""
    if path and data:
        raise Unusable(f"it has both `{field}` and `{field}-data`; keep one")
    if not path and not data:
        return b""
    try:
        found = Path(path).read_bytes() if path else b64decode("".join(data.split()), validate=True)
    except OSError as error:
        raise Unusable(f"the file that `{field}` names cannot be read: {error.strerror}") from None
    except ValueError:
        raise Unusable(f"`{field}-data` is not base64") from None
    if not found.strip():
        raise Unusable(f"`{field}` is empty")
    return found


def _parse(file: Path) -> dict[str, Any]:
    try:
        raw = file.read_bytes()
    except OSError as error:
        raise Unusable(f"{file} cannot be read: {error.strerror}") from None
    try:
        document = json.loads(raw)  # PyYAML refuses JSON that is indented with tabs.
    except ValueError:
        try:
            document = next(yaml.safe_load_all(raw), None)
        except (yaml.YAMLError, ValueError) as error:
            # The parser's own message may quote a token.
            mark = getattr(error, "problem_mark", None)
            where = f" on line {mark.line + 1}" if mark else ""
            raise Unusable(f"{file.name} is not valid YAML{where}") from None
    if document is not None and not isinstance(document, dict):
        raise Unusable(f"{file.name} is not a kubeconfig")
    return document or {}


def _find_entry(documents: Documents, model: type[Section], name: str) -> tuple[Section, Path]:
    """The cluster, user or context of this name, and the folder of the file that defines it."""
    kind = model.__name__.lower()
    known: list[str] = []
    for file, document in documents.items():
        entries = document.get(f"{kind}s") or []
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            raise Unusable(f"`{kind}s` is not a list of named entries")
        known += [str(entry.get("name")) for entry in entries]
        found = [entry for entry in entries if str(entry.get("name")) == name]
        if len(found) > 1:
            raise Unusable(f"it has more than one {kind} {name!r}")
        if found:
            return _validate(model, found[0], kind, name), file.absolute().parent
    raise Unusable(f"it has no {kind} {name!r} (it has: {', '.join(known) or 'none'})")


def _validate(model: type[Section], entry: dict[str, Any], kind: str, name: str) -> Section:
    for field in entry:
        if field not in ("name", kind):
            raise Unusable(f"{kind} {name!r} has {_field_name((field,))} outside its `{kind}` key; indent it")
    try:
        return model.model_validate(entry.get(kind) or {})
    except ValidationError as error:
        problem = error.errors()[0]
    field = _field_name(problem["loc"] or (kind,))
    if problem["loc"] == ("auth-provider",):
        raise Unusable(f"{kind} {name!r} has {field}, which nsdash does not support; use an `exec` plugin")
    if problem["type"] == "extra_forbidden":
        raise Unusable(f"{kind} {name!r} has {field}, which nsdash does not support; correct or remove it")
    raise Unusable(f"{field} of {kind} {name!r} is not valid: {problem['msg']}")


def _field_name(path: tuple[int | str, ...]) -> str:
    """A field's name for a message. A missing space makes `token:abc` a key, so an unusual key is not shown."""
    words = [part for part in path if isinstance(part, str)]
    if words and all(re.fullmatch(r"[A-Za-z_-]{1,32}", word) for word in words):
        return f"`{'.'.join(words)}`"
    return "a field with an odd name"


def _absolute(folder: Path, path: str) -> str:
    return str(folder / path) if path else ""
