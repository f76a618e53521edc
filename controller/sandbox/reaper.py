"""Runs beside the sandbox, and kills its processes if their owner dies without doing so.

Standard input carries `+PID` and `-PID` lines. It ends when the owner does, however that happens.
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
