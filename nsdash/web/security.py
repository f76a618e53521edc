"""Security headers, and the one exception to HTTPS."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.http.request import split_domain_port

from nsdash.web import Handler

POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)


def content_security_policy(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    return middleware


class LoopbackIsSecureMiddleware:
    """Plain HTTP to localhost never crosses a network, so `kubectl port-forward` is not sent to HTTPS."""

    def __init__(self, get_response: Handler) -> None:
        self._get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        host, _ = split_domain_port(request.headers.get("Host", ""))
        if not settings.SECURE_SSL_REDIRECT or request.is_secure() or host not in settings.LOOPBACK_HOSTS:
            return self._get_response(request)
        vars(request)["is_secure"] = lambda: True
        response = self._get_response(request)
        del response["Strict-Transport-Security"]
        for cookie in response.cookies.values():
            cookie["secure"] = ""
        return response

    def process_view(self, request: HttpRequest, *_: object) -> None:
        vars(request).pop("is_secure", None)  # The CSRF check must compare against the real scheme.
