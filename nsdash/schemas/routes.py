"""The route table, and the explanation of why a request would fail."""

from pydantic import BaseModel

from nsdash.schemas.common import Time, described
from nsdash.schemas.findings import ShownFinding, WithFix


class Route(BaseModel):
    namespace: str = described("The namespace of the trigger.")
    trigger: str = described("The name of the HTTPTrigger.")
    host: str = described("Empty for any host.")
    path: str = described("A path, a template or a prefix.")
    prefix: bool = described("True if the route also matches the paths below `path`.")
    methods: list[str] = described("The HTTP methods that the route accepts.")
    functions: list[str] = described("The functions that the route invokes. There are several if it has weights.")
    live: bool = described("True if nsdash expects Fission's router to have this route.")
    problem: ShownFinding | None = described(
        "What is wrong with the trigger itself. /explain also follows its function."
    )


class Check(WithFix):
    name: str = described("The name of the link, such as route, package or workload.")
    ok: bool = described("False if this link is broken.")
    message: str = described("What nsdash found there.")
    verified: bool = described("False when nsdash cannot tell. Such a link counts as ok.")


class NearMiss(WithFix):
    kind: str = described("method, slash, host, path, label, served or trigger; or deleted, changed or outranked.")
    namespace: str = described("The namespace of the trigger.")
    trigger: str = described("The trigger that was probably meant.")
    message: str = described("Why that trigger does not get the request.")
    at: Time | None = described(
        "When the trigger stopped getting the request. Null if it never got it, or if that is unknown."
    )


class Explanation(BaseModel):
    route: Route | None = described("The route that matches the request, if any.")
    checks: list[Check] = described("The links from the request to a running function, in order.")
    broken: str | None = described("The name of the first check that failed.")
    near_misses: list[NearMiss] = described("Triggers that almost match.")
    stale: bool = described("This is from the last state that nsdash saw.")
