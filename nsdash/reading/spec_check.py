"""Judges specs against the stored cluster, as one principal may see it."""

from collections.abc import Sequence
from functools import partial

from controller.specs.prediction import predict
from controller.specs.spec import Spec
from nsdash.reading import nearby_routes
from nsdash.reading.scope import ScopedQueries
from nsdash.schemas.findings import Checked, FileFinding, Unchecked


def check(queries: ScopedQueries, name: str, specs: Sequence[Spec]) -> Checked | None:
    """None if there is no such namespace, or the principal may not see it. Raises TooMuchWork."""
    view = queries.view_of(name)
    if view is None:
        return None
    prediction = predict(specs, view, partial(nearby_routes.of, name))
    return Checked(
        findings=[FileFinding.at(each.spec, queries.show_finding(each.finding)) for each in prediction.findings],
        ignored=[FileFinding.at(each.spec, queries.show_finding(each.finding)) for each in prediction.ignored],
        unchecked=[Unchecked.of(each) for each in prediction.unchecked],
        stale=queries.is_stale,
    )
