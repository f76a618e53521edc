"""Finds the cluster and its credentials: from a kubeconfig, or from inside a pod."""

import asyncio
import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import yaml
from kubernetes.aio.client.configuration import Configuration
from kubernetes.aio.client.rest import RESTClientObject
from kubernetes.aio.config.incluster_config import load_incluster_config
from kubernetes.aio.config.kube_config import KubeConfigLoader, KubeConfigMerger

from controller.errors import StartupError
from controller.text import one_line

PLUGIN_TIMEOUT = 30


@dataclass(frozen=True)
class Credentials:
    server: str
    context: str  # Empty inside a pod.
    session: aiohttp.ClientSession
    server_name: str | None  # For TLS, where it differs from the address.
    expires: float | None = None


async def load(kubeconfig: str, context: str) -> Credentials:
    """Read the credentials afresh. Raises StartupError."""
    in_pod = not kubeconfig and not context and "KUBERNETES_SERVICE_HOST" in os.environ
    paths = kubeconfig or os.path.join("~", ".kube", "config")
    source = "The pod's service account" if in_pod else f"The kubeconfig {paths}"
    configuration = Configuration()
    expires = None
    try:
        if in_pod:
            load_incluster_config(configuration, try_refresh_token=False)
        else:
            loader = _loader(paths, context)
            await asyncio.wait_for(loader.load_and_set(configuration), PLUGIN_TIMEOUT)
            context = loader.current_context["name"]
            if urlsplit(getattr(loader, "host", "")).scheme not in ("http", "https"):
                raise ValueError("its cluster has no http(s) server address")
            if expiry := getattr(loader, "exec_plugin_expiry", None):
                expires = expiry.timestamp()
        token = await configuration.get_api_key_with_prefix("BearerToken", alias="authorization")
        session = _session(configuration, (token or "").strip())
        return Credentials(configuration.host, context, session, configuration.tls_server_name, expires)
    except StartupError:
        raise
    except yaml.MarkedYAMLError as error:
        # The parser's own message quotes the line, which may hold a token.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise StartupError(f"{source} is not valid YAML: {error.problem} on line {line}.") from None
    except Exception as error:
        cause = one_line(error).partition("/{")[0]  # The library would go on to quote the entry, token and all.
        raise StartupError(f"{source} cannot be used: {cause or type(error).__name__}") from None


def _loader(paths: str, context: str) -> KubeConfigLoader:
    files = [Path(path).expanduser() for path in paths.split(os.pathsep) if path]
    files = [file for file in files if file.exists()]
    if not files:
        raise StartupError(f"No kubeconfig at {paths}. Pass --kubeconfig, or try `nsdash demo`.")
    documents = {file: yaml.safe_load(file.read_bytes()) for file in files}
    documents = {file: document for file, document in documents.items() if document is not None}
    if not documents or not all(isinstance(document, dict) for document in documents.values()):
        raise ValueError("it is empty or is not a kubeconfig")
    # As with kubectl, the first file that names a current context wins; the library takes the last.
    context = context or next((d["current-context"] for d in documents.values() if d.get("current-context")), "")
    if not context:
        raise ValueError("it has no current context; pass --context")
    merged = KubeConfigMerger(os.pathsep.join(map(str, documents))).config
    known = [entry["name"] for entry in merged.value["contexts"]]
    if context not in known:
        raise ValueError(f"it has no context {context!r} (it has: {', '.join(known) or 'none'})")
    return KubeConfigLoader(merged, active_context=context, config_base_path=None)


def _session(configuration: Configuration, authorization: str) -> aiohttp.ClientSession:
    """The library's TLS settings, without its wrapper's work for each request."""
    address, proxy = urlsplit(configuration.host), configuration.proxy
    local = address.hostname in ("127.0.0.1", "::1", "localhost")
    # With trust_env, aiohttp would look the proxy up in a thread for every request.
    if not proxy and not local and not proxy_bypass(address.netloc):
        proxy = getproxies().get(address.scheme)
    configuration.disable_strict_ssl_verification = True  # Cluster CAs often lack what Python 3.13 asks.
    tls = RESTClientObject(configuration).ssl_context
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=tls, limit=0),  # The client bounds requests, and not watches.
        headers={"User-Agent": "nsdash", "Content-Type": "application/json"}
        | ({"Authorization": authorization} if authorization else {}),
        proxy=proxy or None,
        cookie_jar=aiohttp.DummyCookieJar(),
    )
