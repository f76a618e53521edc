"""The namespace's share of the cluster-wide route table.

The leader decides what is wrong with each HTTPTrigger, in `fission/routes/parsing.py`, and stores that as a Route. This
component turns the tenant's Routes into findings. A changed Route makes all components due: see `leader/serving.py`.
"""

from controller.components.judge import Judge
from controller.findings import Result
from controller.fission.judges.routes import judge_routes
from controller.fission.objects import Function, HTTPTrigger
from controller.fission.related_objects import RouterHTTPRoute, RouterIngress
from controller.fission.versions import FunctionAlias, FunctionVersion
from controller.fission.view import TenantView


class Router(Judge):
    name, account = "router", "fission-router"
    # The judge never looks at a Function, an alias or a version, but they decide which triggers have a route.
    reads = (HTTPTrigger, Function, FunctionAlias, FunctionVersion, RouterIngress, RouterHTTPRoute)
    permissions = ("watch httptriggers.fission.io", "watch functions.fission.io")

    def judge(self, view: TenantView) -> Result:
        return judge_routes(view)
