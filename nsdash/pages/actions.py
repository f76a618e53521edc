"""The one address that every button posts to."""

from datetime import timedelta

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from controller.basics.text import counted
from controller.config.environment import positive_duration
from controller.lifecycle import actions
from nsdash.access.guard import signed_in
from nsdash.access.principal import Principal
from nsdash.pages import progress, selection
from nsdash.reading import Lens
from nsdash.web.http import refusal


@require_POST
@signed_in
def act(request: HttpRequest, principal: Principal) -> HttpResponse:
    if not principal.may_operate:
        return refusal(403, "This needs the role operator.")
    try:
        message, status = _perform(request, Lens(principal)), 200
    except ValueError as error:
        message, status = str(error), 400
    if getattr(request, "htmx", False):
        return JsonResponse({"detail": message}, status=status)
    messages.add_message(request, messages.INFO if status == 200 else messages.ERROR, message)
    back = request.headers.get("Referer", "")
    return redirect(back if url_has_allowed_host_and_scheme(back, request.get_host()) else "/")


def _perform(request: HttpRequest, lens: Lens) -> str:
    action, actor = request.POST.get("action"), lens.principal.name
    if selection.is_on(request, "everything") and lens.principal.may_operate_all:
        if action == "pause":
            actions.pause_all(_pause(request, lens))
            return "Paused all of nsdash."
        if action == "resume":
            actions.resume_all(actor)
            return "Resumed."
    records = selection.selected(request, lens)
    if action == "pause":
        return f"Paused {counted(len(actions.pause(records, _pause(request, lens))), 'namespace')}."
    if action == "resume":
        return f"Resumed {counted(len(actions.resume(records, actor)), 'namespace')}."
    if action == "resync":
        count = len(actions.resync(records, actor))
        if count > 1:
            progress.start(request, lens.now, count)
        return f"Resync requested for {counted(count, 'namespace')}."
    if action == "release":
        return f"Released {counted(len(actions.release(records, actor)), 'namespace')}."
    raise ValueError("Unknown action.")


def _pause(request: HttpRequest, lens: Lens) -> actions.Pause:
    lasts = request.POST.get("expires_in")
    until = lens.now + timedelta(seconds=positive_duration(lasts)) if lasts else None
    return actions.Pause(lens.principal.name, request.POST.get("reason", ""), until)
