"""The filters and tags that every template may use."""

import re
from datetime import datetime
from urllib.parse import quote

from django import template
from django.conf import settings
from django.utils import timezone
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString

from controller.basics.text import format_duration, utc
from controller.findings import Fix
from controller.models import Namespace
from nsdash.pages import charts
from nsdash.reading.series import Bucket
from nsdash.reading.tenant_map import Cell
from nsdash.schemas.namespaces import NamespaceRow
from nsdash.text.escaping import printable
from nsdash.text.styles import GLYPHS, style_of

register = template.Library()

register.filter("printable", printable)
register.filter("style", style_of)
register.filter("exact", utc)
register.filter("duration", format_duration)


@register.filter
def glyph(word: str) -> str:
    return GLYPHS[style_of(word)]


@register.filter
def page_of(namespace: str | NamespaceRow | Namespace) -> str:
    """The address of a namespace's page. A deleted namespace's name may be in use again, so its address has its UID."""
    if isinstance(namespace, str):
        return f"{settings.PUBLIC_URL.path}/namespaces/{quote(namespace)}/"
    return page_of(namespace.name) + (f"?uid={quote(namespace.uid)}" if namespace.gone else "")


@register.filter
def prose(advice: str) -> SafeString:
    """Escape the text, and show what stands between backticks as code."""
    parts = re.split(r"`([^`]+)`", advice)
    pairs = zip(parts[:-1:2], parts[1::2], strict=True)
    return format_html("{}{}", format_html_join("", "{}<code>{}</code>", pairs), parts[-1])


@register.filter
def in_words(reason: str) -> str:
    """ClusterRoleMissing becomes "ClusterRole missing"."""
    words = re.sub(r"(?<=[a-z])[A-Z]", lambda match: f" {match[0].lower()}", reason)
    return words.replace("Cluster role", "ClusterRole")


@register.filter
def headline(message: str) -> str:
    """One line: the message itself, or with a log after it, that log's last line too."""
    first, *log = message.splitlines() or [""]
    return " ".join([first, *log[-1:]])[:240]


@register.filter
def badge(word: str, label: str = "") -> SafeString:
    return format_html(
        '<span class="badge {}"><i aria-hidden="true">{}</i>{}</span>',
        style_of(word),
        GLYPHS[style_of(word)],
        label or word,
    )


@register.filter
def relative(moment: datetime | None) -> str:
    """A time such as "5 s ago". The page's script keeps the text current."""
    if moment is None:
        return "never"
    seconds = (timezone.now() - moment).total_seconds()
    text = f"{format_duration(seconds)} ago" if seconds > -1 else f"in {format_duration(-seconds)}"
    stamp = moment.isoformat(timespec="seconds")
    return format_html('<time datetime="{}" title="{}">{}</time>', stamp, stamp, text)


@register.filter
def before(moment: datetime, later: datetime) -> str:
    seconds = (later - moment).total_seconds()
    return f"{format_duration(seconds)} before" if seconds >= 1 else "Just before"


@register.filter
def number(value: int) -> str:
    return f"{value:,}"


@register.filter
def percent(share: float) -> str:
    return f"{share:.0%}"


@register.filter
def function_page(namespace: str, name: str) -> str:
    return f"{page_of(namespace)}functions/{quote(name)}/"


@register.filter
def sparkline(buckets: list[Bucket]) -> SafeString:
    paths = format_html_join("", '<path class="{}" d="{}"/>', charts.sparkline(buckets).items())
    return format_html('<svg class="spark" viewBox="0 0 72 20" aria-hidden="true">{}</svg>', paths)


@register.filter
def verdict_items(verdicts: list[tuple[str, str]]) -> SafeString:
    """A list item for each component. A page has hundreds, for which a loop in the template is too slow."""
    return format_html_join("", "<li><span>{}</span> {}</li>", ((name, badge(verdict)) for name, verdict in verdicts))


@register.filter
def map_cells(cells: list[Cell], size: str) -> SafeString:
    """A link for each tenant, of which there can be thousands."""
    links, prefix = [], escape(f"{settings.PUBLIC_URL.path}/namespaces/")
    for cell in cells:
        name, marks = escape(cell.name), ["paused"] * cell.paused + ["silenced"] * cell.silenced
        style, text = style_of(cell.health), f"{name}: {', '.join([cell.health, *marks])}"
        sign = "‖" if cell.paused else GLYPHS[style] if size == "named" or style != "good" else ""
        links.append(
            f'<a class="{" ".join([style, *marks])}" href="{prefix}{name}/" tabindex="-1" aria-label="{text}">'
            f"{f'<i>{sign}</i> {name}' if size == 'named' else sign}</a>"
        )
    return SafeString("".join(links))


@register.simple_tag
def label_fix(namespace: str) -> Fix:
    return Fix(command=settings.CONTROLLER.selector.label_command(namespace))
