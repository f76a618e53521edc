"""The kinds of Fission that tenants write. The history, `check` and `scan` take their lists of kinds from here."""

from controller.fission.objects import Environment, FissionObject, Function, HTTPTrigger, Package
from controller.fission.related_objects import FunctionAlias, FunctionVersion
from controller.fission.triggers import TRIGGER_KINDS

TENANT_KINDS: tuple[type[FissionObject], ...] = (
    Environment,
    Package,
    Function,
    HTTPTrigger,
    *TRIGGER_KINDS,
    FunctionAlias,
    FunctionVersion,
)
