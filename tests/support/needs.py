import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def missing(what):
    """Skip for want of something, except in CI, where it must be there."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(what)


def shared(path):
    """A file of Fission's own, which is kept beside the checkout and not in it."""
    found = ROOT.parent / "shared" / path
    if not found.exists():
        missing(f"{found} is missing; see docs/development.md")
    return found
