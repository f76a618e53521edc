"""Which of Fission's own services a tenant, or one of its functions, cannot work without."""

from controller.fission.archives import archive_id
from controller.fission.install import Served
from controller.fission.judges.trigger_verdicts import needs_its_service
from controller.fission.judges.triggers import all_triggers
from controller.fission.objects import Function, HTTPTrigger, Package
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
    for function in view.all(Function):
        needed |= {ServiceName.MCP} if function.is_tool else set()
        needed.update(*map(of_state, view.pins.invoked(function)))
    if view.control_plane.state(ServiceName.STATESTORE) and any(each.is_async for each in view.all(HTTPTrigger)):
        needed.add(ServiceName.STATESTORE)
    for package in view.all(Package):
        needed |= of_package(package)
    for trigger in all_triggers(view):
        needed |= of_trigger(view, trigger)
    return needed


def of_trigger(view: TenantView, trigger: NonHTTPTrigger) -> set[ServiceName]:
    if not needs_its_service(view, trigger):
        return set()
    keeps_state = trigger.service in (ServiceName.STATESTORE_CONSUMER, ServiceName.WORKFLOW)
    return {trigger.service, ServiceName.STATESTORE} if keeps_state else {trigger.service}


def of_state(function: Function) -> set[ServiceName]:
    return {ServiceName.STATESVC, ServiceName.STATESTORE} if function.has_state else set()


def of_package(package: Package) -> set[ServiceName]:
    needed = set()
    if package.needs_buildermgr:
        needed.add(ServiceName.BUILDERMGR)
    if package.is_building or any(archive_id(url) for url in package.urls if url != package.source_url):
        needed.add(ServiceName.STORAGESVC)
    return needed
