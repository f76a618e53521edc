"""The settings, and Apprise's real plugins. Their requests are caught before they leave the process."""

import io
import json
import threading

import pytest
import requests

from controller.basics.errors import StartupError
from controller.config import Config
from controller.config.environment import Environment
from controller.models import Notification
from controller.notifications import configuration
from controller.notifications.destinations import FailureType
from tests.support.receiver import Receiver

PAGERDUTY = "pagerduty://routing-key@api-key"
OPSGENIE = "opsgenie://api-key/@ana/#payments"
TEAMS = "workflows://teams.test:443/workflow/signature"
FIX, LINK = "Fix: Correct the name: kubectl edit -n shop httptrigger/hello", "https://dash.test/namespaces/shop/"
TEXT = "# Two teams, and everyone\npayments, Search=json://127.0.0.1/hunter2\n\njson://127.0.0.1/all\n"
YAML = "urls:\n  - json://127.0.0.1/hunter2:\n      - tag: payments, Search\n  - json://127.0.0.1/all\n"


def configured(urls="", **more):
    variables = {"NSDASH_NOTIFY_URLS": urls, "NSDASH_OWNER_LABEL": "team"} | more
    return configuration.configured(Config.read(Environment(variables)))


def message(tone, *incidents, body="It is broken."):
    return Notification(
        tone=tone, title="eu: FunctionNotFound in shop", body=f"{body}\n{FIX}\n{LINK}", incidents=incidents
    )


@pytest.fixture
def caught(monkeypatch):
    """Each request's URL and JSON. All are accepted."""
    found = []

    def send(_, request, **__):
        found.append((request.url, json.loads(request.body)))
        response = requests.Response()
        response.status_code, response.raw = 202, io.BytesIO(b'{"requestId": "r"}')
        return response

    monkeypatch.setattr(requests.Session, "send", send)
    return found


def test_urls_are_split_at_white_space_and_never_quoted():
    urls = "'json://127.0.0.1/a?to=x,y,\n  json://user:hunter2@127.0.0.1/b'"
    assert [each.name for each in configured(urls)] == ["1 (JSON)", "2 (JSON)"]
    assert "hunter2" not in repr(Config.read(Environment({"NSDASH_NOTIFY_URLS": urls})))
    for bad in ("hunter2", "nonsense://hunter2", "slack://hunter2", "https://[hunter2"):
        with pytest.raises(StartupError, match=r"NSDASH_NOTIFY_URLS .* number 2") as refusal:
            configured(f"json://127.0.0.1/a {bad}")
        assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("name", "text"), [("a.conf", TEXT), ("a.yaml", YAML), ("config", YAML)])
def test_a_file_gives_each_url_its_owners_however_it_was_saved(tmp_path, name, text, encoding):
    (tmp_path / name).write_bytes(text.replace("\n", "\r\n").encode(encoding))
    found = configured(NSDASH_NOTIFY_CONFIG=str(tmp_path / name))
    assert [(each.name, each.owners) for each in found] == [
        ("1 (JSON, payments, search)", ["payments", "search"]),
        ("2 (JSON)", []),
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"{TEXT}red=nonsense://hunter2", "line 5"),
        (f"{TEXT}red=slack://hunter2", "line 5"),
        (f"{TEXT}red=json://", "line 5"),
        (f"{TEXT}hunter2 !", "line 5"),
        (f"{YAML}  - nonsense://hunter2", "line 5"),
        (f"{YAML}  - slack://hunter2", "line 5"),
        (f"{YAML}  - json://", "line 5"),
        (YAML.replace("tag: ", "tag:"), "line 3"),
        (YAML.replace("tag: ", "tag:\N{NO-BREAK SPACE}"), "line 3"),
        (YAML.replace("tag:", "tga:"), "line 3"),
        (YAML.replace("      - tag:", "    owner:"), "line 3"),
        (f"{YAML}Tag: payments", "line 5"),
        ("urls: [hunter2", "cannot use line 1"),
        (f"{TEXT}include json://127.0.0.1/hunter2", "no `include`"),
        ("# Nothing yet\n", "has no URL"),
    ],
)
def test_a_file_with_anything_that_apprise_would_skip_is_refused(tmp_path, text, words):
    (tmp_path / "config").write_text(text)
    with pytest.raises(StartupError, match=words) as refusal:
        configured(NSDASH_NOTIFY_CONFIG=str(tmp_path / "config"))
    assert "hunter2" not in str(refusal.value)


