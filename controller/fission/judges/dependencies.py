"""Which of Fission's own services a tenant, or one of its functions, cannot work without."""

from controller.fission.archives import archive_id
from controller.fission.install import Served
from controller.fission.judges.trigger_verdicts import service_of
from controller.fission.judges.triggers import all_triggers
from controller.fission.names import ServiceName
from controller.fission.objects import Function, Package
from controller.fission.triggers import CanaryConfig, Connector, EventTrigger, MessageQueueTrigger
from controller.fission.view import TenantView


def of_tenant(view: TenantView) -> set[ServiceName]:
    """Nobody depends on the webhook in this sense: what runs goes on without it."""
    if view.served == Served.NO:
        return {ServiceName.TENANT_CONTROLLER} if view.install.has_tenants else set()
    needed = set()
    if view.count(Function):
        needed |= {ServiceName.ROUTER, ServiceName.EXECUTOR}
    for package in view.all(Package):
        needed |= of_package(package)
    for trigger in all_triggers(view):
        needed |= of_trigger(view, trigger)
    return needed


def of_trigger(view: TenantView, trigger: EventTrigger | CanaryConfig) -> set[ServiceName]:
    if isinstance(trigger, CanaryConfig) and trigger.is_over:
        return set()
    if isinstance(trigger, MessageQueueTrigger) and view.get(Connector, trigger.name):
        return set()  # A connector that is there goes on consuming by itself.
    return {service_of(trigger)}


def of_package(package: Package) -> set[ServiceName]:
    needed = set()
    if package.needs_buildermgr:
        needed.add(ServiceName.BUILDERMGR)
    if package.is_building or any(archive_id(url) for url in package.urls if url != package.source_url):
        needed.add(ServiceName.STORAGESVC)
    return needed
