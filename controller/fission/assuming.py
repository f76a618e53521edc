"""Stand-ins for what a tenant refers to in other namespaces, for a caller that may not look there."""

from controller.findings import Unchecked
from controller.fission.objects import BuildStatus, Environment, Function, Package, Reference
from controller.fission.view import Objects


def assume_foreign(objects: Objects, name: str) -> list[Unchecked]:
    """Add a sound object for each such reference, so that no judge takes it for missing. Says so if there is any."""
    functions = objects.typed(Function, name).values()
    users: list[Function | Package] = [*functions, *objects.typed(Package, name).values()]
    environments = {each.environment for each in users if _is_foreign(each.environment, name)}
    packages = {each.package for each in functions if _is_foreign(each.package, name)}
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
        return [Unchecked("Other namespaces", "Environments and Packages in other namespaces are taken to be sound.")]
    return []


def _is_foreign(reference: Reference, name: str) -> bool:
    return bool(reference.name) and reference.namespace != name
