"""How a component says that it could not do its job."""

from controller.findings import Finding, Fix, Result, Severity

ROLES_COMMAND = "nsdash manifests --roles-only | kubectl apply -f -"


class Failure(Exception):
    """It is retried with backoff."""

    def __init__(self, reason: str, message: str, *, fix: Fix | str = "", object: str = "") -> None:
        super().__init__(message)
        self.reason, self.fix, self.object = reason, fix, object

    def as_finding(self, tenant: str) -> Finding:
        """`tenant` is the title to blame if it names no object."""
        fix = self.fix or Fix("nsdash keeps retrying. If this lasts, see the worker's log.")
        severity: Severity = "warning" if isinstance(self, Waiting) else "error"
        return Finding(severity, self.reason, self.object or tenant, str(self), fix)


class Waiting(Failure):
    """Not finished, and nothing is wrong yet. It is retried, but the component does not fail."""


class PartlyDone(Failure):
    """Some of its objects failed and the others did not. Its findings tell of each, and the first is the cause."""

    def __init__(self, result: Result) -> None:
        first = result.findings[0]
        super().__init__(first.reason, first.message, fix=first.fix, object=first.object)
        self.result = result
