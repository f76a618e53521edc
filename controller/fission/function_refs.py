"""How triggers, workflows and other functions name the function that they invoke."""

from typing import NamedTuple

from controller.basics.text import storable
from controller.kube.reader import Reader


class FunctionRef(NamedTuple):
    """With neither an alias nor a version, it invokes the Function's present spec."""

    name: str
    alias: str = ""
    version: str = ""
    field: str = "spec.functionref"  # Where its object has it.

    @property
    def is_pinned(self) -> bool:
        return bool(self.alias or self.version)


def read_function_refs(raw: Reader, path: str, field: str = "") -> list[FunctionRef]:
    """One for each function that the reference at this path names. `field` is that path from the object's root."""
    field = field or path
    if raw.text(f"{path}.type") == "function-weights":
        return [FunctionRef(storable(name), field=field) for name in sorted(raw.mapping(f"{path}.functionweights"))]
    name = raw.text(f"{path}.name")
    return [FunctionRef(name, raw.text(f"{path}.alias"), raw.text(f"{path}.version"), field)] if name else []
