"""What every page shares: its frame, and paging."""

from typing import Any

from django.contrib.auth.models import User
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from nsdash import __version__
from nsdash.access.principal import is_from_provider
from nsdash.reading import ScopedQueries, fleet

PAGE_SIZE = 50


def page(
    request: HttpRequest, queries: ScopedQueries, template: str, context: dict[str, Any], status: int = 200
) -> HttpResponse:
    """Render a page in its frame. A live refresh asks for the same address, and gets only the part inside the frame."""
    shared = {
        "frame": "frames/live.html" if "HX-Request" in request.headers else "frames/full.html",
        "principal": queries.principal,
        "controller": fleet.controller(queries),
        "cluster_name": queries.cluster_name,
        "has_password": isinstance(request.user, User) and not is_from_provider(request.user),
        "now": queries.now,
        "version": __version__,
    }
    return render(request, template, shared | context, status=status)


def paginate(request: HttpRequest, rows: QuerySet) -> Page:
    return Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))


def choice(request: HttpRequest, name: str, allowed: Any) -> str:
    """The value of a query parameter if it is among those allowed, and otherwise an empty string."""
    value = request.GET.get(name, "")
    return value if value in allowed else ""
