"""How a line of history looks. The filters take the model `Event` or its schema."""

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from controller.models import Event
from controller.models.history import EventReason
from nsdash.schemas import history
from nsdash.text.styles import GLYPHS, style_of

register = template.Library()

_STYLES: dict[str, str] = {
    EventReason.COMPONENT_FAILED: "bad",
    EventReason.FISSION_UNAVAILABLE: "bad",
    EventReason.NOT_DELIVERED: "bad",
    EventReason.HELD: "warn",
    EventReason.PAUSED: "warn",
    EventReason.COMPONENT_RECOVERED: "good",
    EventReason.FISSION_RECOVERED: "good",
    EventReason.HOLD_ENDED: "good",
    EventReason.RESUMED: "good",
}


@register.filter
def event_style(event: Event | history.Event) -> str:
    """One of the styles in `GLYPHS`, or "" for a line that neither begins nor ends a problem or a phase."""
    data = event.data or {}
    if event.phase:
        return style_of(event.phase)
    if event.reason == EventReason.FINDING_OPENED:
        return style_of(data.get("severity", "error"))
    if event.reason == EventReason.FINDING_RESOLVED:
        # A finding that is only ignored, hidden or no longer checked has not earned green.
        return "good" if " is over." in event.message else "off"
    if event.reason == EventReason.HEALTH_CHANGED:
        return style_of(data.get("to", ""))
    return _STYLES.get(event.reason, "")


@register.filter
def event_badge(event: Event | history.Event) -> SafeString:
    """The line's reason, as a badge if the line has a style."""
    if style := event_style(event):
        html = '<span class="badge {}"><i aria-hidden="true">{}</i>{}</span>'
        return format_html(html, style, GLYPHS[style], event.reason)
    return format_html("<strong>{}</strong>", event.reason)
