import time

import requests

from controller.kube.errors import ApiError


def until(condition, timeout=45, what="", every=None):
    """Poll until the condition is truthy, and return its value. A failed assertion in it means "not yet".

    Unless `every` says how often, a long wait asks less and less often, and leaves the cores to what it waits for.
    """
    started = time.monotonic()
    while True:
        try:
            if value := condition():
                return value
            last = repr(value)
        except (AssertionError, requests.RequestException, ApiError) as error:
            last = f"{type(error).__name__}: {error}"
        if (waited := time.monotonic() - started) > timeout:
            raise AssertionError(f"Waited {timeout} s for {what or 'a condition'}. Last: {last}")
        time.sleep(min(0.05 + waited / 4, 0.5) if every is None else every)
