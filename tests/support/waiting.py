import time

import requests

from controller.kube.errors import ApiError


def until(condition, timeout=45, what="", every=0.05):
    """Poll until the condition is truthy, and return its value. A failed assertion in it means "not yet"."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            if value := condition():
                return value
            last = repr(value)
        except (AssertionError, requests.RequestException, ApiError) as error:
            last = f"{type(error).__name__}: {error}"
        if time.monotonic() > deadline:
            raise AssertionError(f"Waited {timeout} s for {what or 'a condition'}. Last: {last}")
        time.sleep(every)
