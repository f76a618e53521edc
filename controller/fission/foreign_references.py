"""Stand-ins for what a tenant refers to in other namespaces, for a caller that may not look there."""

from collections.abc import Container

from controller.findings import Unchecked
from controller.fission.objects import BuildStatus, Environment, Function, Package, Reference
from controller.fission.view import Objects


def stub_foreign_references(objects: Objects, name: str, known: Container[str] = ()) -> list[Unchecked]:
    """Add a healthy stub for each Environment and Package that this tenant refers to in another namespace.

    The `known` namespaces get none, since their objects are there. Returns an `Unchecked` if any stub was added.
    """
    functions = objects.typed(Function, name).values()
    users: list[Function | Package] = [*functions, *objects.typed(Package, name).values()]
    environments = {each.environment for each in users if _is_foreign(each.environment, name, known)}
    packages = {each.package for each in functions if _is_foreign(each.package, name, known)}
    for home, its_name in environments:
        objects.put(Environment(namespace=home, name=its_name, poolsize=1, builder=True, resource_version=""))
    for home, its_name in packages:
        built = Package(
            namespace=home,
            name=its_name,
            environment=Reference(home, ""),
            status=BuildStatus.NOT_NEEDED,
            log="",
            updated=0,
            urls=[],
        )
        objects.put(built)
    if environments or packages:
        return [Unchecked("Other namespaces", "Environments and Packages in other namespaces were not checked.")]
    return []


def _is_foreign(reference: Reference, name: str, known: Container[str]) -> bool:
    return bool(reference.name) and reference.namespace != name and reference.namespace not in known