def test_a_yaml_file_may_have_any_option_of_its_services(tmp_path):
    (tmp_path / "a.yaml").write_text(
        """
version: 1
urls:
  - json://127.0.0.1/a:
      - {tag: red, user: ana, password: x, port: 81, verify: no, rto: 5, "+X-Team": red}
      - {tags: blue, method: put, format: text}
  - mailto://user:pass@mail.test:
      to: ops@mail.test
      from: nsdash@mail.test
      smtp: smtp.mail.test
      tag: green
  - pagerduty://routing-key@api-key:
      - {tag: red, region: eu, severity: critical}
"""
    )
    found = configured(NSDASH_NOTIFY_CONFIG=str(tmp_path / "a.yaml"))
    assert [each.owners for each in found] == [["red"], ["blue"], ["green"], ["red"]]


def test_tags_need_an_owner_label_and_the_file_must_exist(tmp_path):
    with pytest.raises(StartupError, match="NSDASH_NOTIFY_CONFIG cannot be read"):
        configured(NSDASH_NOTIFY_CONFIG=str(tmp_path / "config"))
    (tmp_path / "config").write_text(TEXT)
    with pytest.raises(StartupError, match="Set NSDASH_OWNER_LABEL"):
        configured(NSDASH_NOTIFY_CONFIG=str(tmp_path / "config"), NSDASH_OWNER_LABEL="")


@pytest.mark.parametrize("options", ["", "?action=map", "?dedup=fixed"])
def test_pagerduty_resolves_the_incidents_that_it_opened_also_after_a_restart(caught, options):
    for each in (message("error", "a"), message("warning", "b"), message("over"), message("over", "a", "b")):
        assert configured(PAGERDUTY + options)[0].send(each) is None
    events = [(event["event_action"], event["dedup_key"]) for _, event in caught]
    assert events == [("trigger", "a"), ("trigger", "b"), ("resolve", "a"), ("resolve", "b")]


@pytest.mark.parametrize("url", [PAGERDUTY, OPSGENIE])
def test_a_recovery_that_closes_no_incident_is_not_for_an_incident_service(url):
    [service] = configured(url)
    assert [service.wants(each) for each in (message("over"), message("over", "a"), message("test"))] == [
        False,
        True,
        True,
    ]


def test_a_receivers_key_does_not_depend_on_the_order_of_its_options(tmp_path):
    keys = set()
    for copies in ("b@a.test,c@a.test,d@a.test", "d@a.test,c@a.test,b@a.test"):
        (tmp_path / "config").write_text(f"mailto://me:word@127.0.0.1?from=me@a.test&to=a@a.test&cc={copies}")
        keys.add(configured(NSDASH_NOTIFY_CONFIG=str(tmp_path / "config"))[0].key)
    assert len(keys) == 1


def test_opsgenie_closes_the_alert_that_it_opened_also_after_a_restart(caught):
    for each in (message("error", "a"), message("over"), message("over", "a")):
        assert configured(OPSGENIE)[0].send(each) is None
    (opened_at, alert), (closed_at, _) = caught
    assert (alert["alias"], len(alert["responders"])) == ("a", 2)
    assert closed_at == f"{opened_at}/a/close?identifierType=alias"


@pytest.mark.parametrize("url", [PAGERDUTY, TEAMS])
def test_a_message_that_must_be_cut_keeps_its_fix_and_its_link(caught, url):
    tenants = ", ".join(f"tenant-{number}.with-a-long-name (team-of-its-own)" for number in range(20))
    assert configured(url)[0].send(message("error", "a", body=f"{'It is broken. ' * 30}\nTenants: {tenants}.")) is None
    sent = json.dumps(caught[0][1]).replace("\\", "")
    assert FIX in sent and LINK in sent and "tenant-0" in sent and "tenant-19" not in sent


@pytest.mark.parametrize(("status", "kind"), [(400, FailureType.REFUSED), (429, FailureType.UNAVAILABLE)])
def test_a_refusal_is_told_from_a_busy_receiver(status, kind):
    with Receiver() as receiver:
        receiver.status = status
        assert configured(receiver.url)[0].send(message("error")).type == kind


def test_a_receiver_may_take_longer_than_apprise_would_wait_and_one_that_takes_too_long_may_have_the_message():
    with Receiver() as receiver:
        receiver.answering.clear()
        assert configured(f"{receiver.url}?rto=0.2")[0].send(message("error")).type == FailureType.UNANSWERED
        threading.Timer(4.5, receiver.answering.set).start()
        assert configured(receiver.url)[0].send(message("error")) is None
