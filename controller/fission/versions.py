"""Published versions of a Function, and the aliases that point at them. Fission's main branch has them, after 1.27."""

from typing import Self

from msgspec.structs import replace

from controller.fission.conditions import FissionCondition, read_false_condition, read_true_condition
from controller.fission.function_refs import FunctionRef
from controller.fission.objects import FISSION, FissionObject, Function
from controller.kube.kinds import Kind
from controller.kube.reader import Reader


class FunctionVersion(FissionObject):
    """An unchangeable copy of a Function's spec. It runs in pods of its own, which have the Function's UID."""

    kind = Kind(FISSION, "FunctionVersion", "functionversions", crd=True)

    function: str
    snapshot: Function | None = None

    @classmethod
    def read_fields(cls, raw: Reader) -> Self:
        has_a_snapshot = bool(raw.mapping("spec.snapshot.environment") or raw.each("spec.snapshot.podspec.containers"))
        snapshot = Function.read_spec(raw, "spec.snapshot") if has_a_snapshot else None
        return cls(function=raw.text("spec.functionName"), snapshot=snapshot)

    def as_function(self, function: Function) -> Function | None:
        """The Function as the router and the executor see it for this version, so that the same judges apply."""
        if self.snapshot is None:
            return None
        return replace(
            self.snapshot,
            namespace=function.namespace,
            name=function.name,
            uid=function.uid,
            created=self.created,
            invalid=self.invalid,
            version=self.name,
        )


class FunctionAlias(FissionObject):
    kind = Kind(FISSION, "FunctionAlias", "functionaliases", crd=True, journaled=True)
    known_conditions = ("Resolved", "EnvDrift")

    function: str
    versions: list[str]  # The primary version, which is "" while unresolved, and then any secondary version.
    refusal: FissionCondition | None = None
    drift: FissionCondition | None = None  # The Environment has changed since the version was published.

    @classmethod
    def read_fields(cls, raw: Reader) -> Self:
        versions = [raw.text("spec.version") or raw.text("status.resolvedVersion")]
        if secondary := raw.text("spec.secondaryVersion"):
            versions.append(secondary)
        return cls(
            function=raw.text("spec.functionName"),
            versions=versions,
            refusal=read_false_condition(raw, "Resolved"),
            drift=read_true_condition(raw, "EnvDrift"),
        )

    @property
    def ref(self) -> FunctionRef:
        return FunctionRef(self.function, alias=self.name)

    def history_fields(self) -> dict[str, object]:
        return {"function": self.function, "versions": ", ".join(self.versions)}
