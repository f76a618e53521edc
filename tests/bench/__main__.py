import argparse
import os
import statistics
import sys
from collections import defaultdict
from functools import partial

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from tests.bench.busy_fleet import busy_fleet  # noqa: E402
from tests.bench.contest import contest, label_mode, production  # noqa: E402
from tests.bench.fleet import fleet  # noqa: E402
from tests.bench.floods import floods  # noqa: E402
from tests.bench.notifications import notifications  # noqa: E402
from tests.bench.open_pages import open_pages  # noqa: E402
from tests.bench.profiles import profiles  # noqa: E402
from tests.bench.traffic import traffic  # noqa: E402

PARTS = {
    "contest": contest,
    "label": label_mode,
    "production": production,
    "pages": open_pages,
    "1000": partial(fleet, 1000),
    "10000": partial(fleet, 10_000),
    "busy-1000": partial(busy_fleet, 1000),
    "busy-10000": partial(busy_fleet, 10_000),
    "traffic": traffic,
    "floods": floods,
    "profiles": profiles,
    "notifications": notifications,
}

parser = argparse.ArgumentParser(prog="make bench", description="Prints the median and the range of each figure.")
parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
parser.add_argument("--runs", type=int, default=3)
arguments = parser.parse_args()

results = defaultdict(list)
for run in range(arguments.runs):  # Interleaved, so that a slow spell of the machine hits every contender.
    for part in arguments.only:
        for figures in PARTS[part]():
            for name, value in figures.items():
                results[name].append(value)
                print(f"run {run + 1}: {name}: {value:.2f}", file=sys.stderr, flush=True)

print("| Figure | Median | Range |\n|---|---|---|")
for name, values in results.items():
    print(f"| {name} | {statistics.median(values):.2f} | {min(values):.2f} to {max(values):.2f} |")
