"""Runs a kubeconfig's exec plugin, as kubectl does when it has no terminal.

The `kubernetes` package's `ExecProvider` has these gaps:
- It has no timeout, and gives no handle with which to end a plugin that hangs.
- When a plugin fails, the loader logs its stderr unmasked and goes on without credentials.
- Its asyncio form ignores `provideClusterInfo`, and does not find a command that is relative to the kubeconfig.
"""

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

from controller.basics.masking import MASK, SHORTEST_SECRET
from controller.basics.text import one_line
from controller.kube.kubeconfig import Cluster, ExecConfig, Unusable

TIMEOUT = 30  # Seconds.
MAX_OUTPUT_BYTES = 1024 * 1024
CLUSTER_EXTENSION = "client.authentication.k8s.io/exec"


class ExecCredentialStatus(BaseModel):
    """The status of an ExecCredential. It has a token, a certificate with its key, or both."""

    model_config = ConfigDict(alias_generator=to_camel, hide_input_in_errors=True)

    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: AwareDatetime | None = None


def _failure(plugin: ExecConfig, what: str) -> Unusable:
    return Unusable(f"its exec plugin {plugin.command} {what}")


async def run(plugin: ExecConfig, cluster: Cluster, ca: bytes) -> ExecCredentialStatus:
    if plugin.interactive_mode == "Always":
        raise _failure(plugin, "has `interactiveMode: Always`, and nsdash cannot give it a terminal")
    spec: dict[str, Any] = {"interactive": False}
    if plugin.provide_cluster_info:
        spec["cluster"] = _cluster_info(cluster, ca)
    request = orjson.dumps({"kind": "ExecCredential", "apiVersion": plugin.api_version, "spec": spec})
    variables = os.environ | {each.name: each.value for each in plugin.env}
    return _parse(plugin, await _run_process(plugin, variables | {"KUBERNETES_EXEC_INFO": request.decode()}))


def _cluster_info(cluster: Cluster, ca: bytes) -> dict[str, Any]:
    fields = {
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": b64encode(ca).decode(),
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression,
    }
    extensions = {each.get("name"): each.get("extension") for each in cluster.extensions}
    return {name: value for name, value in fields.items() if value} | {"config": extensions.get(CLUSTER_EXTENSION)}


def _find_program(plugin: ExecConfig) -> str:
    if program := shutil.which(plugin.command):
        return program
    if os.sep in plugin.command and os.path.exists(plugin.command):
        raise _failure(plugin, "is not executable")
    raise _failure(plugin, f"was not found. {one_line(plugin.install_hint)}".strip())


async def _run_process(plugin: ExecConfig, variables: dict[str, str]) -> bytes:
    program = _find_program(plugin)
    try:
        # The plugin gets its own process group, so that it can be killed together with its children.
        process = await asyncio.create_subprocess_exec(
            program, *plugin.args, env=variables, stdin=DEVNULL, stdout=PIPE, stderr=PIPE, start_new_session=True
        )
    except OSError as error:
        raise _failure(plugin, f"cannot be run: {error.strerror}") from None

    assert process.stdout and process.stderr
    output, stderr = bytearray(), bytearray()
    exit_status = None
    try:
        async with asyncio.timeout(TIMEOUT):
            await asyncio.gather(_read_into(process.stdout, output), _read_into(process.stderr, stderr))
            exit_status = await process.wait()
    except TimeoutError:
        raise _failure(plugin, f"gave no answer in {TIMEOUT:g} s{_stderr_tail(plugin, stderr)}") from None
    finally:
        if exit_status is None:  # The plugin hung, or the caller was cancelled.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            with suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), 1)
    if exit_status:
        raise _failure(plugin, f"failed with exit status {exit_status}{_stderr_tail(plugin, stderr)}")
    return bytes(output)


async def _read_into(stream: asyncio.StreamReader, buffer: bytearray) -> None:
    while chunk := await stream.read(65536):
        buffer += chunk
        del buffer[:-MAX_OUTPUT_BYTES]


def _stderr_tail(plugin: ExecConfig, stderr: bytearray) -> str:
    """The last lines of the plugin's stderr, which usually say how to sign in again.

    The dashboard shows them, so the plugin's arguments and variables are masked, as is anything like a token.
    """
    text = stderr.decode(errors="replace")
    given = [each.value for each in plugin.env] + [re.sub(r"^--[\w-]+=", "", each) for each in plugin.args]
    for value in sorted(given, key=len, reverse=True):
        if len(value) >= SHORTEST_SECRET:
            text = text.replace(value, MASK)
    text = re.sub(r"[\w+=~-]{24,}", MASK, text)
    text = re.sub(r"\x1b\[[0-9;]*m", "", one_line(" ".join(text.strip().splitlines()[-3:])))
    text = "".join(filter(str.isprintable, text[-300:]))
    return f": {text}" if text else ""


def _parse(plugin: ExecConfig, output: bytes) -> ExecCredentialStatus:
    """Even malformed output may hold a token, so no error quotes the output."""
    try:
        answer = orjson.loads(output)
    except ValueError:
        answer = None
    if not isinstance(answer, dict) or answer.get("kind") != "ExecCredential":
        raise _failure(plugin, "did not print an ExecCredential as JSON")
    if answer.get("apiVersion") != plugin.api_version:
        raise _failure(plugin, f"did not answer with the apiVersion {plugin.api_version}")
    try:
        status = ExecCredentialStatus.model_validate(answer.get("status") or {})
    except ValidationError as error:
        field = ".".join(map(str, ("status", *error.errors()[0]["loc"])))
        raise _failure(plugin, f"printed a `{field}` that is not valid") from None
    status.token = (status.token or "").strip()
    if not status.token.isprintable():
        raise _failure(plugin, "printed a `status.token` that is not valid")
    if bool(status.client_certificate_data) != bool(status.client_key_data):
        raise _failure(plugin, "printed only one of a client certificate and its key")
    if not status.token and not status.client_certificate_data:
        raise _failure(plugin, "printed neither a token nor a client certificate")
    return status
