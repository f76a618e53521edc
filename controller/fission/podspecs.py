"""Finds the containers of a tenant's podspec that would reach Kubernetes with no image."""

from collections.abc import Collection
from typing import NamedTuple

from controller.kube.reader import Reader

FETCHER = "fetcher"
MOST_CONTAINERS = 100


class ImagelessContainer(NamedTuple):
    field: str  # Such as spec.runtime.podspec.containers[0].
    name: str
    merges_as: str = ""  # The name under which Fission would merge it into its own container.
    misnamed: bool = False  # It has an image, but its name leaves Fission's own container without one.


def imageless_in_runtime(raw: Reader) -> ImagelessContainer | None:
    main = raw.text("spec.runtime.container.name") or raw.text("metadata.name")
    return _first_imageless(raw, "spec.runtime.podspec", main, (main, FETCHER))


def imageless_in_builder(raw: Reader) -> ImagelessContainer | None:
    return _first_imageless(raw, "spec.builder.podspec", "builder", ("builder", FETCHER))


def imageless_in_function(raw: Reader) -> ImagelessContainer | None:
    """Fission makes a container with the Function's name and no image, and merges the podspec into that."""
    if imageless := _first_imageless(raw, "spec.podspec", "", ()):
        return imageless
    own = raw.text("metadata.name")
    names = [each.text("name") for each in raw.each("spec.podspec.containers")[:MOST_CONTAINERS]]
    if names and all(names) and own not in names:
        return ImagelessContainer("spec.podspec.containers[0]", names[0], own, misnamed=True)
    return None


def _first_imageless(raw: Reader, podspec: str, main: str, supplied: Collection[str]) -> ImagelessContainer | None:
    """Fission merges containers by name, so one needs no image if another of its name has one."""
    for field, merges_as, with_image in (("containers", main, set(supplied)), ("initContainers", "", set())):
        containers = raw.each(f"{podspec}.{field}")[:MOST_CONTAINERS]
        with_image.update(each.text("name") for each in containers if each.text("image"))
        for index, container in enumerate(containers):
            # Every valid container has a name, so a nameless one is some other fault.
            if (name := container.text("name")) and name not in with_image:
                return ImagelessContainer(f"{podspec}.{field}[{index}]", name, merges_as)
    return None
