"""Runs a kubeconfig's exec plugin, as kubectl does when it has no terminal."""

import asyncio
import os
import re
import shutil
import signal
from base64 import b64encode
from contextlib import suppress
from subprocess import DEVNULL, PIPE
from typing import Any

import orjson
from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from controller.basics.text import one_line
from controller.kube.kubeconfig import Cluster, Plugin, Unusable

TIMEOUT = 30
LONGEST_OUTPUT = 1024 * 1024
CLUSTER_EXTENSION = "client.authentication.k8s.io/exec"


class Issued(BaseModel):
    """The status of an ExecCredential. It has a token, a certificate with its key, or both."""

    model_config = ConfigDict(alias_generator=to_camel, hide_input_in_errors=True)

    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: AwareDatetime | None = None


def _failure(plugin: Plugin, what: str) -> Unusable:
    return Unusable(f"its exec plugin {plugin.command} {what}")


async def run(plugin: Plugin, cluster: Cluster, authority: bytes) -> Issued:
    if plugin.interactive_mode == "Always":
        raise _failure(plugin, "has `interactiveMode: Always`, and nsdash cannot give it a terminal")
    spec: dict[str, Any] = {"interactive": False}
    if plugin.provide_cluster_info:
        spec["cluster"] = _cluster_info(cluster, authority)
    request = orjson.dumps({"kind": "ExecCredential", "apiVersion": plugin.api_version, "spec": spec})
    variables = os.environ | {each.name: each.value for each in plugin.env}
    return _parse(plugin, await _output(plugin, variables | {"KUBERNETES_EXEC_INFO": request.decode()}))


def _cluster_info(cluster: Cluster, authority: bytes) -> dict[str, Any]:
    fields = {
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": b64encode(authority).decode(),
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression,
    }
    extensions = {each.get("name"): each.get("extension") for each in cluster.extensions}
    return {name: value for name, value in fields.items() if value} | {"config": extensions.get(CLUSTER_EXTENSION)}


def _find(plugin: Plugin) -> str:
    if program := shutil.which(plugin.command):
        return program
    if os.sep in plugin.command and os.path.exists(plugin.command):
        raise _failure(plugin, "is not executable")
    raise _failure(plugin, f"was not found. {one_line(plugin.install_hint)}".strip())


async def _output(plugin: Plugin, variables: dict[str, str]) -> bytes:
    program = _find(plugin)
    try:
        # A session of its own, so that a plugin that hangs can be ended together with its children.
        process = await asyncio.create_subprocess_exec(
            program, *plugin.args, env=variables, stdin=DEVNULL, stdout=PIPE, stderr=PIPE, start_new_session=True
        )
    except OSError as error:
        raise _failure(plugin, f"cannot be run: {error.strerror}") from None

    assert process.stdout and process.stderr
    output, complaints = bytearray(), bytearray()
    status = None
    try:
        async with asyncio.timeout(TIMEOUT):
            await asyncio.gather(_collect(process.stdout, output), _collect(process.stderr, complaints))
            status = await process.wait()
    except TimeoutError:
        raise _failure(plugin, f"gave no answer in {TIMEOUT:g} s{_last_words(plugin, complaints)}") from None
    finally:
        if status is None:  # It hung, or the caller gave up.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            with suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), 1)
    if status:
        raise _failure(plugin, f"failed with exit status {status}{_last_words(plugin, complaints)}")
    return bytes(output)


async def _collect(stream: asyncio.StreamReader, kept: bytearray) -> None:
    while chunk := await stream.read(65536):
        kept += chunk
        del kept[:-LONGEST_OUTPUT]


def _last_words(plugin: Plugin, complaints: bytearray) -> str:
    """The end of its stderr, which usually says how to sign in again.

    It reaches the dashboard, so whatever the kubeconfig gave the plugin, and whatever looks like a token, is masked.
    """
    text = complaints.decode(errors="replace")
    given = [each.value for each in plugin.env] + [re.sub(r"^--[\w-]+=", "", each) for each in plugin.args]
    for value in sorted(given, key=len, reverse=True):
        if len(value) >= 6:
            text = text.replace(value, "***")
    text = re.sub(r"[\w+=~-]{24,}", "***", text)
    text = re.sub(r"\x1b\[[0-9;]*m", "", one_line(" ".join(text.strip().splitlines()[-3:])))
    text = "".join(filter(str.isprintable, text[-300:]))
    return f": {text}" if text else ""


def _parse(plugin: Plugin, output: bytes) -> Issued:
    """The output may hold a token even when it is malformed, so none of it is quoted."""
    try:
        answer = orjson.loads(output)
    except ValueError:
        answer = None
    if not isinstance(answer, dict) or answer.get("kind") != "ExecCredential":
        raise _failure(plugin, "did not print an ExecCredential as JSON")
    if answer.get("apiVersion") != plugin.api_version:
        raise _failure(plugin, f"did not answer with the apiVersion {plugin.api_version}")
    try:
        issued = Issued.model_validate(answer.get("status") or {})
    except ValidationError as error:
        field = ".".join(map(str, ("status", *error.errors()[0]["loc"])))
        raise _failure(plugin, f"printed a `{field}` that is not valid") from None
    issued.token = (issued.token or "").strip()
    if not issued.token.isprintable():
        raise _failure(plugin, "printed a `status.token` that is not valid")
    if bool(issued.client_certificate_data) != bool(issued.client_key_data):
        raise _failure(plugin, "printed only one of a client certificate and its key")
    if not issued.token and not issued.client_certificate_data:
        raise _failure(plugin, "printed neither a token nor a client certificate")
    return issued
