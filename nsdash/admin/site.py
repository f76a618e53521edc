"""The admin site, with nsdash's own sign-in and roles.

Django imports this module before the models are loaded, so the methods import what they need themselves.
"""

from typing import Any

from django.contrib import admin
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.decorators import method_decorator


class Site(admin.AdminSite):
    site_header = site_title = "nsdash admin"
    index_title = "Records, accounts and tokens"
    enable_nav_sidebar = False  # It takes the 300 pixels that a list needs for its messages.

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        from controller.models import Cluster
        from nsdash.access import tokens
        from nsdash.access.authentication import principal_of
        from nsdash.access.models import Role
        from nsdash.reading.scope import cluster_name

        cluster, who = Cluster.load(), principal_of(request)
        ours: dict[str, Any] = {"cluster_name": cluster_name(cluster), "site_url": reverse("overview")}
        if cluster.restored_at and who and who.has(Role.ADMINISTRATOR):
            ours["unconfirmed_tokens"] = len(tokens.unconfirmed())
        return super().each_context(request) | ours

    def password_change(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> Any:
        return redirect("password")  # nsdash's own form is throttled, and writes to the history.

    def has_permission(self, request: HttpRequest) -> bool:
        """The admin's lists are not scoped, so only operators who may see every namespace are admitted."""
        from nsdash.access.authentication import has_token, principal_of

        principal = principal_of(request)
        return bool(principal and principal.may_operate_all and not has_token(request))

    @method_decorator(login_not_required)
    def login(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        from nsdash.access.signin import SignIn

        view: Any = SignIn.as_view(next_page="admin:index")  # The same form, and so the same throttle.
        response: HttpResponse = view(request)
        return response
