"""The rules by which a receiver moves through its messages."""

from datetime import UTC, datetime, timedelta

import pytest

from controller.config import Config
from controller.models import Event, Receiver
from controller.notifications import configuration, receivers
from controller.notifications.destinations import Failure, FailureType
from controller.notifications.messages import Message

pytestmark = pytest.mark.django_db
START = datetime(2030, 1, 1, tzinfo=UTC)
REFUSED, DOWN = Failure.of_status(400), Failure.of_status(503)
UNANSWERED = Failure(FailureType.UNANSWERED, "It does not answer in time.")


def at(seconds):
    return START + timedelta(seconds=seconds)


def register(urls="", config=""):
    found = configuration.configured(Config(notify_urls=urls.split(), notify_config=str(config), owner_label="team"))
    receivers.register(found)
    return found


def post(*titles, audience="", incidents=()):
    tones = {title: "over" if title.startswith("over") else "error" for title in titles}
    receivers.post([Message(audience, tones[title], title, "", incidents) for title in titles], START)


def backlogs():
    return [each.backlog.count() for each in Receiver.objects.order_by("name")]


def tries(answer, minutes=range(30)):
    """The title of each message that is sent to the one receiver, with whether it was taken."""
    sent, key = [], Receiver.objects.get().key
    for minute in minutes:
        while delivery := receivers.claim(key, at(60 * minute)):
            failure = answer(delivery.notification.title)
            sent.append((delivery.notification.title, failure is None))
            receivers.store_result(delivery, failure, 30, at(60 * minute))
    return sent


def taken(sent):
    return [title for title, was_taken in sent if was_taken]


def test_a_mended_url_gets_the_backlog_and_an_added_one_does_not():
    register("json://127.0.0.1/typo")
    post("waiting")
    register("json://127.0.0.1/mended")
    register("json://127.0.0.1/mended json://127.0.0.1/added")
    assert backlogs() == [1, 0]


def test_a_url_never_inherits_another_teams_backlog(tmp_path):
    file = tmp_path / "apprise.conf"
    for text, waiting in (("red=json://127.0.0.1/a", 1), ("red=json://127.0.0.1/b", 2), ("blue=json://127.0.0.1/b", 0)):
        file.write_text(text)
        register(config=file)
        post("for red", audience="red")
        post("for everyone")
        assert backlogs() == [waiting]


def test_each_place_keeps_its_own_backlog_through_a_new_key_or_a_start_with_no_url(settings):
    urls = "json://127.0.0.1/healthy json://127.0.0.1/dead"
    register(urls)
    post("waiting")
    Receiver.objects.get(name="1 (JSON)").backlog.all().delete()
    settings.SECRET_KEY = "another"
    for each in (urls, "", urls):
        register(each)
    assert backlogs() == [0, 1]


def test_messages_go_in_order_to_one_worker_at_a_time_and_a_late_success_counts():
    [service] = register("json://127.0.0.1/a")
    post("first", "second")
    failing = receivers.claim(service.key, at(0))
    assert receivers.claim(service.key, at(0)) is None
    receivers.store_result(failing, DOWN, 30, at(0))
    assert receivers.claim(service.key, at(0.1)) is None
    slow = receivers.claim(service.key, at(5))
    receivers.free(Receiver.objects.all())
    receivers.store_result(slow, None, 30, at(40))
    claimed = (failing, slow, receivers.claim(service.key, at(40)))
    assert [each.notification.title for each in claimed] == ["first", "first", "second"]


@pytest.mark.parametrize("refusal", [REFUSED, Failure.of_status(500)])
def test_rule_21_a_message_that_is_refused_holds_up_no_other(refusal):
    register("json://127.0.0.1/a")
    post("bad 1", "bad 2", "good 1", "good 2")
    assert taken(tries(lambda title: refusal if "bad" in title else None)) == ["good 1", "good 2"]
    given_up = Event.objects.filter(reason="NotDelivered").order_by("pk")
    assert [each.message.split(": ")[1][:5] for each in given_up] == ["bad 1", "bad 2"]
    assert backlogs() == [0] and not Receiver.objects.get().problem


@pytest.mark.parametrize("failure", [REFUSED, DOWN])
def test_a_receiver_that_takes_nothing_loses_nothing(failure):
    register("json://127.0.0.1/a")
    post("one", "two", "three")
    tries(lambda _: failure)
    assert Receiver.objects.get().problem == failure.problem
    assert taken(tries(lambda _: None, [31])) == ["one", "two", "three"]


def test_a_receiver_that_never_answers_gets_every_message_and_none_without_end():
    register("json://127.0.0.1/a")
    post("one", "two")
    assert [title for title, _ in tries(lambda _: UNANSWERED, [0, 0.2, 0.4])] == ["one", "one", "two", "two"]
    assert len(tries(lambda _: UNANSWERED, range(1, 600, 10))) == 8 and backlogs() == [0]


def test_a_message_never_follows_its_own_recovery():
    register("json://127.0.0.1/a")
    post("begun", "over", incidents=["i"])
    sent = tries(lambda title: REFUSED if title == "begun" else None)
    assert sent[-1] == ("over", True) and backlogs() == [0]


def test_a_message_is_soon_sent_again_to_a_receiver_that_only_hung_for_a_moment():
    register("json://127.0.0.1/a")
    post("page")
    tries(lambda _: UNANSWERED, [0, 0.2])
    assert taken(tries(lambda _: None, [2])) == ["page"]
