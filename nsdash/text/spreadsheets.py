"""CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable
from datetime import datetime

from controller.basics.text import rfc3339
from nsdash.text.escaping import printable

BYTE_ORDER_MARK = "\ufeff"  # Without it, Excel misreads UTF-8.


def csv_lines(rows: Iterable[Iterable[object]]) -> str:
    out = io.StringIO()
    csv.writer(out, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row) for row in rows)
    return out.getvalue()


def csv_safe(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, so that gets an apostrophe."""
    text = printable(text)
    is_formula = text.lstrip()[:1] in tuple("=+-@\uff1d\uff0b\uff0d\uff20") or text[:1] in ("\t", "\n")
    return f"'{text}" if is_formula else text


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return rfc3339(value)
    return value if isinstance(value, int | float) else csv_safe("" if value is None else str(value))
