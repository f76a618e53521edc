"""An object's chain: the object itself, and all in its namespace that it needs in order to work."""

from collections.abc import Callable

from controller.fission.objects import FissionObject, Function, Package, Reference
from controller.fission.triggers import CanaryConfig
from controller.fission.versions import FunctionAlias, FunctionVersion

MOST_IN_A_CHAIN = 200


def chain_of(title: str, find: Callable[[str], FissionObject | None]) -> list[str]:
    """The titles in the chain, nearest first. `find` looks a title up. An object that is missing is still listed."""
    chain = [title]
    for each in chain:  # The list grows while it is walked.
        if seen := find(each):
            chain += [used for used in dict.fromkeys(used_by(seen)) if used not in chain]
        if len(chain) >= MOST_IN_A_CHAIN:
            break
    return chain


def used_by(seen: FissionObject) -> list[str]:
    """The titles of the objects in its own namespace that this object names."""
    named: list[tuple[str, str]] = []
    for ref in seen.function_refs():
        named += [("Function", ref.name), ("FunctionAlias", ref.alias), ("FunctionVersion", ref.version)]

    def add(kind: str, *references: Reference) -> None:
        named.extend((kind, each.name) for each in references if each.namespace in ("", seen.namespace))

    function = seen.snapshot if isinstance(seen, FunctionVersion) else seen
    if isinstance(function, Function):
        add("Package", function.package)
        add("Environment", function.environment)
        add("ConfigMap", *function.config_maps)
        add("Secret", *function.secrets)
        named += [(each.kind, each.name) for each in function.variable_sources]
    elif isinstance(seen, Package):
        add("Environment", seen.environment)
    elif isinstance(seen, FunctionAlias):
        named += [("Function", seen.function), *(("FunctionVersion", name) for name in seen.versions)]
    elif isinstance(seen, CanaryConfig):
        named += [("HTTPTrigger", seen.trigger), ("Function", seen.old_function), ("Function", seen.new_function)]
    return [f"{kind}/{name}" for kind, name in named if name]
