"""A production install with all that it depends on, and churn to run on it."""

import random
import time
from itertools import groupby
from operator import itemgetter

from tests.faults.checker import REMOVAL_HOLD, check, check_notifications
from tests.faults.churn import Churn
from tests.support.cluster import PROVISIONED
from tests.support.waiting import until

SETTINGS = {"NSDASH_REMOVAL_HOLD": REMOVAL_HOLD, "NSDASH_REMOVAL_GRACE": 1, "NSDASH_NOTIFY_AFTER": 1}
_CONTENT = itemgetter("title", "message")


class World:
    provisioned = PROVISIONED

    def __init__(self, cluster, proxy, app, receiver, config):
        self.cluster, self.proxy, self.app, self.services, self.receiver = cluster, proxy, app, app.services, receiver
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
        until(lambda: check_notifications(self.cluster, self.app, self.receiver, self.crashes), 90, every=0.3)
        self.receiver.messages[:] = [next(same) for _, same in groupby(self.receiver.messages, _CONTENT)]
        self.crashes = 0
        assert all(until(lambda name=name: self.app.is_alive(name)) for name in self.app.workers)
