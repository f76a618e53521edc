"""The TenantProfiles, and how their tenants stand."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from controller.findings import Fix
from controller.kube.kinds import Availability
from controller.profiles.kinds import TenantProfile
from nsdash.access.authentication import signed_in
from nsdash.access.principal import Principal
from nsdash.pages.rendering import page
from nsdash.reading import ScopedQueries, profiles

_INSTALL = Fix("Apply the CRD and the RBAC of this version", "nsdash manifests | kubectl apply -f -")
_START = Fix("Start with two tiers", "nsdash manifests --starter-profiles | kubectl apply -f -")


@require_safe
@signed_in
def listing(request: HttpRequest, principal: Principal) -> HttpResponse:
    queries = ScopedQueries(principal)
    availability = queries.cluster.availability.get(TenantProfile.kind.name)
    context = {
        "profiles": profiles.rows(queries),
        "availability": availability,
        "next_step": _START if availability == Availability.WATCHED else _INSTALL,
    }
    return page(request, queries, "profiles.html", context)
