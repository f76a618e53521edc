from django.contrib import admin
from django.contrib.auth.views import LogoutView
from django.urls import path

from nsdash.access.signin import SignIn, change_password
from nsdash.access.sso import views as sso
from nsdash.api import api
from nsdash.metrics.views import metrics
from nsdash.pages import actions, activity, function, functions, namespaces, overview, profiles, report, routes, tenant
from nsdash.web import errors

urlpatterns = [
    path("", overview.overview, name="overview"),
    path("namespaces/", namespaces.listing, name="namespaces"),
    path("namespaces/<str:name>/", tenant.detail, name="namespace"),
    path("namespaces/<str:namespace>/functions/<str:name>/", function.detail, name="function"),
    path("functions/", functions.listing, name="functions"),
    path("functions/export.csv", functions.export, name="functions-csv"),
    path("report/", report.listing, name="report"),
    path("report/export.csv", report.export, name="report-csv"),
    path("profiles/", profiles.listing, name="profiles"),
    path("routes/", routes.table, name="routes"),
    path("activity/", activity.history, name="activity"),
    path("activity/export.csv", activity.export, name="activity-csv"),
    path("metrics", metrics, name="metrics"),
    path("actions/", actions.act, name="act"),
    path("actions/confirm/", actions.confirm, name="confirm"),
    path("actions/matching/", actions.matching, name="matching"),
    path("actions/receipts/<str:receipt>/", actions.outcome, name="receipt"),
    path("account/password/", change_password, name="password"),
    path("sso/", sso.start, name="sso"),
    path("sso/callback/", sso.callback, name="sso-callback"),
    path("login/", SignIn.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("admin/", admin.site.urls),
    path("api/v1/", api.urls),
]

handler400, handler403 = errors.bad_request, errors.forbidden
handler404, handler500 = errors.not_found, errors.server_error
