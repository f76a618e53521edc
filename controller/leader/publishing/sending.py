"""Sends the requests of one plan, on the event loop."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from controller.config import Config
from controller.contract import workspace
from controller.kube.errors import ApiError
from controller.leader.publishing.planning import CREATE, DELETE, PATCH, SEND_EVENTS, Plan, Right
from controller.tenant_status import kinds

if TYPE_CHECKING:
    from controller.kube.client import KubeClient


@dataclass
class Outcome:
    created_uid: str = ""  # Of the TenantStatus, if this plan created it.
    events: list[str] = field(default_factory=list)  # The names of the Events that need not be sent again.
    error: ApiError | None = None  # Why the tenant must be tried again later.
    denied: set[Right] = field(default_factory=set)  # What nsdash may do in no namespace.


async def may(client: "KubeClient", right: Right) -> bool:
    verb, resource = right
    return await client.rights.allow(verb, resource, kinds.NAME if right in (PATCH, DELETE) else "")


class Sender:
    def __init__(self, client: "KubeClient", config: Config, plan: Plan) -> None:
        self._client, self._config, self._plan = client, config, plan
        self._outcome = Outcome()
        self._right = PATCH  # The right that the latest request needed.

    async def send(self) -> Outcome:
        """A status that cannot be written does not keep the Events back."""
        for send in (self._delete if self._plan.delete else self._write_status, self._send_events):
            try:
                await send()
            except ApiError as error:
                await self._note(error)
        return self._outcome

    async def _write_status(self) -> None:
        plan = self._plan
        if plan.status is None:
            return
        if plan.seen:
            resource_version = plan.seen.resource_version
        else:
            self._right = CREATE
            empty = {"apiVersion": kinds.API_VERSION, "kind": "TenantStatus", "metadata": {"name": kinds.NAME}}
            created = await workspace.create(self._client, kinds.collection(plan.name), empty)
            self._outcome.created_uid = created["metadata"]["uid"]
            resource_version = created["metadata"]["resourceVersion"]
        self._right = PATCH
        await workspace.patch_status(self._client, kinds.path(plan.name), resource_version, plan.status)

    async def _delete(self) -> None:
        plan, self._right = self._plan, DELETE
        assert plan.seen
        namespace = await self._client.find(f"/api/v1/namespaces/{plan.name}")
        metadata = namespace["metadata"] if namespace else {}
        if metadata.get("uid") == plan.uid and not self._config.wanted_by(plan.name, metadata.get("labels") or {}):
            await workspace.delete(self._client, kinds.path(plan.name), plan.seen.uid, plan.seen.resource_version)

    async def _send_events(self) -> None:
        self._right = SEND_EVENTS
        for event in self._plan.events:
            try:
                await workspace.create(self._client, f"/api/v1/namespaces/{self._plan.name}/events", event)
            except ApiError as error:
                if error.status != 409:  # 409: it was sent before, and a crash kept that from being stored.
                    raise
            self._outcome.events.append(event["metadata"]["name"])

    async def _note(self, error: ApiError) -> None:
        if error.status == 409:  # The object has just changed, and the watch is about to deliver that.
            return
        self._outcome.error = error
        try:
            # A quota, a policy or a namespace that is being deleted gives a 403 too, which concerns only this tenant.
            if error.status == 403 and not await may(self._client, self._right):
                self._outcome.denied.add(self._right)
        except ApiError:
            pass  # The retry asks again.
