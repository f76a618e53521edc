from django.contrib import admin
from django.contrib.auth.views import LogoutView
from django.urls import path

from nsdash.access.signin import SignIn
from nsdash.api import api
from nsdash.pages import actions, namespaces

urlpatterns = [
    path("", namespaces.listing, name="overview"),
    path("namespaces/", namespaces.listing, name="namespaces"),
    path("namespaces/<str:name>/", namespaces.detail, name="namespace"),
    path("actions/", actions.act, name="act"),
    path("login/", SignIn.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("admin/", admin.site.urls),
    path("api/v1/", api.urls),
]
