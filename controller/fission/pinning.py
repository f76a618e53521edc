"""Which of a Function's specs are invoked: its present one, or the versions that aliases and triggers pin."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from controller.fission.function_refs import FunctionRef
from controller.fission.objects import FissionObject, Function
from controller.fission.versions import FunctionAlias, FunctionVersion


class PinnedVersion(NamedTuple):
    function: Function  # As `FunctionVersion.as_function` gives it.
    pinned_by: FissionObject  # An alias, or an object that names the version itself.
    is_invoked: bool  # False if only an alias points at it, and nothing names that alias.


class Pins:
    """An index of one tenant's references. A version that nothing pins never runs, so it is not here."""

    def __init__(
        self,
        functions: Mapping[str, Function],
        versions: Mapping[str, FunctionVersion],
        aliases: Mapping[str, FunctionAlias],
        callers: Iterable[FissionObject],
    ) -> None:
        self._functions, self._versions, self._aliases = functions, versions, aliases
        self._pinned: defaultdict[str, dict[str, PinnedVersion]] = defaultdict(dict)  # By function and version.
        self._invoked_directly: set[str] = set()
        if not versions:
            return
        for caller in callers:
            for ref in caller.function_refs():
                if ref.is_pinned:
                    self._add(ref, aliases.get(ref.alias, caller), is_invoked=True)
                else:
                    self._invoked_directly.add(ref.name)
        for alias in aliases.values():
            self._add(alias.ref, alias, is_invoked=False)

    def behind(self, ref: FunctionRef) -> list[Function]:
        """The specs that answer this reference. It is empty if the Function, the alias or the version is missing."""
        function, alias = self._functions.get(ref.name), self._aliases.get(ref.alias)
        if function is None or not ref.is_pinned:
            return [function] if function else []
        names = alias.versions if alias and alias.function == ref.name else [ref.version]
        versions = (each for name in names if (each := self._versions.get(name)) and each.function == ref.name)
        return [spec for each in versions if (spec := each.as_function(function))]

    def versions_of(self, function: Function) -> list[PinnedVersion]:
        return list(self._pinned.get(function.name, {}).values())

    def pinned_by(self, spec: Function) -> FissionObject | None:
        pinned = self._pinned.get(spec.name, {}).get(spec.version)
        return pinned.pinned_by if pinned else None

    def invoked(self, function: Function) -> list[Function]:
        """The specs that get the function's requests. It is never empty, and the present spec is first if it is one."""
        versions = [each.function for each in self.versions_of(function) if each.is_invoked]
        return versions if versions and function.name not in self._invoked_directly else [function, *versions]

    def _add(self, ref: FunctionRef, pinned_by: FissionObject, *, is_invoked: bool) -> None:
        for spec in self.behind(ref):
            self._pinned[ref.name].setdefault(spec.version, PinnedVersion(spec, pinned_by, is_invoked))
