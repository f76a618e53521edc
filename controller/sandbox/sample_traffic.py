"""The made-up functions of the demo's ordinary tenants, and the requests that all of its tenants get."""

import math
import random
from collections.abc import Iterator
from typing import NamedTuple

MINUTE, HOUR, DAY = 60, 3600, 86400
FAILING = "sample-failing-requests"
FAILING_FOR = 25 * MINUTE  # Before the demo starts.
PYTHON, OLD_PYTHON = "ghcr.io/fission/python-env:1.34", "ghcr.io/fission/python-env:1.29"
NODE, GO = "ghcr.io/fission/node-env:1.33", "ghcr.io/fission/go-env:1.32"


class SampleTenant(NamedTuple):
    team: str
    image: str
    rates: dict[str, float]  # Each function's requests in a second, on average.


ORDINARY = {
    "sample-accounts": SampleTenant("identity", GO, {"sign-in": 9, "sign-up": 0.6, "reset-password": 0.1}),
    "sample-ads": SampleTenant("growth", GO, {"bid": 22, "click": 3}),
    "sample-analytics": SampleTenant("data", PYTHON, {"collect": 16, "funnel": 0.2, "cohorts": 0.05}),
    "sample-audit": SampleTenant("identity", GO, {"record": 4, "export": 0}),
    "sample-basket": SampleTenant("shop", NODE, {"add-item": 6, "view": 11, "merge": 0.3}),
    "sample-chat": SampleTenant("support", NODE, {"send": 1.5, "transcript": 0.1}),
    "sample-coupons": SampleTenant("growth", NODE, {"redeem": 1.2, "issue": 0.05}),
    "sample-delivery": SampleTenant("logistics", GO, {"slots": 3, "track": 7, "label": 0.5}),
    "sample-email": SampleTenant("growth", PYTHON, {"send": 2, "bounce": 0.1, "unsubscribe": 0.03}),
    "sample-forecasts": SampleTenant("data", PYTHON, {"demand": 0.02, "backtest": 0}),
    "sample-fraud": SampleTenant("finance", PYTHON, {"score": 3.5, "review": 0.04}),
    "sample-hackathon": SampleTenant("growth", OLD_PYTHON, {"prototype": 0, "leaderboard": 0}),
    "sample-images": SampleTenant("content", NODE, {"resize": 14, "upload": 0.4}),
    "sample-inventory": SampleTenant("logistics", GO, {"stock": 10, "reserve": 2, "restock": 0.02}),
    "sample-ledger": SampleTenant("finance", OLD_PYTHON, {"post": 0.8, "reconcile": 0.01}),
    "sample-loyalty": SampleTenant("growth", NODE, {"points": 2.5, "tiers": 0.3}),
    "sample-payments": SampleTenant("finance", GO, {"authorise": 3, "capture": 2.8, "refund": 0.1, "webhook": 1}),
    "sample-pricing": SampleTenant("shop", GO, {"quote": 13, "tax": 4}),
    "sample-recommendations": SampleTenant("data", PYTHON, {"similar": 8, "for-you": 5}),
    "sample-returns": SampleTenant("logistics", NODE, {"request": 0.2, "approve": 0.1}),
    "sample-reviews": SampleTenant("content", NODE, {"list": 5, "submit": 0.08, "moderate": 0.08}),
    "sample-sitemap": SampleTenant("content", OLD_PYTHON, {"generate": 0.005}),
    "sample-suppliers": SampleTenant("logistics", OLD_PYTHON, {"feed": 0.3, "invoice-import": 0.01}),
    "sample-tickets": SampleTenant("support", PYTHON, {"open": 0.15, "classify": 0.15}),
    "sample-translations": SampleTenant("content", PYTHON, {"lookup": 6, "sync": 0}),
}
RATES = {name: tenant.rates for name, tenant in ORDINARY.items()} | {
    "sample-healthy": {"catalog": 12, "checkout": 3, "profile": 5},
    "sample-route-conflict": {"me": 2},
    "sample-missing-function": {"search": 6},
    FAILING: {"invoice": 4},
}
_BAD_HOUR = ("sample-payments", 7 * HOUR)  # A tenant, and how long before the start a third of its requests failed.


class Requests(NamedTuple):
    tenant: str
    function: str
    status: int
    times: int
    seconds: float  # That each one takes.


def requests(chance: random.Random, at: float, seconds: float, started: float) -> Iterator[Requests]:
    """What the functions get in the `seconds` from `at` on. Most come in the afternoon, and fewest at night."""
    time_of_day = 1 + 0.6 * math.sin(2 * math.pi * (at % DAY / DAY - 9 / 24))
    for tenant, rates in RATES.items():
        for function, rate in rates.items():
            expected = rate * seconds * time_of_day * chance.uniform(0.8, 1.2)
            times = int(expected) + (chance.random() < expected % 1)
            failed = round(times * _share_failing(tenant, started - at))
            latency = (0.01 + len(function) % 7 * 0.02) * chance.uniform(0.8, 1.3)
            for status, count in ((200, times - failed), (500, failed)):
                if count:
                    yield Requests(tenant, function, status, count, latency)


def _share_failing(tenant: str, seconds_before_start: float) -> float:
    if tenant == FAILING:
        return seconds_before_start <= FAILING_FOR
    bad_tenant, ago = _BAD_HOUR
    return 0.3 if tenant == bad_tenant and 0 <= ago - seconds_before_start < HOUR else 0
