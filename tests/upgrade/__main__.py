"""python -m tests.upgrade NAME FOLDER records the release that is unpacked in FOLDER."""

import os
import sys
import tempfile
from pathlib import Path

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from tests.upgrade.record import record  # noqa: E402

name, source = sys.argv[1:]
with tempfile.TemporaryDirectory() as folder:
    record(name, Path(source).absolute(), Path(folder))
