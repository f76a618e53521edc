"""What an offboarding would do, and the Helm values that Fission should have."""

from pydantic import BaseModel

from nsdash.schemas.common import described
from nsdash.schemas.findings import ShownFinding
from nsdash.schemas.namespaces import Change

_STALE = "This is from the last state that nsdash saw."


class Heir(BaseModel):
    namespace: str = described("Empty if the caller may not see it.")
    trigger: str = described("Empty if the caller may not see it.")


class EndingRoute(BaseModel):
    trigger: str = described("The name of the HTTPTrigger.")
    host: str = described("Empty for any host.")
    path: str = described("A path, a template or a prefix.")
    prefix: bool = described("True if the route also matches the paths below `path`.")
    methods: list[str] = described("The HTTP methods that the route accepts.")
    heirs: list[Heir] = described("The first five triggers of other namespaces that get its requests, in order.")
    compared: bool = described("False if it was too costly to look for heirs, so that it may have some.")
    then: str = described("Who gets the route's requests afterwards, in words.")


class OffboardingStep(BaseModel):
    advice: str = described("What to do, and why.")
    command: str = described("A shell command that runs as it stands. Empty if the step is a change of settings.")


class Offboarding(BaseModel):
    namespace: str = described("The tenant.")
    phase: str = described("Its phase now.")
    changes: list[Change] = described("The objects that nsdash would delete, and those of its own that it would keep.")
    held: str = described("Why the removal would not start. Otherwise empty.")
    stays: list[str] = described("What else stays.")
    keeps_running: list[str] = described(
        "Fission's Deployments that want pods, pods that serve a pooled function, and all other pods."
    )
    routes: list[EndingRoute] = described(
        "Its URLs, which stop: all that have heirs, then all that were not compared, then others up to 1,000 in all."
    )
    routes_total: int = described("How many URLs stop.")
    routes_inherited: int = described("How many of them have heirs.")
    routes_not_compared: int = described("How many of them were too costly to compare.")
    routes_summary: str = described("Those counts in words. Empty if no URL stops.")
    routes_stop: str = described("When the routes stop, which depends on Fission's mode.")
    steps: list[OffboardingStep] = described("What is left to do to finish the offboarding, in order.")
    stale: bool = described(_STALE)


class TakenRoute(ShownFinding):
    namespace: str = described("The namespace that Fission does not list yet, and whose trigger this is.")


class FissionValues(BaseModel):
    found: bool = described("Fission's Deployments were found.")
    mode: str = described("Only in static mode does the list need every managed namespace.")
    namespaces: list[str] = described("The whole list, without Fission's defaultNamespace.")
    missing: list[str] = described("The namespaces that some service of Fission does not list yet.")
    extra: list[str] = described(
        "The namespaces that Fission lists and that are offboarded, are about to be, or do not exist."
    )
    unmanaged: list[str] = described("The namespaces that are in the list only because Fission has them now.")
    takes: list[TakenRoute] = described("Triggers that would take another tenant's requests once they are served.")
    stale: bool = described(_STALE)
