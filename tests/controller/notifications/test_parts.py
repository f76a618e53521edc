"""Grouping, escaped text, URLs and the receivers' rules."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from controller.basics.errors import StartupError
from controller.config import Config
from controller.config.environment import Environment
from controller.models import Notification, Receiver
from controller.notifications import grouping, receivers, services
from controller.notifications.escaping import escape_markup

START = datetime(2030, 1, 1, tzinfo=UTC)


def at(seconds):
    return START + timedelta(seconds=seconds)


def configured(urls):
    return services.configured(Config.read(Environment({"NSDASH_NOTIFY_URLS": urls})))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.floats(0, 400), max_size=40), st.floats(0, 600), st.integers(0, 90))
def test_no_group_is_early_or_held_for_ever(offsets, now, wait):
    starts = dict(enumerate(map(at, offsets)))
    due, next_at = grouping.due(starts, at(now), timedelta(seconds=wait))
    latest = timedelta(seconds=wait) + grouping.LONGEST + grouping.LARGE_GAP
    assert all(starts[each] + timedelta(seconds=wait) <= at(now) for each in due)
    assert all(start + latest > at(now) for each, start in starts.items() if each not in due)
    assert (next_at is None) == (len(due) == len(starts)) and (next_at is None or next_at > at(now))


def test_rule_21_a_thousand_in_batches_with_pauses_are_one_group():
    starts = {number: at(number // 32 * 3) for number in range(1000)}
    assert grouping.due(starts, at(93 + 59), timedelta(seconds=60)) == ([], at(93 + 60))
    assert len(grouping.due(starts, at(93 + 60), timedelta(seconds=60))[0]) == 1000


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text("@<>*~`\\[]_|#&;:/. \n\u200b\u202ewa1!"))
def test_nothing_active_survives(text):
    assert not re.search(r"[@<>*~`\\\[\]\n\u200b\u202e]|\|\||://|#\w|&\w+;|\b_|_\b|\bwww\.", escape_markup(text))


@pytest.mark.parametrize(
    "text",
    [
        "Since 2030-01-01 10:20:30 UTC.",
        "nsdash manifests | kubectl apply -f - && kubectl label namespace a fission.io/managed=true",
        """kubectl patch -n a httptrigger/b --type merge -p '{"spec":{"host":"a.test"}}'""",
        "Set FISSION_RESOURCE_NAMESPACES for team_a: registry.test:5000/app:1.2",
    ],
)
def test_ordinary_text_and_commands_stay_as_they_are(text):
    assert escape_markup(text) == text


def test_urls_are_split_at_white_space_and_never_quoted():
    urls = "'json://127.0.0.1/a?to=x,y,\n  json://user:hunter2@127.0.0.1/b'"
    assert [each.name for each in configured(urls)] == ["1 (JSON)", "2 (JSON)"]
    assert "hunter2" not in repr(Config.read(Environment({"NSDASH_NOTIFY_URLS": urls})))
    for bad in ("hunter2", "nonsense://hunter2", "slack://hunter2", "https://[hunter2"):
        with pytest.raises(StartupError, match=r"NSDASH_NOTIFY_URLS .* number 2") as refusal:
            configured(f"json://127.0.0.1/a {bad}")
        assert "hunter2" not in str(refusal.value)


@pytest.mark.django_db
def test_a_mended_url_gets_the_backlog_and_an_added_one_does_not():
    receivers.register(configured("json://127.0.0.1/typo"))
    Notification.objects.create(at=START, title="waiting")
    receivers.register(configured("json://127.0.0.1/mended"))
    receivers.register(configured("json://127.0.0.1/mended json://127.0.0.1/added"))
    assert [each.backlog.count() for each in Receiver.objects.order_by("name")] == [1, 0]


@pytest.mark.django_db
def test_messages_go_in_order_to_one_worker_at_a_time_and_a_late_success_counts():
    [service] = configured("json://127.0.0.1/a")
    receivers.register([service])
    for title in ("first", "second"):
        Notification.objects.create(at=START, title=title)
    failing = receivers.claim(service.key, at(0))
    assert receivers.claim(service.key, at(0)) is None
    receivers.store_result(*failing, "It is down.", 30, at(0))
    assert receivers.claim(service.key, at(0.1)) is None
    slow = receivers.claim(service.key, at(5))
    receivers.free(Receiver.objects.all())
    receivers.store_result(*slow, "", 30, at(40))
    assert [each[1].title for each in (failing, slow, receivers.claim(service.key, at(40)))] == [
        "first",
        "first",
        "second",
    ]


@pytest.mark.django_db
def test_each_place_keeps_its_own_backlog_through_a_new_key_or_a_start_with_no_url(settings):
    urls = "json://127.0.0.1/healthy json://127.0.0.1/dead"
    receivers.register(configured(urls))
    waiting = Notification.objects.create(at=START, title="waiting")
    Receiver.objects.filter(name="1 (JSON)").update(delivered_up_to=waiting.pk)
    settings.SECRET_KEY = "another"
    for each in (urls, "", urls):
        receivers.register(configured(each))
    assert [each.backlog.count() for each in Receiver.objects.order_by("name")] == [0, 1]
