"""A Function with spec.tool is offered to agents by Fission's MCP server. Its other triggers work without that."""

from controller.findings import Finding, Fix, Reason
from controller.fission.install import Served
from controller.fission.judges.common_findings import kubectl
from controller.fission.objects import Function
from controller.fission.services import SERVICES, ServiceName
from controller.fission.view import TenantView


def judge_tool(view: TenantView, function: Function) -> Finding | None:
    if not function.is_tool or view.served != Served.YES:
        return None
    if view.control_plane.lacks(ServiceName.MCP):
        message = "The Function has spec.tool, and Fission is installed without its MCP server."
        fix = Fix(f"Set Fission's Helm value {SERVICES[ServiceName.MCP].helm_value}=true, or take spec.tool out.")
    elif function.tool_refusal:
        message = f"Fission does not offer the Function as a tool, with the condition {function.tool_refusal}."
        fix = Fix("Give spec.tool.toolName a name that no Function in any namespace has", kubectl("edit", function))
    else:
        return None
    return Finding("error", Reason.TOOL_NOT_EXPOSED, function.title, message, fix)
