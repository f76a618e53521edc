"""Takes credentials out of all that earlier releases stored.

Each batch is a transaction of its own, and cleaning a row twice does no harm. So if this is interrupted, it simply
runs again. It uses the present rules for what may be kept, so that the first list of the cluster finds no change.
"""

import json
import re
from functools import lru_cache, partial

import orjson
from django.db import migrations, transaction

from controller.basics.redaction import mask_credentials
from controller.contract.comparing import may_show
from controller.fission.archives import possible_keys, safe_url
from controller.kube.content import mask_request_values
from controller.kube.objects import may_keep_annotation
from controller.kube.reader import safe_text, without_first_word
from controller.notifications.escaping import escape_markup

BATCH = 500

# How earlier releases worded and cut their text.
LONGEST_VALUE, LONGEST_LOG = 300, 1500
BEFORE_A_LOG = "Its log ends:\n"
BEFORE_A_DETAIL = re.compile(r"\b([A-Z][\w-]{0,99})/[^\s/]{1,300}(?: in [a-z0-9-]{1,63})?(?: \(| differs: )")
PART_OF_A_DETAIL = re.compile(r"(?!it was missing)([^;\n]{1,400}?) (?:(was) |differed)")
AFTER_A_VALUE = re.compile(r"; |\)[,.]|\. It is not repaired|\Z")
ARCHIVES = re.compile(r"(?<=archives was ).*?(?=; image was |$)", re.MULTILINE)
REFUSAL = re.compile(r"(The API server refused \S+ of TenantProfile/(\S+): )(.*)", re.DOTALL)
URL = re.compile(r"""\b\w{1,30}://[^\s"]*[^\s",.:]""")
FROM_INERT = {code + 0xFEE0: code for code in range(0x21, 0x7F)}

# Fields of JSON that hold only names, routes and selectors.
NAMES = {
    *("object", "objects", "component", "manager", "writers", "labels", "finalizers", "functions", "methods"),
    *("ingress", "rules", "subjects", "roleRef", "env", "hard", "used", "form"),
}
ROUTE_FIELDS = ("host", "relativeurl", "prefix", "ingress")


def clean_text(text, profiles=None):
    """`profiles` has each stored profile by its name. A refusal may quote their data in words of its own."""
    if (refusal := REFUSAL.search(text)) and (profile := (profiles or {}).get(refusal[2])):
        text = text[: refusal.end(1)] + mask_request_values(profile, "", refusal[3])
    text = _without_old_values(text)
    text = ARCHIVES.sub(lambda found: _with_safe_urls(found[0]), text)
    message, separator, log = text.partition(BEFORE_A_LOG)
    return mask_credentials(message) + separator + _clean_log(log)


def _clean_log(log):
    """It may start inside a credential, and quote a URL that its Package no longer has."""
    if len(log) >= LONGEST_LOG and not log.startswith("…"):
        log = "…" + without_first_word(log)
    return mask_credentials(_with_safe_urls(log))


def _with_safe_urls(text):
    return URL.sub(lambda found: safe_url(found[0]), text)


def _without_old_values(text):
    """For text such as `ConfigMap/a (data.key was "x"), Role/b (rules was []).`"""
    kept, position = [], 0
    while title := BEFORE_A_DETAIL.search(text, position):
        detail, end = _read_detail(title[1], text, title.end())
        kept.append(text[position : title.end()] + detail)
        position = end
    return "".join(kept) + text[position:]


def _read_detail(kind, text, start):
    """The detail that starts there, without the values that may not be shown, and where it ends."""
    parts, end = [], start
    while part := PART_OF_A_DETAIL.match(text, start):
        path, end = part[1], part.end()
        if not parts and not re.match(r"\w+(\.|\Z)", path):  # Some other remark in brackets.
            return "", start
        if part[2]:
            end = _end_of_value(text, end)
        value = text[part.end() : end]
        parts.append(f"{path} was {value}" if value and may_show(kind, path, value) else f"{path} differed")
        if not text.startswith("; ", end):
            break
        start = end + len("; ")
    return "; ".join(parts), end


def _end_of_value(text, start):
    """A value is JSON, unless it was cut: by itself, or with the whole message."""
    try:
        end = start + json.JSONDecoder().raw_decode(text[start : start + LONGEST_VALUE])[1]
    except ValueError:
        end = start + LONGEST_VALUE
    return min(end, len(text)) if AFTER_A_VALUE.match(text, end) else len(text)


def _clean_detail(kind, detail):
    cleaned, end = _read_detail(kind, detail, 0)
    return cleaned + detail[end:]


def clean_json(value, field=""):
    if field in NAMES:
        return value
    if isinstance(value, dict):
        return {key: clean_json(inner, key) for key, inner in value.items()}
    if isinstance(value, list):
        return [clean_json(item, field) for item in value]
    if isinstance(value, str):
        return safe_text(field, clean_text(value) if BEFORE_A_LOG in value else value)
    return value


