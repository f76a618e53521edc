"""Which of Fission's own services a tenant, or one of its functions, cannot work without."""

from controller.fission.archives import archive_id
from controller.fission.install import Served
from controller.fission.judges.trigger_verdicts import needs_its_service
from controller.fission.judges.triggers import all_triggers
from controller.fission.objects import Function, Package
from controller.fission.services import ServiceName
from controller.fission.triggers import NonHTTPTrigger
from controller.fission.view import TenantView


def of_tenant(view: TenantView) -> set[ServiceName]:
    """The services whose outage breaks this tenant. The webhook is never one: running functions do not need it."""
    if view.served == Served.NO:
        return {ServiceName.TENANT_CONTROLLER} if view.install.has_tenants else set()
    needed = set()
    if view.count(Function):
        needed |= {ServiceName.ROUTER, ServiceName.EXECUTOR}
    if any(function.is_tool for function in view.all(Function)):
        needed.add(ServiceName.MCP)
    for package in view.all(Package):
        needed |= of_package(package)
    for trigger in all_triggers(view):
        needed |= of_trigger(view, trigger)
    return needed


def of_trigger(view: TenantView, trigger: NonHTTPTrigger) -> set[ServiceName]:
    return {trigger.service} if needs_its_service(view, trigger) else set()


def of_package(package: Package) -> set[ServiceName]:
    needed = set()
    if package.needs_buildermgr:
        needed.add(ServiceName.BUILDERMGR)
    if package.is_building or any(archive_id(url) for url in package.urls if url != package.source_url):
        needed.add(ServiceName.STORAGESVC)
    return needed
