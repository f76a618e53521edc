"""What every page shares: its frame, paging, sorting and exports."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

from django.contrib.auth.models import User
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render

from nsdash import __version__
from nsdash.access.principal import is_from_provider
from nsdash.reading import ScopedQueries, fleet
from nsdash.reading.series import Span
from nsdash.text.spreadsheets import BYTE_ORDER_MARK, csv_lines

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


def span_of(request: HttpRequest, default: Span) -> Span:
    return Span(choice(request, "span", tuple(Span)) or default)


def in_order(request: HttpRequest, rows: QuerySet, sorts: Mapping[str, Any], *then: str) -> tuple[QuerySet, str]:
    """The rows as the parameter `sort` asks, and that parameter. Without one, they keep their order.

    A row with no value counts as the least, so that "never used" sorts beside "used long ago".
    """
    sort = choice(request, "sort", [*sorts, *(f"-{name}" for name in sorts)])
    if not sort:
        return rows, ""
    key = sorts[sort.lstrip("-")]
    return rows.order_by(key.desc(nulls_last=True) if sort.startswith("-") else key.asc(nulls_first=True), *then), sort


def download(name: str, columns: Sequence[str], batches: Iterable[Iterable[Iterable[object]]]) -> StreamingHttpResponse:
    """A CSV file. Give it one batch of rows for each query, so that a slow download keeps no cursor open."""
    lines = chain([f"{BYTE_ORDER_MARK}{','.join(columns)}\r\n"], map(csv_lines, batches))
    headers = {"Content-Disposition": f'attachment; filename="nsdash-{name}.csv"'}
    return StreamingHttpResponse(lines, content_type="text/csv; charset=utf-8", headers=headers)
