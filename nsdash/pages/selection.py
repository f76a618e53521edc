"""Which namespaces a button means.

A list page ignores a filter that it cannot read, and shows more. An action must not do more, so whatever
cannot be read here is a ValueError, with words for the person.
"""

import re
from datetime import datetime

from django.db.models import QuerySet
from django.http import HttpRequest

from controller.models import Health, Namespace, Phase
from nsdash.pages.namespaces import filtered
from nsdash.reading import Lens

MOST_SELECTED = 10_000
FILTERS = ("phase", "health", "q", "reason")
CHOICES = {"phase": Phase.values, "health": Health.values}


def is_on(request: HttpRequest, name: str) -> bool:
    value = request.POST.get(name, "")
    if value not in ("", "yes", "all"):
        raise ValueError(f"`{name}` is either `yes` or left out. Nothing was done.")
    return bool(value)


def selected(request: HttpRequest, lens: Lens) -> QuerySet[Namespace]:
    """By UID, so that a page left open cannot act on a new namespace with an old name."""
    if is_on(request, "matching"):
        return _matching(request, lens)
    uids = re.findall(r"[\w-]+", ",".join(request.POST.getlist("uid")))
    if not uids:
        raise ValueError("Select at least one namespace.")
    if len(uids) > MOST_SELECTED:
        raise ValueError(f"Select at most {MOST_SELECTED:,} namespaces.")
    return lens.namespaces.filter(uid__in=uids)


def _matching(request: HttpRequest, lens: Lens) -> QuerySet[Namespace]:
    for name, values in request.GET.lists():
        known = name in (*FILTERS, "sort", "page") and len(values) == 1
        if not known or (name in CHOICES and values[0] not in ("", *CHOICES[name])):
            raise ValueError(f"The filter `{name}` cannot be read. Clear the filters and select again.")
    # In a form, `reason` is a pause's.
    if misplaced := [name for name in FILTERS if name != "reason" and name in request.POST]:
        raise ValueError(f"The filter `{misplaced[0]}` belongs in the address. Nothing was done.")
    if request.GET.get("health") and lens.stale:  # Every namespace would then match `unknown`.
        raise ValueError(f"Health cannot select namespaces while nsdash is stale. {lens.stale}")
    records = filtered(request, lens)[0]
    if request.POST.get("action") == "release" and "shown_at" in request.POST:
        # One that began to leave after the page was drawn is not among those that the person confirmed.
        return records.filter(phase_since__lte=_moment(request.POST["shown_at"]))
    return records


def _moment(text: str) -> datetime:
    try:
        return datetime.strptime(text, "%Y-%m-%dT%H:%M:%S.%f%z")
    except ValueError:
        raise ValueError("Reload the page and select again.") from None
