import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from controller.components import catalog
from controller.components.judge import Judge
from controller.dispatch.jobs import Outcome
from controller.models import Cluster
from controller.sandbox import fission
from nsdash.access.models import Profile
from nsdash.access.tokens import create_token
from tests.support.objects import event, from_manifest
from tests.support.simulation import Simulation

MARKUP = "<script>alert(1)</script>\x1b[31m"


class Fleet(Simulation):
    """The real event handler and judgements over a pretend cluster, for the web side to read."""

    components = catalog.load(())

    def __init__(self):
        super().__init__(removal_grace=600, owner_label="team")
        self.now = timezone.now()
        Cluster.objects.update(watcher_contact_at=self.now, reconciler_ran_at=self.now)

    def add(self, *manifests):
        for manifest in manifests:
            self.handler.apply([event(from_manifest(manifest))], self.now)

    def tenant(self, name, path):
        self.set(name)
        self.add(
            fission.environment(name, "env"),
            fission.package(name, "pkg", "env", "failed", MARKUP),
            fission.function(name, "f", "env", "pkg"),
            fission.trigger(name, "t", path, "f"),
        )
        self.dispatch()

    def outcome(self, job, name):
        failing = (job.record.name, name) in self.failing
        if failing or not isinstance(self.components[name], Judge) or job.purpose.name != "ATTACH":
            return super().outcome(job, name)
        result = self.components[name].judge(job.snapshot)
        return Outcome("ready", "", result.message, result.findings, result.details, broken=result.broken)


@pytest.fixture
def fleet(db):
    """`hidden-tenant` takes the route of `mine`, and has more that a limited viewer must not learn of."""
    world = Fleet()
    world.tenant("hidden-tenant", f"/shared{MARKUP}")
    world.tenant("mine", f"/shared{MARKUP}")
    world.set("hidden-unlabelled", {})
    world.add(fission.trigger("hidden-unlabelled", "t", "/unlabelled", "f"))
    return world


@pytest.fixture
def as_user(fleet):
    def sign_in(role, *scope):
        client = Client(headers={"Host": "localhost"})
        if role != "anonymous":
            user = User.objects.create(username=f"{role}-{User.objects.count()}")
            profile = Profile.objects.create(user=user, role=role, limited=bool(scope))
            profile.namespaces.set([fleet.record(name) for name in scope])
            client.force_login(user)
            client.user = user
        return client

    return sign_in


@pytest.fixture
def as_token(fleet):
    def with_token(role, *scope):
        return Client(
            enforce_csrf_checks=True,
            headers={"Host": "localhost", "Authorization": f"Bearer {create_token('ci', role, scope)}"},
        )

    return with_token
