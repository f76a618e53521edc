"""Judges specs against the stored cluster, as one principal may see it."""

from collections.abc import Sequence
from functools import partial

from controller.specs.prediction import predict
from controller.specs.spec import Spec
from nsdash.reading import neighbours
from nsdash.reading.lens import Lens
from nsdash.rows import Row, unchecked_row


def check(lens: Lens, name: str, specs: Sequence[Spec]) -> Row | None:
    """None if there is no such namespace, or the principal may not see it. Raises TooMuchWork."""
    view = lens.view_of(name)
    if view is None:
        return None
    prediction = predict(specs, view, partial(neighbours.of, name))
    return {
        "findings": [
            lens.finding(each.finding) | {"file": each.spec.file, "line": each.spec.line}
            for each in prediction.findings
        ],
        "unchecked": [unchecked_row(each) for each in prediction.unchecked],
        "stale": bool(lens.stale),
    }
