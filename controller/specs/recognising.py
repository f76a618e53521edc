"""Tells the documents that are judged from those of other projects. A typo must not turn one into the other."""

from difflib import get_close_matches
from typing import Any

from controller.fission.objects import FISSION
from controller.profiles.kinds import TenantProfile
from controller.specs import spec
from controller.specs.parsing import Unreadable

_API_VERSIONS = {
    **dict.fromkeys((*spec.CLUSTER_KINDS, spec.FISSION_TENANT, spec.DEPLOYMENT_CONFIG, spec.UPLOAD), FISSION),
    **dict.fromkeys((*spec.NAMED_BY_FUNCTIONS, *spec.GUARD_RAILS, spec.NAMESPACE), "v1"),
    spec.PROFILE: TenantProfile.kind.api_version,
}
_OF_FISSION = [kind for kind, version in _API_VERSIONS.items() if version == FISSION]
_LIKENESS_OF_A_TYPO = 0.85  # Two swapped letters in Package come just above it, and WorkflowRun just below.
_LIKENESS_OF_A_GROUP = 0.65  # Enough beside a kind of Fission's. fusion.io is above it, and kubeless.io below.


def is_judged(document: Any, where: str) -> bool:
    """Raises Unreadable if it seems to be meant as one of those, and is not."""
    if not isinstance(document, dict):
        return False
    _check_case(document, where)
    kind, version = str(document.get("kind") or ""), str(document.get("apiVersion") or "")
    if _API_VERSIONS.get(kind) == version or (kind == spec.UPLOAD and not version):
        return True
    if spec.is_of_an_unknown_kind(document) and not _resembles(kind.removesuffix("List"), _OF_FISSION):
        return True  # It may be of a later release, and is listed as unchecked.
    given = f"{f'kind {kind[:63]}' if kind else 'object without a kind'} in apiVersion {version[:63] or 'none'}"
    if _is_meant_for_fission(kind, version):
        raise Unreadable(f"{where}: Fission has no {given}. Use {FISSION} and one of {', '.join(spec.CLUSTER_KINDS)}.")
    if _resembles(kind, [spec.PROFILE]) and _resembles(version.partition("/")[0], ["nsdash.io"]):
        raise Unreadable(f"{where}: nsdash has no {given}. Use {_API_VERSIONS[spec.PROFILE]} and {spec.PROFILE}.")
    return False


def _check_case(document: dict[str, Any], where: str) -> None:
    by_word = {key.lower(): key for key in document}
    if "kind" not in by_word or not by_word.keys() & {"apiversion", "metadata"}:
        return
    for name in (*spec.TOP_LEVEL, "items"):
        if by_word.get(name.lower(), name) != name and name not in document:
            raise Unreadable(f"{where}: Kubernetes does not know {by_word[name.lower()]}. Write {name}.")


def _is_meant_for_fission(kind: str, version: str) -> bool:
    group = version.partition("/")[0] if "." in version else ""
    if "fission" in version.lower() or _resembles(group, ["fission.io"]):
        return True
    if kind == spec.DEPLOYMENT_CONFIG or kind.lower() not in map(str.lower, _OF_FISSION):  # OpenShift's had no group.
        return False
    # Other projects have a Function or an HTTPTrigger too, each in a group of its own.
    return not group or group.endswith(".k8s.io") or _resembles(group, ["fission.io"], _LIKENESS_OF_A_GROUP)


def _resembles(word: str, known: list[str], likeness: float = _LIKENESS_OF_A_TYPO) -> bool:
    return bool(get_close_matches(word[:100].lower(), [each.lower() for each in known], cutoff=likeness))
