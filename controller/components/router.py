"""The namespace's share of the cluster-wide route table."""

from controller.components.judge import Judge
from controller.findings import Result
from controller.fission.judges.routes import judge_routes
from controller.fission.needs import FunctionAlias, FunctionVersion, RouterIngress
from controller.fission.objects import HTTPTrigger
from controller.fission.view import TenantView


class Router(Judge):
    name, account = "router", "fission-router"
    reads = (HTTPTrigger, FunctionAlias, FunctionVersion, RouterIngress)
    needs = ("watch httptriggers.fission.io", "watch functions.fission.io")

    def judge(self, view: TenantView) -> Result:
        return judge_routes(view)
