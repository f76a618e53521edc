"""What a namespace's triggers may point at."""

from collections.abc import Collection, Iterable

from controller.fission.function_refs import FunctionRef
from controller.fission.versions import FunctionAlias, FunctionVersion


class Targets:
    def __init__(
        self,
        functions: Collection[str],
        versions: Iterable[FunctionVersion] | None = (),
        aliases: Iterable[FunctionAlias] | None = (),
    ) -> None:
        """None stands for a kind that cannot be read. Nothing is then taken to be missing."""
        self.functions = functions
        self._versions = None if versions is None else {(each.function, each.name) for each in versions}
        self._aliases = None if aliases is None else {(each.function, each.name): each.versions for each in aliases}

    def missing_version(self, ref: FunctionRef) -> str:
        """In words, the alias or version that it names and that does not exist. Otherwise ""."""
        function = ref.name
        wanted = [ref.version] if ref.version else []
        if ref.alias and self._aliases is not None:
            if (function, ref.alias) not in self._aliases:
                return f"Function {function} has no FunctionAlias {ref.alias}"
            wanted = self._aliases[function, ref.alias]
        for version in wanted:
            if not version:
                return f"FunctionAlias {ref.alias} is not resolved to a version"
            if self._versions is not None and (function, version) not in self._versions:
                return f"Function {function} has no FunctionVersion {version}"
        return ""
