"""The views that the buttons post to: a confirmation where one is needed, then the action, then its outcome.

An action here takes UIDs and never a filter. So it cannot reach a namespace that began to match after the person
looked, or a new namespace with an old name. The helpers raise ValueError, with a message for the person, if the form is
invalid.
"""

import re
from datetime import datetime, timedelta

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.html import format_html
from django.views.decorators.http import require_POST, require_safe

from controller.config.environment import positive_duration
from controller.lifecycle.actions import Pause
from controller.models import Namespace, Phase
from nsdash.access.authentication import signed_in
from nsdash.access.http import error_response, safe_address
from nsdash.access.principal import Principal
from nsdash.actions import perform, silencing
from nsdash.pages.namespaces import filters_of
from nsdash.reading import ScopedQueries, confirmations, receipts, search, silences

ACTIONS = ("resync", "pause", "resume", "release", "silence", "unsilence")
MAX_SELECTED = 20_000  # Their UIDs must fit in one request.
TOO_MANY = f"Select at most {MAX_SELECTED:,} namespaces."
NOT_AN_OPERATOR = "This needs the role operator."


@require_safe
@signed_in
def matching(request: HttpRequest, principal: Principal) -> HttpResponse:
    """The UIDs of all that the list matches now, for the page to keep as its selection."""
    found = search.select(ScopedQueries(principal), filters_of(request)).values_list("uid", flat=True)
    uids = list(found[: MAX_SELECTED + 1])
    return error_response(400, TOO_MANY) if len(uids) > MAX_SELECTED else JsonResponse({"uids": uids})


@require_POST
@signed_in
def confirm(request: HttpRequest, principal: Principal) -> HttpResponse:
    if not principal.may_operate:
        return error_response(403, NOT_AN_OPERATOR)
    try:
        return _ask(request, _question(request, ScopedQueries(principal)))
    except ValueError as error:
        return error_response(400, str(error))


@require_POST
@signed_in
def act(request: HttpRequest, principal: Principal) -> HttpResponse:
    if not principal.may_operate:
        return error_response(403, NOT_AN_OPERATOR)
    queries = ScopedQueries(principal)
    try:
        if _action(request) == "resume" and "confirmed_at" not in request.POST:
            question = _question(request, queries)
            if any(row.waits_to_delete for row in question.rows):  # Then a resume is as final as a release.
                return _ask(request, question)
        result = _perform(request, queries)
    except ValueError as error:
        return error_response(400, str(error))
    if _is_from_script(request):
        follow = reverse("receipt", args=[result.receipt]) if result.receipt else None
        return JsonResponse({"detail": result.message, "in_full": result.in_full, "follow": follow})
    flash(request, result)
    return redirect(safe_address(request, request.POST.get("next") or request.headers.get("Referer", "")))


@require_safe
@signed_in
def outcome(request: HttpRequest, principal: Principal, receipt: str) -> HttpResponse:
    parsed = receipts.Receipt.parse(receipt)
    summary = receipts.summary(ScopedQueries(principal), parsed) if parsed else None
    if summary is None:
        return error_response(404, "nsdash has no record of that action.")
    return render(request, "actions/outcome.html", {"outcome": summary})


def flash(request: HttpRequest, result: perform.ActionResult) -> None:
    """Show the result as a message on the next page. It is for forms that were not sent by the pages' script."""
    message = result.message
    if result.receipt:
        address = f"{reverse('namespaces')}?receipt={result.receipt}"
        message = format_html('{} <a href="{}">See the outcome</a>', message, address)
    messages.add_message(request, messages.INFO if result.in_full else messages.WARNING, message)


def _question(request: HttpRequest, queries: ScopedQueries) -> confirmations.Confirmation:
    action = _action(request)
    if _is_for_everything(request, queries.principal):
        return confirmations.of_everything(queries, action)
    return confirmations.of(queries, action, _selected(request, queries))


def _ask(request: HttpRequest, question: confirmations.Confirmation) -> HttpResponse:
    context = {"confirmation": question, "next": safe_address(request, request.headers.get("Referer", ""))}
    return render(request, "actions/question.html" if _is_from_script(request) else "actions/page.html", context)


def _perform(request: HttpRequest, queries: ScopedQueries) -> perform.ActionResult:
    action = _action(request)
    if action == "unsilence":
        return silencing.unsilence(queries, silences.may_end(queries).filter(pk=_silence_id(request)))
    if action == "silence":
        chosen = None if _is_for_everything(request, queries.principal) else _selected(request, queries)
        finding, reason, lasts = (request.POST.get(name, "") for name in ("finding", "reason", "expires_in"))
        return silencing.silence(queries, chosen, finding, reason, positive_duration(lasts))
    if _is_for_everything(request, queries.principal):
        if action == "pause":
            return perform.pause_all(queries, _pause(request, queries))
        if action == "resume":
            return perform.resume_all(queries, own_pauses_too=False)
        return perform.resync(queries, queries.namespaces.exclude(phase=Phase.REMOVED))
    records = _selected(request, queries)
    if action == "pause":
        return perform.pause(queries, records, _pause(request, queries))
    if action == "release":
        return perform.release(queries, records, _confirmed_at(request), request.POST.get("reason", ""))
    return perform.resume(queries, records) if action == "resume" else perform.resync(queries, records)


def _is_from_script(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def _action(request: HttpRequest) -> str:
    action = request.POST.get("action", "")
    if action not in ACTIONS:
        raise ValueError("`action` must be resync, pause, resume, release, silence or unsilence. Nothing was done.")
    return action


def _is_for_everything(request: HttpRequest, principal: Principal) -> bool:
    value = request.POST.get("everything", "")
    if value not in ("", "yes"):
        raise ValueError("`everything` is either `yes` or left out. Nothing was done.")
    if value and (request.POST["action"] == "release" or not principal.may_operate_all):
        raise ValueError("This action needs a selection of namespaces. Nothing was done.")
    return bool(value)


def _selected(request: HttpRequest, queries: ScopedQueries) -> QuerySet[Namespace]:
    uids = re.findall(r"[\w-]+", ",".join(request.POST.getlist("uid")))
    if not uids:
        raise ValueError("Select at least one namespace.")
    if len(uids) > MAX_SELECTED:
        raise ValueError(TOO_MANY)
    return queries.namespaces.filter(uid__in=uids)


def _silence_id(request: HttpRequest) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", request.POST.get("silence", "")):
        raise ValueError("Reload the page and choose the silence again. Nothing was done.")
    return int(request.POST["silence"])


def _confirmed_at(request: HttpRequest) -> datetime | None:
    if "confirmed_at" not in request.POST:
        return None
    try:
        moment = datetime.fromisoformat(request.POST["confirmed_at"])
    except ValueError:
        moment = None
    if moment is None or moment.utcoffset() != timedelta(0):
        raise ValueError("Reload the page and select again. Nothing was done.")
    return moment


def _pause(request: HttpRequest, queries: ScopedQueries) -> Pause:
    reason, lasts = request.POST.get("reason", ""), request.POST.get("expires_in")
    if not any(character.isalnum() for character in reason):
        raise ValueError("Give a reason, so that the next person knows whether it is safe to resume.")
    until = queries.now + timedelta(seconds=positive_duration(lasts)) if lasts else None
    return Pause(queries.principal.name, reason, until)
