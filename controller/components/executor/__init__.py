"""One component for each of Fission's three executors."""

from controller.components.executor.components import Container, NewDeploy, PoolManager

__all__ = ["Container", "NewDeploy", "PoolManager"]
