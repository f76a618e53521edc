"""The HTTP API under /api/v1."""

from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI, Swagger
from ninja.errors import AuthenticationError

from nsdash import __version__
from nsdash.access.guard import signed_in
from nsdash.api import ahead, control, fission, namespaces
from nsdash.api.auth import VIEWER
from nsdash.web.http import unauthorized

api = NinjaAPI(
    title="nsdash",
    version=__version__,
    description="Tenant namespaces on a Fission cluster. Send `Authorization: Bearer TOKEN`, or use a session.",
    auth=VIEWER,
    docs=Swagger({"validatorUrl": None}),  # The default sends the address of the schema to another site.
    docs_decorator=lambda view: signed_in(lambda request, _, **arguments: view(request, **arguments)),
    urls_namespace="api",
)
for module in (namespaces, fission, ahead, control):
    api.add_router("", module.router)


@api.exception_handler(AuthenticationError)
def _unauthorized(request: HttpRequest, error: Exception) -> HttpResponse:
    return unauthorized()
