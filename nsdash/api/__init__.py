"""The HTTP API under /api/v1."""

from http import HTTPStatus
from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI, Swagger
from ninja.errors import AuthenticationError
from ninja.openapi.schema import OpenAPISchema

from nsdash import __version__
from nsdash.access.authentication import signed_in, token_error_response
from nsdash.access.http import unauthorized
from nsdash.api import control, fission, namespaces, previews, report, silences
from nsdash.api.auth import VIEWER
from nsdash.api.responses import ERROR_STATUSES


class Api(NinjaAPI):
    def get_openapi_schema(self, **options: Any) -> OpenAPISchema:
        """Give every operation every error status. See `responses`."""
        schema = super().get_openapi_schema(**options)
        for operations in schema["paths"].values():
            for responses in (each["responses"] for each in operations.values()):
                problem = responses[min(ERROR_STATUSES)]
                responses |= {
                    code: problem | {"description": HTTPStatus(code).phrase} for code in sorted(ERROR_STATUSES)
                }
        return schema


api = Api(
    title="nsdash",
    version=__version__,
    description="Tenant namespaces on a Fission cluster. Send `Authorization: Bearer TOKEN`, or use a session.",
    auth=VIEWER,
    docs=Swagger({"validatorUrl": None}),  # The default sends the address of the schema to another site.
    docs_decorator=lambda view: signed_in(lambda request, _, **arguments: view(request, **arguments)),
    urls_namespace="api",
)
for module in (namespaces, report, fission, previews, control, silences):
    api.add_router("", module.router)


@api.exception_handler(AuthenticationError)
def _unauthorized(request: HttpRequest, error: Exception) -> HttpResponse:
    return token_error_response(request) or unauthorized()
