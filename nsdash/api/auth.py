"""Tokens and sessions for the API. The role is checked before the request is parsed."""

from typing import Annotated

from django.conf import settings
from django.http import HttpRequest
from ninja import Path
from ninja.errors import HttpError
from ninja.security import APIKeyCookie, HttpBearer
from ninja.utils import check_csrf

from controller.models import Namespace
from nsdash.access.authentication import has_token, principal_of
from nsdash.access.models import Role
from nsdash.access.principal import Principal
from nsdash.reading import ScopedQueries

NameInPath = Annotated[str, Path(description="The name of the namespace.")]


def _with_role(request: HttpRequest, role: Role) -> Principal | None:
    principal = principal_of(request)
    if principal and not principal.has(role):
        raise HttpError(403, f"This needs the role {role}; {principal.name} is a {principal.role}.")
    return principal


class Bearer(HttpBearer):
    def __init__(self, role: Role) -> None:
        super().__init__()
        self._role = role

    def authenticate(self, request: HttpRequest, token: str) -> Principal | None:
        return _with_role(request, self._role)


class Session(APIKeyCookie):
    param_name = settings.SESSION_COOKIE_NAME

    def __init__(self, role: Role) -> None:
        super().__init__(csrf=True)  # This makes the documentation's page send the CSRF token.
        self._role = role

    def __call__(self, request: HttpRequest) -> Principal | None:
        """Ninja would check the token first, and answer an anonymous POST with 403 and not 401."""
        return self.authenticate(request, None)

    def authenticate(self, request: HttpRequest, key: str | None) -> Principal | None:
        principal = None if has_token(request) else _with_role(request, self._role)
        if principal and check_csrf(request):
            raise HttpError(403, f"The CSRF check failed. Send the cookie {settings.CSRF_COOKIE_NAME} as X-CSRFToken.")
        return principal


VIEWER = [Bearer(Role.VIEWER), Session(Role.VIEWER)]
OPERATOR = [Bearer(Role.OPERATOR), Session(Role.OPERATOR)]


def record_of(queries: ScopedQueries, name: str) -> Namespace:
    """A namespace that the principal may not see looks just like one that does not exist."""
    if record := queries.newest(name):
        return record
    raise HttpError(404, "nsdash has no record of that namespace. Does it have the label?")
