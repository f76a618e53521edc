"""The answer of `check`. The command builds it too, with no server, so this module must not import Django."""

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING

from pydantic import BaseModel

from controller.findings import Finding
from nsdash.schemas.common import described
from nsdash.schemas.findings import ShownFinding, Unchecked

if TYPE_CHECKING:
    from controller.specs.prediction import Prediction
    from controller.specs.spec import LocatedFinding


class FileFinding(ShownFinding):
    namespace: str = described("The namespace in which it would be. Empty for a TenantProfile.")
    file: str = described("The file of the object that causes the finding, as the request named it.")
    line: int = described("The line on which that object starts.")


class Pruned(BaseModel):
    namespace: str = described("Its namespace.")
    object: str = described("Such as Function/hello.")


class ProfileChange(BaseModel):
    namespace: str = described("The tenant.")
    profile: str = described("The profile that wants the object, or wanted it.")
    action: str = described("gain, change or lose.")
    object: str = described("Such as ResourceQuota/tenant.")
    access: str = described("What a binding would newly grant. Otherwise empty.")
    held: str = described("The reason for which nsdash would hold it for a person. Otherwise empty.")


class Checked(BaseModel):
    namespaces: list[str] = described("Those that the objects would go to.")
    findings: list[FileFinding] = described("Only what these objects cause, by file and line.")
    ignored: list[FileFinding] = described("Those that the annotation nsdash.io/ignore sets aside.")
    pruned: list[Pruned] = described("What `prune` would delete.")
    profile_changes: list[ProfileChange] = described("What the TenantProfiles would change in each tenant.")
    unchecked: list[Unchecked] = described("What could not be looked at, or was assumed.")
    stale: bool = described("This is from the last state that nsdash saw.")

    @staticmethod
    def of(
        prediction: "Prediction", show: Callable[[Finding], ShownFinding] = ShownFinding.of, *, stale: bool = False
    ) -> "Checked":
        def in_its_file(each: "LocatedFinding") -> FileFinding:
            shown = dict(show(each.finding))
            return FileFinding(**shown, namespace=each.namespace, file=each.spec.file, line=each.spec.line)

        return Checked(
            namespaces=prediction.namespaces,
            findings=[in_its_file(each) for each in prediction.findings],
            ignored=[in_its_file(each) for each in prediction.ignored],
            pruned=[Pruned(namespace=namespace, object=title) for namespace, title in prediction.pruned],
            profile_changes=[ProfileChange(**asdict(each)) for each in prediction.profile_changes],
            unchecked=[Unchecked.of(each) for each in prediction.unchecked],
            stale=stale,
        )
