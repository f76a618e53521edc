"""Asks Fission's storagesvc which archives it holds. It changes nothing there."""

import hashlib
import hmac
import time

import aiohttp
import orjson

from controller.basics.text import one_line, storable
from controller.fission.archives import LONGEST_ID


class StorageError(Exception):
    pass


def signature_headers(master: str, method: str, target: str, now: int) -> dict[str, str]:
    # HKDF-SHA256 with no salt, for one block of output.
    seed = hmac.digest(bytes(32), master.encode(), "sha256")
    key = hmac.digest(seed, b"fission-internal-v1:storagesvc\x01", "sha256")
    text = "\n".join((method, target, hashlib.sha256(b"").hexdigest(), str(now - now % 60)))
    return {
        "X-Fission-Auth-Timestamp": str(now),
        "X-Fission-Auth-Signature": hmac.digest(key, text.encode(), "sha256").hex(),
    }


async def stored_ids(base_url: str, master: str) -> set[str]:
    url = f"{base_url}/v1/archive"
    headers = signature_headers(master, "GET", "/v1/archive", int(time.time())) if master else {}
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=20)) as session,
            session.get(url, headers=headers, allow_redirects=False) as response,
        ):
            body = await response.read()
    except (aiohttp.ClientError, OSError) as error:
        raise StorageError(f"Cannot reach storagesvc: {one_line(error) or 'no answer in time'}") from None
    if response.status != 200:
        hint = " Check NSDASH_STORAGESVC_KEY." if response.status == 401 else ""
        raise StorageError(f"storagesvc answered {response.status}.{hint}")
    try:
        ids = orjson.loads(body)  # When its backend fails it sends 200 with no body, not an empty list.
    except ValueError:
        ids = ""
    if ids is not None and not (isinstance(ids, list) and all(isinstance(each, str) for each in ids)):
        raise StorageError("storagesvc did not answer with a list; its backend may have failed.")
    return {storable(each, LONGEST_ID) for each in ids or ()}
