"""What the buttons post to: a question first where one is due, then the action, then its outcome.

An action here takes UIDs and never a filter. So it cannot reach a namespace that began to match after the
person looked, or a new one with an old name. Whatever cannot be read is a ValueError with words for them.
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
from nsdash import acting
from nsdash.access.guard import signed_in
from nsdash.access.principal import Principal
from nsdash.pages.namespaces import filters_of
from nsdash.reading import Lens, confirmations, receipts, search
from nsdash.rows import Row
from nsdash.web.http import refusal, safe_address

ACTIONS = ("resync", "pause", "resume", "release")
MOST_SELECTED = 20_000  # Their UIDs must fit in one request.
TOO_MANY = f"Select at most {MOST_SELECTED:,} namespaces."
NOT_AN_OPERATOR = "This needs the role operator."


@require_safe
@signed_in
def matching(request: HttpRequest, principal: Principal) -> HttpResponse:
    """The UIDs of all that the list matches now, for the page to keep as its selection."""
    found = search.select(Lens(principal), filters_of(request)).values_list("uid", flat=True)
    uids = list(found[: MOST_SELECTED + 1])
    return refusal(400, TOO_MANY) if len(uids) > MOST_SELECTED else JsonResponse({"uids": uids})


@require_POST
@signed_in
def confirm(request: HttpRequest, principal: Principal) -> HttpResponse:
    if not principal.may_operate:
        return refusal(403, NOT_AN_OPERATOR)
    try:
        return _ask(request, _question(request, Lens(principal)))
    except ValueError as error:
        return refusal(400, str(error))


@require_POST
@signed_in
def act(request: HttpRequest, principal: Principal) -> HttpResponse:
    if not principal.may_operate:
        return refusal(403, NOT_AN_OPERATOR)
    lens = Lens(principal)
    try:
        if _action(request) == "resume" and "confirmed_at" not in request.POST:
            question = _question(request, lens)
            if any(row["waits_to_delete"] for row in question["rows"]):  # Then a resume is as final as a release.
                return _ask(request, question)
        report = _perform(request, lens)
    except ValueError as error:
        return refusal(400, str(error))
    if _by_script(request):
        follow = reverse("receipt", args=[report.receipt]) if report.receipt else None
        return JsonResponse({"detail": report.message, "in_full": report.in_full, "follow": follow})
    flash(request, report)
    return redirect(safe_address(request, request.POST.get("next") or request.headers.get("Referer", "")))


@require_safe
@signed_in
def outcome(request: HttpRequest, principal: Principal, receipt: str) -> HttpResponse:
    parsed = receipts.Receipt.parse(receipt)
    summary = receipts.summary(Lens(principal), parsed) if parsed else None
    if summary is None:
        return refusal(404, "nsdash has no record of that action.")
    return render(request, "actions/outcome.html", {"outcome": summary})


def flash(request: HttpRequest, report: acting.Report) -> None:
    """For the next page, where no script follows the outcome."""
    message = report.message
    if report.receipt:
        address = f"{reverse('namespaces')}?receipt={report.receipt}"
        message = format_html('{} <a href="{}">See the outcome</a>', message, address)
    messages.add_message(request, messages.INFO if report.in_full else messages.WARNING, message)


def _question(request: HttpRequest, lens: Lens) -> Row:
    action = _action(request)
    if _is_for_everything(request, lens.principal):
        return confirmations.of_everything(lens, action)
    return confirmations.of(lens, action, _selected(request, lens))


def _ask(request: HttpRequest, question: Row) -> HttpResponse:
    context = {"confirmation": question, "next": safe_address(request, request.headers.get("Referer", ""))}
    return render(request, "actions/question.html" if _by_script(request) else "actions/page.html", context)


def _perform(request: HttpRequest, lens: Lens) -> acting.Report:
    action = _action(request)
    if _is_for_everything(request, lens.principal):
        if action == "pause":
            return acting.pause_all(lens, _pause(request, lens))
        if action == "resume":
            return acting.resume_all(lens, own_pauses_too=False)
        return acting.resync(lens, lens.namespaces.exclude(phase=Phase.REMOVED))
    records = _selected(request, lens)
    if action == "pause":
        return acting.pause(lens, records, _pause(request, lens))
    if action == "release":
        return acting.release(lens, records, _confirmed_at(request), request.POST.get("reason", ""))
    return acting.resume(lens, records) if action == "resume" else acting.resync(lens, records)


def _by_script(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def _action(request: HttpRequest) -> str:
    action = request.POST.get("action", "")
    if action not in ACTIONS:
        raise ValueError("That is not an action. Nothing was done.")
    return action


def _is_for_everything(request: HttpRequest, principal: Principal) -> bool:
    value = request.POST.get("everything", "")
    if value not in ("", "yes"):
        raise ValueError("`everything` is either `yes` or left out. Nothing was done.")
    if value and (request.POST["action"] == "release" or not principal.may_operate_all):
        raise ValueError("Select the namespaces for that. Nothing was done.")
    return bool(value)


def _selected(request: HttpRequest, lens: Lens) -> QuerySet[Namespace]:
    uids = re.findall(r"[\w-]+", ",".join(request.POST.getlist("uid")))
    if not uids:
        raise ValueError("Select at least one namespace.")
    if len(uids) > MOST_SELECTED:
        raise ValueError(TOO_MANY)
    return lens.namespaces.filter(uid__in=uids)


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


def _pause(request: HttpRequest, lens: Lens) -> Pause:
    reason, lasts = request.POST.get("reason", ""), request.POST.get("expires_in")
    if not any(character.isalnum() for character in reason):
        raise ValueError("Give a reason, so that the next person knows whether it is safe to resume.")
    until = lens.now + timedelta(seconds=positive_duration(lasts)) if lasts else None
    return Pause(lens.principal.name, reason, until)
