"""Error responses, and the checks that an origin or a redirect is nsdash's own."""

from django.conf import settings
from django.http import HttpRequest, JsonResponse
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme


def error_response(status: int, detail: str, **headers: str) -> JsonResponse:
    """A JSON error. `ErrorMiddleware` turns it into a page for a browser. In a header's name, `_` stands for `-`."""
    return JsonResponse({"detail": detail}, status=status, headers={k.replace("_", "-"): v for k, v in headers.items()})


def unauthorized() -> JsonResponse:
    return error_response(
        401, "Sign in, or send a valid token as `Authorization: Bearer TOKEN`.", WWW_Authenticate="Bearer"
    )


def is_own_origin(origin: str, host: str) -> bool:
    """Whether a browser's Origin header names nsdash. Behind a proxy, the Host may be another name."""
    return bool(origin) and origin in (f"http://{host}", f"https://{host}", settings.PUBLIC_URL.origin)


def safe_address(request: HttpRequest, address: str) -> str:
    """Where to go next: this address if it is nsdash's own, or else the overview."""
    hosts = {request.get_host(), settings.PUBLIC_URL.netloc} - {""}
    return address if url_has_allowed_host_and_scheme(address, hosts) else reverse("overview")
