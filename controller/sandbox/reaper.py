"""Runs beside the sandbox, and kills its processes if their parent dies without doing so.

Standard input carries `+PID` and `-PID` lines. It is closed when the parent exits, even by SIGKILL.
"""

import contextlib
import os
import signal
import sys

if __name__ == "__main__":
    running: set[int] = set()
    for line in sys.stdin:
        (running.add if line.startswith("+") else running.discard)(int(line[1:]))
    for pid in running:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)
