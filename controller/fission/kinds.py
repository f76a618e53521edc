"""The kinds of Fission that tenants write. The history, `check` and `scan` take their lists of kinds from here."""

from typing import Self

from controller.fission.objects import Environment, FissionObject, FissionTenant, Function, HTTPTrigger, Package
from controller.fission.triggers import (
    CanaryConfig,
    KubernetesWatchTrigger,
    MessageQueueTrigger,
    NonHTTPTrigger,
    TimeTrigger,
)
from controller.fission.versions import FunctionAlias, FunctionVersion
from controller.fission.workflows import Workflow
from controller.kube.kinds import Kind, KubeObject
from controller.kube.reader import Reader

TRIGGER_KINDS: tuple[type[NonHTTPTrigger], ...] = (
    TimeTrigger,
    KubernetesWatchTrigger,
    MessageQueueTrigger,
    CanaryConfig,
    Workflow,
)
TENANT_KINDS: tuple[type[FissionObject], ...] = (
    Environment,
    Package,
    Function,
    HTTPTrigger,
    *TRIGGER_KINDS,
    FunctionAlias,
    FunctionVersion,
)
_KNOWN = {FissionTenant.kind.resource, *(each.kind.resource for each in TENANT_KINDS)}


class UnknownDefinition(KubeObject):
    """The name of a CRD of Fission that nsdash has no type for. It is listed as unchecked."""

    kind = Kind(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "customresourcedefinitions",
        names_only=True,
        alias="UnknownDefinition",
    )

    @classmethod
    def read(cls, raw: Reader) -> Self | None:
        name = raw.text("metadata.name")
        return cls() if name.endswith(".fission.io") and name not in _KNOWN else None
