"""Kubernetes quantities, such as `500m` and `2Gi`."""

import re
from decimal import Decimal

_QUANTITY = re.compile(r"([0-9]{0,30}\.?[0-9]{1,30})([eE][-+]?[0-9]{1,2})?([numk]|[MGTPE]|[KMGTPE]i|)")
_UNITS = {
    "n": Decimal("1e-9"),
    "u": Decimal("1e-6"),
    "m": Decimal("0.001"),
    "": Decimal(1),
    "k": Decimal(1000),
    "Ki": Decimal(1024),
}
for _power, _letter in enumerate("MGTPE", 2):
    _UNITS |= {_letter: Decimal(1000**_power), f"{_letter}i": Decimal(1024**_power)}


def amount(value: object) -> Decimal | None:
    """Return None if the value is not a quantity."""
    match = _QUANTITY.fullmatch(str(value))
    return Decimal(match[1] + (match[2] or "")) * _UNITS[match[3]] if match and not (match[2] and match[3]) else None


def share_of(used: str, hard: str) -> float | None:
    part, whole = amount(used), amount(hard)
    return round(float(part / whole), 4) if part is not None and whole else None
