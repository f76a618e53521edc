import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def missing(what):
    """Skip for want of something, except in CI, where it must be there."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(what)
