"""Turns a kubeconfig's user into what authenticates a request: headers and a client certificate.

The `kubernetes` package has these gaps:
- It ignores `as` and the other impersonation fields, so it acts with the rights of the impersonating user.
- It prefers `token` to `tokenFile`, and its asyncio loader prefers a plugin to both. kubectl does the opposite.
- It keeps the line break at the end of a `tokenFile`, which is not valid in a header.
"""

import time
from base64 import b64encode
from dataclasses import dataclass, field
from urllib.parse import quote

from controller.kube import plugins
from controller.kube.kubeconfig import Cluster, Unusable, User, read_file_or_data

# Seconds after which a token from a file counts as expired, and so is read again. The kubelet replaces the file well
# before the old token stops working.
TOKEN_FILE_LIFE = 90

Headers = list[tuple[str, str]]


@dataclass(frozen=True)
class UserCredentials:
    headers: Headers = field(repr=False)
    certificate: bytes = field(repr=False)  # The client certificate and its key, in PEM.
    certificate_source: str  # Where the certificate came from, for error messages.
    expires: float | None


async def load_user_credentials(user: User, cluster: Cluster, ca: bytes) -> UserCredentials:
    impersonation = _impersonation_headers(user)
    authorization = _authorization_header(user)
    certificate, source = _client_certificate(user), "`client-certificate`"
    expires = time.time() + TOKEN_FILE_LIFE if user.token_file else None
    # As with kubectl, a token or certificate in the kubeconfig wins over a plugin.
    if user.plugin and not authorization and not certificate:
        status = await plugins.run(user.plugin, cluster, ca)
        if status.token:
            authorization = f"Bearer {status.token}"
        if status.client_certificate_data:
            certificate = f"{status.client_certificate_data}\n{status.client_key_data}".encode()
            source = f"the client certificate of its exec plugin {user.plugin.command}"
        if status.expiration_timestamp:
            expires = status.expiration_timestamp.timestamp()

    # Over plain HTTP the server is something like `kubectl proxy`, which adds credentials of its own.
    secure = cluster.server.lower().startswith("https:")
    if secure and not authorization and not certificate:
        raise Unusable("its context has no user with credentials, and nsdash does not run as system:anonymous")
    if certificate and not secure:
        raise Unusable(f"{source} needs an https server")
    headers = [("Authorization", authorization)] if authorization else []
    return UserCredentials(headers + impersonation, certificate, source, expires)


def _authorization_header(user: User) -> str:
    basic = user.username or user.password
    if basic and (user.token or user.token_file):
        raise Unusable("its user has both a token and a `username` or `password`; keep one")
    if basic:
        return f"Basic {b64encode(f'{user.username}:{user.password}'.encode()).decode()}"
    token = (read_file_or_data("tokenFile", user.token_file).decode(errors="replace") or user.token).strip()
    if not token.isprintable():
        raise Unusable("its `token` or `tokenFile` has a line break or a control character")
    return f"Bearer {token}" if token else ""


def _client_certificate(user: User) -> bytes:
    certificate = read_file_or_data("client-certificate", user.client_certificate, user.client_certificate_data)
    key = read_file_or_data("client-key", user.client_key, user.client_key_data)
    if bool(certificate) != bool(key):
        raise Unusable("its user needs both `client-certificate` and `client-key`")
    return certificate + b"\n" + key if certificate else b""


def _impersonation_headers(user: User) -> Headers:
    if not user.as_user:
        if user.as_uid or user.as_groups or user.as_user_extra:
            raise Unusable("its user has `as-uid`, `as-groups` or `as-user-extra` without `as`")
        return []
    if not user.as_user.strip():  # The server would trim the header to nothing, and not impersonate at all.
        raise Unusable("its `as` is blank")
    headers = [("Impersonate-User", user.as_user)]
    if user.as_uid:
        headers.append(("Impersonate-Uid", user.as_uid))
    headers += [("Impersonate-Group", group) for group in user.as_groups]
    for key, values in user.as_user_extra.items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    if not all(value.isprintable() for _, value in headers):
        raise Unusable("one of its `as` fields has a line break or a control character")
    return headers
