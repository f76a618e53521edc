"""Notes what Fission's router and executor count, and what the executor logs, so that the replay sees traffic too."""

import json
import threading
import time
from collections import Counter

import requests

from controller.fission.traffic.counters import used_lines
from tests.support.product import session

PERIOD = 1
LOG_FIELDS = (
    *("level", "ts", "msg", "error", "trace_id", "url", "labels"),
    *("function", "namespace", "function_name", "function_namespace", "env", "controllerKind", "name"),
)
LINES_OF_A_KIND = 2


class Meter:
    """Reads every router and executor pod once a second, for all scenarios together."""

    def __init__(self, site):
        self._site, self._stopping = site, threading.Event()
        self._readings = [(time.time(), {})]  # Each a time, and the lines of each pod by its name.

    def __enter__(self):
        threading.Thread(target=self._run, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._stopping.set()

    def readings(self, namespace, since):
        """Those in which the namespace's counters changed. The first is the last one from before `since`."""
        readings = list(self._readings)
        start = max(place for place, (at, _) in enumerate(readings) if place == 0 or at < since)
        kept = []
        for at, by_pod in readings[start:]:
            own = {
                pod: [line for line in lines if f'_namespace="{namespace}"' in line] for pod, lines in by_pod.items()
            }
            own = {pod: lines for pod, lines in own.items() if lines}
            if not kept or own != kept[-1][1]:
                kept.append([round(at, 1), own])
        return kept if len(kept) > 1 else []

    def executor_errors(self, namespace, function_uids):
        """The last lines of each kind in the executor's log that are errors of this namespace, or lead to one."""
        found, traces, urls = [], set(), set()
        for log in (self._site.folder / "pods").glob("fission.executor-*/executor.log"):
            for line in log.read_text(errors="replace").splitlines():
                if not (line.startswith("{") and line.endswith("}")):
                    continue
                entry = json.loads(line)
                is_own = f'amespace":"{namespace}"' in line or any(uid in line for uid in function_uids)
                if is_own and entry["msg"] == "chose pod":
                    traces.add(entry.get("trace_id"))
                elif entry["msg"] == "calling fetcher to copy function" and entry.get("trace_id", "") in traces:
                    urls.add(f"{entry['url']}specialize")
                elif entry.get("url") in urls:
                    urls.remove(entry["url"])  # Only its first attempt.
                elif not (is_own and (entry["level"] == "error" or entry["msg"].startswith("created pool"))):
                    continue
                found.append({field: _cut(entry[field]) for field in LOG_FIELDS if field in entry})
        if not any("error" in entry for entry in found):
            return []
        later, kept = Counter(), []
        for entry in reversed(found):
            kind = entry["msg"], entry.get("error")
            later[kind] += 1
            if later[kind] <= LINES_OF_A_KIND:
                kept.insert(0, entry)
        return kept

    def _run(self):
        while not self._stopping.wait(PERIOD):
            by_pod = dict(self._readings[-1][1])  # A pod that has gone, or does not answer, keeps its last counts.
            for pod in self._site.request("GET", self._site.path("Pod", "", "fission"))["items"]:
                address = pod["status"].get("podIP")
                if address and pod["metadata"]["labels"].get("svc") in ("router", "executor"):
                    try:
                        text = session().get(f"http://{address}:8080/metrics", timeout=2).content
                    except requests.RequestException:
                        continue
                    by_pod[pod["metadata"]["name"]] = [line.decode() for line in used_lines(text)]
            self._readings.append((time.time(), by_pod))


def _cut(value):
    """Of a whole Function, and of a pod's labels, only what names the Function."""
    if not isinstance(value, dict):
        return value
    names = ("metadata", "name", "namespace", "functionName", "functionNamespace")
    return {key: _cut(value[key]) for key in names if key in value}
