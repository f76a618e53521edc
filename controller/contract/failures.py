"""How a component says that it could not do its job."""

from controller.findings import Fix

ROLES_COMMAND = "nsdash manifests --roles-only | kubectl apply -f -"


class Failure(Exception):
    """It is retried with backoff."""

    def __init__(self, reason: str, message: str, *, fix: Fix | str = "", object: str = "") -> None:
        super().__init__(message)
        self.reason, self.fix, self.object = reason, fix, object


class Waiting(Failure):
    """Not finished, and nothing is wrong yet. It is retried, but the component does not fail."""
