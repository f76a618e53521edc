"""The real announcer over a pretend cluster and a pretend clock."""

import msgspec

from controller.database.db import writing
from controller.fission.control_plane import ControlPlane, ServiceHealth
from controller.models import Cluster, Notification, history
from controller.notifications import announcer
from controller.notifications.announcer import Announcer
from controller.sandbox import fission
from tests.support.fleet import Fleet
from tests.support.simulation import LABELLED

AFTER = 60


class OnCall(Fleet):
    stale, read = "", 0

    def __init__(self, audiences=("",), **settings):
        self.audiences = audiences
        super().__init__(cluster_name="eu", dashboard_url="https://dash.test/ns", **settings)

    def start(self, **settings):
        super().start(**settings)
        announcer.forget_unwanted(self.config, self.audiences)
        self.announcer = Announcer(self.config, self.audiences, writing)

    def let_pass(self, seconds):
        """The messages of that time."""
        for step in (0, min(seconds, 1), seconds - min(seconds, 1)):
            self.advance(step)
            self.announcer.step(self.now, stale=self.stale)
        new = list(Notification.objects.filter(pk__gt=self.read).order_by("pk"))
        self.read = new[-1].pk if new else self.read
        return new

    def titles(self, seconds=AFTER):
        return [each.title.removeprefix("eu: ") for each in self.let_pass(seconds)]

    def break_in(self, name, owner="payments", trigger="t"):
        self.set(name, LABELLED | {"team": owner})
        self.write(fission.trigger(name, trigger, f"/{name}/{trigger}", "missing"))

    def mend(self, name, trigger="t"):
        self.remove("HTTPTrigger", name, trigger)

    def service(self, name, state):
        times = {"since" if state == "down" else "recovered_at": self.now.timestamp()}
        health = ServiceHealth(state, name, "is scaled to 0", "Start it", "kubectl scale", **times)
        Cluster.objects.update(control_plane=msgspec.to_builtins(ControlPlane({name: health}, "fission")))
        # The leader records such a change in the history, and that is what makes the announcer look again.
        happened = history.EventReason.FISSION_UNAVAILABLE if state == "down" else history.EventReason.FISSION_RECOVERED
        history.record([history.NewEvent(None, self.now, happened, f"Fission's {name} is {state}.")])
