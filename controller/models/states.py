"""The choices for a namespace's phase, health and priority, and for a component's state."""

from django.db import models


class Phase(models.TextChoices):
    PENDING = "pending"
    ACTIVE = "active"
    FAILED = "failed"
    LEAVING = "leaving"
    REMOVING = "removing"
    TERMINATING = "terminating"
    REMOVED = "removed"


WANTED = (Phase.PENDING, Phase.ACTIVE, Phase.FAILED)  # The namespace is labelled, or listed in the settings.
MANAGED = (*WANTED, Phase.LEAVING)  # Components still run in a tenant that is leaving.

# The values of `Namespace.wanted_by` for a tenant that `--observe` took in. nsdash never writes to such a tenant.
OBSERVED_WANTED = "(observed)"  # It is labelled or listed, so it is onboarded once nsdash may write.
OBSERVED_SERVED = "(served)"  # It has a record only because Fission serves it.
OBSERVED = (OBSERVED_WANTED, OBSERVED_SERVED)


class Health(models.TextChoices):
    OK = "ok", "OK"
    WARNING = "warning"
    ERROR = "error"
    UNKNOWN = "unknown"


class State(models.TextChoices):
    PENDING = "pending"
    READY = "ready"
    FAILED = "failed"
    REMOVED = "removed"


class Priority(models.IntegerChoices):
    """The order in which due work is claimed, lowest first."""

    URGENT = 0  # Something changed in one tenant, or somebody asked.
    NEW = 1
    FLEET = 2  # Retries, and work for many tenants at once.
    SWEEP = 3  # Looking again with no change suspected.
