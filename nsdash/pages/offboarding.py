from controller.models import Namespace
from nsdash.reading import ScopedQueries


def context(queries: ScopedQueries, record: Namespace) -> dict[str, object]:
    return {}


def leaving_context(queries: ScopedQueries, record: Namespace) -> dict[str, object]:
    return {}
