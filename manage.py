#!/usr/bin/env python
"""Django's own commands, with nsdash's settings."""

import os
import sys

from django.core.management import execute_from_command_line

from controller.basics.errors import StartupError

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "nsdash.settings")
    try:
        execute_from_command_line(sys.argv)
    except StartupError as error:
        sys.exit(f"nsdash: {error}")
