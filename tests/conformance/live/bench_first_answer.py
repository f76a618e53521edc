"""How much later a function first answers if nsdash onboards its namespace, than if a person makes the FissionTenant.

It is no test, so it runs only when asked for: see docs/performance.md.
"""

import statistics
import time

from tests.conformance.live.functions import create_environment, create_function
from tests.support.waiting import until

PAIRS = 15


def by_label(site, name):
    site.label(name)


def by_hand(site, name):
    site.make("FissionTenant", name, spec={"namespace": name})


def seconds_until(site, name, onboard):
    """Until the FissionTenant exists, and until the function that was waiting there answers."""
    site.namespace(name, labelled=False)
    create_environment(site, name)
    text = create_function(site, name, "poolmgr")
    time.sleep(1)  # Each finds the system quiet.
    started = time.perf_counter()
    onboard(site, name)
    until(lambda: site.get("FissionTenant", name), every=0.005)
    declared = time.perf_counter() - started
    until(lambda: site.call(f"/{name}/poolmgr") == (200, text), 120, f"an answer from {name}", every=0.02)
    return declared, time.perf_counter() - started


def test_from_the_label_to_the_first_answer(lab):
    times = {by_label: [], by_hand: []}
    with lab("dynamic", {"storagesvc.archivePruner.enabled": False}, NSDASH_RECONCILE_INTERVAL=30) as (site, app):
        seconds_until(site, "warm-up", by_label)
        for pair in range(PAIRS):
            for place, way in enumerate((by_label, by_hand) if pair % 2 else (by_hand, by_label)):
                times[way].append(seconds_until(site, f"tenant-{pair}-{place}", way))
        app.wait_count("active", PAIRS + 1)
    for way, pairs in times.items():
        for what, seconds in zip(("FissionTenant", "first 200"), zip(*pairs, strict=True), strict=True):
            median = statistics.median(seconds)
            print(f"\n{way.__name__}, {what}: {median:.2f} s ({min(seconds):.2f} to {max(seconds):.2f})", end="")