def clean_event_data(data):
    if not data:
        return data
    cleaned = clean_json(data)
    if "objects" in data:  # Writes, or the titles of a finding's objects.
        cleaned["objects"] = [_clean_write(each) if isinstance(each, dict) else each for each in data["objects"]]
    if "changes" in data:
        cleaned["changes"] = [_clean_change(each) for each in data["changes"]]
    return cleaned


def _clean_write(write):
    return write | {"detail": _clean_detail(write["object"].partition("/")[0], write["detail"])}


def _clean_change(change):
    field = change["field"]
    if field in ROUTE_FIELDS:
        return change
    values = {side: change[side] for side in ("old", "new")}
    if field == "archives":
        return change | {side: _with_safe_urls(value) for side, value in values.items()}
    return change | {side: safe_text(field, value) for side, value in values.items()}


def clean_inventory(items):
    if not items:
        return items
    return [
        item | {"detail": _clean_detail(item["kind"], item["detail"])} if "detail" in item else item for item in items
    ]


def clean_projection(stored):
    old = orjson.loads(stored)
    new = clean_json(old)
    if old.get("kind") == "Namespace" and "annotations" in old:
        new["annotations"] = {
            key: text if text is not None and may_keep_annotation(key, text) else None
            for key, text in old["annotations"].items()
        }
    if old.get("kind") == "Package":
        new |= {"urls": [safe_url(url) for url in old["urls"]], "log": _clean_log(old["log"])}
        if "source_url" in old:
            new["source_url"] = safe_url(old["source_url"])
        if "archive_keys" not in old and (keys := possible_keys(old["urls"])):
            new["archive_keys"] = keys
    return stored if new == old else orjson.dumps(new, option=orjson.OPT_SORT_KEYS).decode()


def clean_notification(text, profiles):
    """Its lines had their special characters swapped for wide ones. The last may be a link that nsdash made."""
    lines = []
    for line in text.split("\n"):
        plain = line.translate(FROM_INERT)
        cleaned = plain if URL.match(line) else clean_text(plain, profiles)
        lines.append(line if cleaned == plain else escape_markup(cleaned))
    return "\n".join(lines)


def _clean_rows(rows, **cleaners):
    """Each keyword names a column. Returns the keys of the rows that changed."""
    changed, batch = [], rows.order_by("pk").values("pk", *cleaners)
    remaining = batch
    while True:
        with transaction.atomic(using=rows.db):
            found = list(remaining[:BATCH])
            for row in found:
                cleaned = {column: clean(row[column]) for column, clean in cleaners.items()}
                if changes := {column: value for column, value in cleaned.items() if value != row[column]}:
                    rows.filter(pk=row["pk"]).update(**changes)
                    changed.append(row["pk"])
        if len(found) < BATCH:
            return changed
        remaining = batch.filter(pk__gt=found[-1]["pk"])


def remove_credentials(apps, schema_editor):
    def rows(model):
        return apps.get_model("controller", model).objects.using(schema_editor.connection.alias)

    stored = rows("ClusterObject").filter(kind="TenantProfile").values_list("name", "data")
    profiles = {name: orjson.loads(data) for name, data in stored}
    notification = partial(clean_notification, profiles=profiles)
    text = lru_cache(10_000)(partial(clean_text, profiles=profiles))  # Most lines of history are alike in every tenant.
    # What people did is in their own words, and not the cluster's.
    _clean_rows(rows("Event").filter(actor="nsdash"), message=text, data=clean_event_data)
    _clean_rows(rows("ClusterObject").exclude(kind="TenantProfile"), data=clean_projection)
    _clean_rows(
        rows("ComponentStatus"), message=text, details=clean_json, unchecked=clean_json, inventory=clean_inventory
    )
    _clean_rows(rows("Notice"), message=text, fix=text, command=text)
    _clean_rows(rows("Notification"), title=notification, body=notification)
    _clean_rows(rows("Route").exclude(detail=""), detail=text)
    _clean_rows(rows("Namespace"), holds=clean_json, hold_message=text)
    _clean_rows(rows("Cluster"), problem=text, archives_problem=text, control_plane=clean_json)
    # A finding is written again only if its digest differs, and here it may have lost more than it needs to.
    for pk in _clean_rows(rows("Finding"), message=text, redacted=text, fix=text, command=text):
        finding = rows("Finding").get(pk=pk)
        statuses = rows("ComponentStatus").filter(namespace=finding.namespace_id, component=finding.component)
        statuses.update(findings_digest="outdated")


class Migration(migrations.Migration):
    atomic = False

    dependencies = [
        ("controller", "0008_cluster_lease"),
    ]

    operations = [
        migrations.RunPython(remove_credentials, migrations.RunPython.noop),
    ]
