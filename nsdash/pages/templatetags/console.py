"""Small pieces that every template may use."""

from datetime import datetime
from functools import lru_cache

from django import template
from django.conf import settings
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from controller.text import span
from nsdash import logs

register = template.Library()

# Each tone has a shape too, so that colour is never the only signal.
GLYPHS = {"good": "✓", "warn": "!", "bad": "✕", "busy": "…", "off": "\u2013", "unsure": "?"}
TONES = {
    word: tone
    for tone, words in {
        "good": "active ok ready yes serving succeeded none",
        "warn": "warning leaving terminating degraded held paused",
        "bad": "failed error no broken",
        "busy": "pending removing starting running",
        "off": "removed idle",
    }.items()
    for word in words.split()
}


@register.filter
def tone(word: str) -> str:
    return TONES.get(word, "unsure")


@register.filter
def glyph(word: str) -> str:
    return GLYPHS[tone(word)]


@register.filter
def badge(word: str, label: str = "") -> SafeString:
    return format_html(
        '<span class="badge {}"><i aria-hidden="true">{}</i>{}</span>', tone(word), glyph(word), label or word
    )


@register.filter
def relative(moment: datetime | None) -> str:
    """The page's script keeps this text current."""
    if moment is None:
        return "never"
    seconds = (timezone.now() - moment).total_seconds()
    text = f"{span(seconds)} ago" if seconds > -1 else f"in {span(-seconds)}"
    stamp = moment.isoformat(timespec="seconds")
    return format_html('<time datetime="{}" title="{}">{}</time>', stamp, stamp, text)


@register.filter
def number(value: int) -> str:
    return f"{value:,}"


@register.filter
def printable(text: str) -> str:
    return logs.printable(text)


@register.filter
def column_heading(component: str) -> SafeString:
    family, _, part = component.rpartition(".")
    return format_html("<small>{}</small> {}", family, part)


@register.filter
def matrix_cells(cells: list[tuple[str, str]]) -> SafeString:
    """Cached, because a page has hundreds of cells and only a few kinds of row."""
    return _matrix_cells(tuple(cells))


@lru_cache(maxsize=256)
def _matrix_cells(cells: tuple[tuple[str, str], ...]) -> SafeString:
    html = '<td class="cell wide"><span class="dot {}" role="img" title="{}" aria-label="{}">{}</span></td>'
    verdicts = ((component, verdict or "removed", verdict or "no status") for component, verdict in cells)
    return format_html_join("", html, ((tone(v), f"{c}: {label}", label, glyph(v)) for c, v, label in verdicts))


@register.simple_tag
def label_command(namespace: str) -> str:
    return str(settings.CONTROLLER.selector.label_command(namespace))
