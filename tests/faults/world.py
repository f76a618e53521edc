"""A production install with all that it depends on, and churn to run on it."""

import random
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import groupby
from operator import itemgetter

from tests.faults.checker import REMOVAL_HOLD, check, check_notifications
from tests.faults.churn import TEAMS, Churn
from tests.support.cluster import PROVISIONED
from tests.support.receiver import Receiver
from tests.support.waiting import until

SETTINGS = {"NSDASH_REMOVAL_HOLD": REMOVAL_HOLD, "NSDASH_REMOVAL_GRACE": 1, "NSDASH_NOTIFY_AFTER": 1}
_CONTENT = itemgetter("title", "message")


@contextmanager
def listening(folder):
    """A receiver for everyone and one for each team, by owner, and the settings that name them."""
    with ExitStack() as stack:
        receivers = {owner: stack.enter_context(Receiver()) for owner in ("", *TEAMS)}
        (folder / "apprise.conf").write_text("".join(f"{team}={receivers[team].url}\n" for team in TEAMS))
        told = {"NSDASH_NOTIFY_URLS": receivers[""].url, "NSDASH_NOTIFY_CONFIG": folder / "apprise.conf"}
        yield receivers, SETTINGS | told | {"NSDASH_OWNER_LABEL": "team"}


class World:
    provisioned = PROVISIONED

    def __init__(self, cluster, proxy, app, receivers, config):
        self.cluster, self.proxy, self.app, self.services = cluster, proxy, app, app.services
        self.receivers, self.receiver = receivers, receivers[""]  # Faults hit only the receiver for everyone.
        self.crashes = 0  # Each may repeat one message, before the next check.
        self.full = config.getoption("--faults") == "full"
        self.random = random.Random(config.getoption("--fault-seed"))
        self.churn = Churn(cluster, app, config.getoption("--fault-seed"))

    def let_changes_happen(self, count=10):
        goal = self.churn.steps + count
        until(lambda: self.churn.steps >= goal, 120, "the churn to go on")

    def takeover_from(self, old, event):
        """Prints the time. The bounds on it are the benchmark's to check."""
        started = time.monotonic()
        until(lambda: self.app.leader() not in (old, None), 60, "another leader")
        print(f"Takeover after {event}: {time.monotonic() - started:.1f} s")

    def agree_with_nothing_held(self):
        assert not self.app.post("/release")["count"]
        return check(self.cluster, self.app, self.churn, self.provisioned)

    def wait_for_agreement(self):
        """Of the cluster, the database and what the receiver was told. Call it once the churn has stopped."""
        until(lambda: check(self.cluster, self.app, self.churn, self.provisioned), 120, "agreement", every=0.5)
        self.app.wait_fresh()
        until(self.agree_with_nothing_held, 120, "agreement after a release", every=0.5)
        for owner, receiver in self.receivers.items():
            until(partial(check_notifications, self.cluster, self.app, receiver, self.crashes, owner), 90, every=0.3)
            receiver.messages[:] = [next(same) for _, same in groupby(receiver.messages, _CONTENT)]
        self.crashes = 0
        assert all(until(lambda name=name: self.app.is_alive(name)) for name in self.app.workers)
