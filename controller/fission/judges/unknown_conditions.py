"""False conditions that nsdash has no judge for. One may be harmless, so it is quoted and changes no health."""

from collections.abc import Iterable

from controller.findings import Fix, Unchecked
from controller.fission.judges.common_findings import kubectl
from controller.fission.objects import FissionObject

MOST_QUOTED = 3


def unknown_conditions(objects: Iterable[FissionObject]) -> list[Unchecked]:
    found = [(each, type, said) for each in objects for type, said in each.unknown_conditions.items()]
    if not found:
        return []
    quotes = [f"{each.title} has {type}=False ({said})." for each, type, said in found[:MOST_QUOTED]]
    if len(found) > MOST_QUOTED:
        quotes.append(f"There are {len(found) - MOST_QUOTED:,} more.")
    message = f"Fission has written conditions that nsdash does not know. {' '.join(quotes)}"
    return [Unchecked("Unknown conditions", message, Fix(command=kubectl("describe", found[0][0])))]
