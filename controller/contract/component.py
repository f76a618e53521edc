"""What a component is. `ObjectSource` has the rest of its interface."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable

from controller.contract.context import Context
from controller.contract.object_source import ObjectSource
from controller.findings import Result


class Component(ObjectSource, ABC):
    """Provisions or checks one aspect of each tenant.

    `attach` and `detach` must be idempotent. If they are not `async`, they run in a thread and may block.
    """

    detach_after: tuple[str, ...] = ()

    @abstractmethod
    def attach(self, context: Context) -> Result | Awaitable[Result | None] | None:
        """Bring the namespace into order, and judge it."""

    @abstractmethod
    def detach(self, context: Context) -> Awaitable[None] | None:
        """Undo `attach`, even if it never ran."""
