"""Which of a Function's specs are invoked: its present one, or the versions that aliases and triggers pin."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from controller.fission.function_refs import FunctionRef
from controller.fission.kinds import TENANT_KINDS
from controller.fission.objects import FissionObject, Function
from controller.fission.versions import FunctionAlias, FunctionVersion
from controller.fission.view import TenantView


class PinnedVersion(NamedTuple):
    function: Function  # As `FunctionVersion.as_function` gives it.
    pinned_by: FissionObject  # An alias, or an object that names the version itself.


class Pins:
    """An index of one tenant's references. A version that nothing pins never runs, so it is not here."""

    def __init__(self, view: TenantView) -> None:
        self._pinned: defaultdict[str, dict[str, PinnedVersion]] = defaultdict(dict)
        self._invoked_directly: set[str] = set()
        if not view.count(FunctionVersion):
            return
        for caller in (each for kind in TENANT_KINDS for each in view.all(kind)):
            for ref in caller.function_refs():
                if not ref.is_pinned:
                    self._invoked_directly.add(ref.name)
                for each in _versions_behind(view, ref, caller):
                    self._pinned[ref.name].setdefault(each.function.version, each)

    def versions_of(self, function: Function) -> list[PinnedVersion]:
        return list(self._pinned.get(function.name, {}).values())

    def bypass(self, function: Function) -> bool:
        """True if only versions of the function are invoked. Its present spec is then a draft of the next one."""
        return function.name in self._pinned and function.name not in self._invoked_directly


def _versions_behind(view: TenantView, ref: FunctionRef, caller: FissionObject) -> Iterator[PinnedVersion]:
    function, alias = view.get(Function, ref.name), view.get(FunctionAlias, ref.alias)
    for name in alias.versions if alias and alias.function == ref.name else [ref.version]:
        version = view.get(FunctionVersion, name)
        if function and version and version.function == ref.name and (pinned := version.as_function(function)):
            yield PinnedVersion(pinned, alias or caller)


def invoked_by(view: TenantView, ref: FunctionRef) -> list[Function]:
    """The specs that answer this reference. It is empty if the Function, the alias or the version is missing."""
    function = view.get(Function, ref.name)
    if function is None:
        return []
    return [each.function for each in _versions_behind(view, ref, function)] if ref.is_pinned else [function]
