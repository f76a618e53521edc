"""What would come of some specs or of an offboarding, and the Helm values that Fission should have."""

from pydantic import BaseModel

from nsdash.api.schemas.common import Fault, Unchecked, about
from nsdash.api.schemas.namespaces import Change

_STALE = "This is from the last state that nsdash saw."


class FaultInAFile(Fault):
    file: str = about("Of the object that causes it, as it was given.")
    line: int = about("On which that object starts.")


class Checked(BaseModel):
    findings: list[FaultInAFile] = about("Only what these objects cause, by file and line.")
    unchecked: list[Unchecked] = about("What could not be looked at, or was assumed.")
    stale: bool = about(_STALE)


class Heir(BaseModel):
    namespace: str = about("Empty if the caller may not see it.")
    trigger: str = about("Empty if the caller may not see it.")


class EndingRoute(BaseModel):
    trigger: str = about("The name of the HTTPTrigger.")
    host: str = about("Empty for any host.")
    path: str = about("A path, a template or a prefix.")
    prefix: bool = about("It also takes the paths below that one.")
    methods: list[str] = about("Those that it takes.")
    heirs: list[Heir] = about("The first five triggers of other namespaces that get its requests, in order.")
    then: str = about("That in words.")


class Offboarding(BaseModel):
    namespace: str = about("The tenant.")
    phase: str = about("Its phase now.")
    changes: list[Change] = about("The objects that nsdash would delete, and those of its own that it would keep.")
    held: str = about("Why the removal would not start. Otherwise empty.")
    stays: list[str] = about("What else stays.")
    keeps_running: list[str] = about(
        "Fission's Deployments that want pods, pods that serve a pooled function, and all other pods."
    )
    routes: list[EndingRoute] = about("The first 1,000 of its URLs, which stop.")
    routes_stop: str = about("When they do, which depends on Fission's mode.")
    stale: bool = about(_STALE)


class FissionValues(BaseModel):
    found: bool = about("Fission's Deployments were found.")
    mode: str = about("Only in static mode does the list need every managed namespace.")
    namespaces: list[str] = about("The whole list, without Fission's defaultNamespace.")
    missing: list[str] = about("Those that some service of Fission does not list yet.")
    extra: list[str] = about("Those that Fission lists, and that are offboarded, wait to be, or do not exist.")
    unmanaged: list[str] = about("Those that are in the list only because Fission has them now.")
    stale: bool = about(_STALE)
