"""The component contract. These names are the public interface for components of your own."""

from controller.components.context import Context
from controller.components.contract import Component, Failure, Finding, Result, Waiting
from controller.components.snapshot import Snapshot
from controller.kube.reviews import Access

__all__ = ["Access", "Component", "Context", "Failure", "Finding", "Result", "Snapshot", "Waiting"]
