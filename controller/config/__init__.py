"""The controller's settings, and how they are parsed from environment variables."""

from controller.config.choices import Mode, Strategy, TrafficSource
from controller.config.settings import FORK_SELECTOR, LISTED, Config

__all__ = ["FORK_SELECTOR", "LISTED", "Config", "Mode", "Strategy", "TrafficSource"]
