"""Turns a kubeconfig's user into what the API server sees: headers and a client certificate."""

import time
from base64 import b64encode
from dataclasses import dataclass, field
from urllib.parse import quote

from controller.kube import plugins
from controller.kube.kubeconfig import Cluster, Unusable, User, content

# Seconds for which a token from a file is taken as good. It is replaced on disk while the old one still works.
TOKEN_FILE_LIFE = 90

Headers = list[tuple[str, str]]


@dataclass(frozen=True)
class Identity:
    headers: Headers = field(repr=False)
    certificate: bytes = field(repr=False)  # In PEM, with its key.
    certificate_source: str
    expires: float | None


async def establish(user: User, cluster: Cluster, authority: bytes) -> Identity:
    impersonation = _impersonation(user)
    authorization, certificate, source = _authorization(user), _certificate(user), "`client-certificate`"
    expires = time.time() + TOKEN_FILE_LIFE if user.token_file else None
    # As with kubectl, credentials that are written out win over a plugin.
    if user.plugin and not authorization and not certificate:
        issued = await plugins.run(user.plugin, cluster, authority)
        if issued.token:
            authorization = f"Bearer {issued.token}"
        if issued.client_certificate_data:
            certificate = f"{issued.client_certificate_data}\n{issued.client_key_data}".encode()
            source = f"the client certificate of its exec plugin {user.plugin.command}"
        if issued.expiration_timestamp:
            expires = issued.expiration_timestamp.timestamp()

    # Over plain HTTP the server is something like `kubectl proxy`, which adds credentials of its own.
    secure = cluster.server.lower().startswith("https:")
    if secure and not authorization and not certificate:
        raise Unusable("its context has no user with credentials, and nsdash does not run as system:anonymous")
    if certificate and not secure:
        raise Unusable(f"{source} needs an https server")
    headers = [("Authorization", authorization)] if authorization else []
    return Identity(headers + impersonation, certificate, source, expires)


def _authorization(user: User) -> str:
    basic = user.username or user.password
    if basic and (user.token or user.token_file):
        raise Unusable("its user has both a token and a `username` or `password`; keep one")
    if basic:
        return f"Basic {b64encode(f'{user.username}:{user.password}'.encode()).decode()}"
    token = (content("tokenFile", user.token_file).decode(errors="replace") or user.token).strip()
    if not token.isprintable():
        raise Unusable("its token has a line break or a control character")
    return f"Bearer {token}" if token else ""


def _certificate(user: User) -> bytes:
    certificate = content("client-certificate", user.client_certificate, user.client_certificate_data)
    key = content("client-key", user.client_key, user.client_key_data)
    if bool(certificate) != bool(key):
        raise Unusable("its user needs both `client-certificate` and `client-key`")
    return certificate + b"\n" + key if certificate else b""


def _impersonation(user: User) -> Headers:
    if not user.as_user:
        if user.as_uid or user.as_groups or user.as_user_extra:
            raise Unusable("its user has `as-uid`, `as-groups` or `as-user-extra` without `as`")
        return []
    if not user.as_user.strip():  # The server would trim it to nothing, and impersonate nobody.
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
