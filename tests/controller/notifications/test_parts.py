"""Grouping, escaped text and shortened messages."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from controller.notifications import grouping
from controller.notifications.escaping import escape_markup
from controller.notifications.shortening import shortened

START = datetime(2030, 1, 1, tzinfo=UTC)


def at(seconds):
    return START + timedelta(seconds=seconds)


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


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 900), max_size=8), st.integers(0, 8), st.integers(160, 2000))
def test_a_shortened_message_fits_and_keeps_its_command_and_its_link(lengths, place, limit):
    lines = ["x" * length for length in lengths]
    lines.insert(place, f"Fix: {'advice ' * 30}: kubectl edit -n a function/f")
    short = shortened("\n".join([*lines, "https://dash.test/a/"]), lambda text: len(text) <= limit)
    assert (
        len(short) <= limit and "kubectl edit -n a function/f\n" in short and short.endswith("\nhttps://dash.test/a/")
    )
