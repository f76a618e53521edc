"""What every request passes through: the ASGI gateway, and middleware for errors, probes, limits and headers."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

Handler = Callable[[HttpRequest], HttpResponse]  # What a middleware wraps, and what it returns.
