from django.contrib import admin
from django.contrib.auth.views import LogoutView
from django.urls import path

from nsdash.access.signin import SignIn
from nsdash.api import api
from nsdash.metrics import metrics
from nsdash.pages import actions, activity, namespaces, overview, routes

urlpatterns = [
    path("", overview.overview, name="overview"),
    path("namespaces/", namespaces.listing, name="namespaces"),
    path("namespaces/<str:name>/", namespaces.detail, name="namespace"),
    path("routes/", routes.table, name="routes"),
    path("activity/", activity.history, name="activity"),
    path("activity/export.csv", activity.export, name="activity-csv"),
    path("metrics", metrics, name="metrics"),
    path("actions/", actions.act, name="act"),
    path("login/", SignIn.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("admin/", admin.site.urls),
    path("api/v1/", api.urls),
]
