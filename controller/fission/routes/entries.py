"""A trigger as the router sees it: one or two entries, each with a place in the order of precedence."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import product

from controller.fission.routes.patterns import ANY, LONGEST_PATH, Key, Pattern, patterns_of

BUCKET_DEPTH = 7


@dataclass(frozen=True, slots=True)
class Trigger:
    namespace: str
    name: str
    created: int
    host: str
    path: str
    prefix: bool
    methods: tuple[str, ...]

    def entries(self) -> list["RouteEntry"]:
        """Raises InvalidTemplate for its braces. Expressions are not looked into until `Pattern.verify`."""
        return [RouteEntry(self, pattern) for pattern in patterns_of(self.path, self.prefix)]


@dataclass(eq=False, slots=True)
class RouteEntry:
    """One pattern of a trigger in the route table. Entries sort by the router's order of precedence."""

    trigger: Trigger
    pattern: Pattern
    order: tuple[int, int, str, str] = field(init=False)

    def __post_init__(self) -> None:
        # Exact with a host, prefix with a host, exact without, prefix without; longer prefixes first, in bytes.
        trigger, pattern = self.trigger, self.pattern
        group = 0 if trigger.host else 2
        if pattern.prefix:
            group += 1
        rank = group * 8 * LONGEST_PATH  # Far enough apart that no length reaches the group before.
        if pattern.prefix:
            rank -= len(pattern.text.encode())
        self.order = (rank, trigger.created, trigger.namespace, trigger.name)

    def __lt__(self, other: "RouteEntry") -> bool:
        return self.order < other.order

    @property
    def bucket(self) -> str:
        """Stored with the route, so that the web side finds a path's candidates with one indexed query."""
        key = self.pattern.key
        return _bucket(key[:BUCKET_DEPTH], self.pattern.open or len(key) > BUCKET_DEPTH)


def buckets_for(path: str) -> Iterator[str]:
    """Every bucket that could hold a route matching this path."""
    first, *segments = path.split("/")
    for depth in range(min(len(segments) + 1, BUCKET_DEPTH)):
        for rest in product(*((segment, ANY) for segment in segments[:depth])):
            yield _bucket((first, *rest), True)
            if depth == len(segments):
                yield _bucket((first, *rest), False)


def _bucket(key: Key, is_open: bool) -> str:
    return blake2b(ascii((key, is_open)).encode(), digest_size=8).hexdigest()
