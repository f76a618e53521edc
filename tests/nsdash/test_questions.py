import asyncio
import itertools
import time

import pytest

from nsdash.live import questions

pytestmark = pytest.mark.django_db(transaction=True)


def test_sockets_share_an_answer_unless_it_is_from_before_their_change_or_to_another_question():
    numbers = itertools.count(1)

    def query(*arguments):
        return next(numbers)

    async def main():
        heard_at = time.monotonic()
        together = await asyncio.gather(*(questions.ask(query, since=heard_at) for _ in range(50)))
        later = await questions.ask(query, since=time.monotonic())
        return set(together), later, await questions.ask(query, "other", since=heard_at)

    assert asyncio.run(main()) == ({1}, 2, 3)
