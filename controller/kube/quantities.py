"""Kubernetes quantities, such as `500m` and `2Gi`."""

import re
from decimal import Decimal

_QUANTITY = re.compile(r"([0-9]{0,30}\.?[0-9]{1,30})(m|k|[MGTPE]|[KMGTPE]i|)")
_UNITS = {"m": Decimal("0.001"), "": Decimal(1), "k": Decimal(1000), "Ki": Decimal(1024)}
for _power, _letter in enumerate("MGTPE", 2):
    _UNITS |= {_letter: Decimal(1000**_power), f"{_letter}i": Decimal(1024**_power)}


def amount(value: object) -> Decimal | None:
    """Return None if the value is not a quantity."""
    match = _QUANTITY.fullmatch(str(value))
    return Decimal(match[1]) * _UNITS[match[2]] if match else None


def share_of(used: str, hard: str) -> float | None:
    part, whole = amount(used), amount(hard)
    return round(float(part / whole), 4) if part is not None and whole else None
