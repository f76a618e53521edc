"""The built-in components, one to a file. The names below are the public interface for components of your own."""

from controller.contract.component import Component
from controller.contract.context import Context
from controller.contract.failures import Failure, Waiting
from controller.contract.snapshot import Snapshot
from controller.findings import Finding, Fix, Result, Unchecked
from controller.kube.kinds import Kind, KubeObject
from controller.kube.reader import Reader
from controller.kube.reviews import Access

__all__ = [
    "Access",
    "Component",
    "Context",
    "Failure",
    "Finding",
    "Fix",
    "Kind",
    "KubeObject",
    "Reader",
    "Result",
    "Snapshot",
    "Unchecked",
    "Waiting",
]
