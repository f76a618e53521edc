"""How a component says that it could not do its job."""

from controller.findings import Finding, Fix, Result, Severity

ROLES_COMMAND = "nsdash manifests --roles-only | kubectl apply -f -"


class Failure(Exception):
    """A component raises this when an attempt fails. The attempt is retried with backoff."""

    def __init__(self, reason: str, message: str, *, fix: Fix | str = "", object: str = "") -> None:
        super().__init__(message)
        self.reason, self.fix, self.object = reason, fix, object

    def as_finding(self, tenant: str) -> Finding:
        """Convert the failure to a finding. The finding is about `tenant` if the failure names no object."""
        fix = self.fix or Fix("nsdash keeps retrying. If this lasts, see the worker's log.")
        severity: Severity = "warning" if isinstance(self, Waiting) else "error"
        return Finding(severity, self.reason, self.object or tenant, str(self), fix)


class Waiting(Failure):
    """The attempt cannot finish yet. It is retried, but the component is not marked as failed."""


class PartlyDone(Failure):
    """Only some of a component's objects failed. `result` has a finding for each, and the first is the cause."""

    def __init__(self, result: Result) -> None:
        first = result.findings[0]
        super().__init__(first.reason, first.message, fix=first.fix, object=first.object)
        self.result = result
