"""The whole fleet, the controller and Fission."""

from pydantic import BaseModel

from nsdash.schemas.common import Pause, Silence, Time, described
from nsdash.schemas.findings import ShownFinding, Unchecked, WithFix


class Controller(BaseModel):
    stale: bool = described("True if the stored state cannot be trusted.")
    reason: str = described("Why it is stale. Otherwise empty.")
    watcher_contact_at: Time | None = described("When the quietest watch last had contact with the cluster.")
    reconciler_ran_at: Time | None = described("When the reconciler last ran.")
    observe: bool = described("nsdash judges, and changes nothing in the cluster.")
    other_writer: str = described(
        "The other nsdash that holds the Lease, so that this one only observes. Usually empty."
    )
    pause: Pause | None = described("The pause of all of nsdash, if there is one.")


class Notice(WithFix):
    namespace: str = described("A namespace that nsdash does not manage.")
    reason: str = described("One word for the notice, such as NotLabelled.")
    message: str = described("What an operator should know.")


class Service(BaseModel):
    name: str = described("Such as router or executor.")
    state: str = described("up, restarting, down or unknown.")
    problem: ShownFinding | None = described("The cause, while it is down.")


class Fission(BaseModel):
    found: bool = described("Its Deployments are in NSDASH_FISSION_NAMESPACE.")
    mode: str = described("How it chooses its namespaces: label, static, dynamic or cluster.")
    version: str = described("From the tag of its image. Empty if that has none.")


class Receiver(BaseModel):
    name: str = described("Its place in the settings, its service and its first tags.")
    waiting: int = described("How many messages are waiting to be delivered to it.")
    delivered_at: Time | None = described("When a message was last delivered to it.")
    failing_since: Time | None = described("Null unless the last try failed.")
    problem: str = described("Why the last try failed.")


class Summary(BaseModel):
    cluster: str = described("NSDASH_CLUSTER_NAME, or else the name of the kubeconfig's context.")
    phases: dict[str, int] = described("How many namespaces are in each phase.")
    health: dict[str, int] = described("How many that are not removed have each health.")
    held: int = described("How many removals are held.")
    silences: list[Silence] = described("The 50 that expire first. /silences lists them all.")
    scope: str = described("What the caller sees: all, owner (a team's namespaces), or namespaces (only chosen ones).")
    controller: Controller = described("Whether the rest can be trusted.")
    fission: Fission = described("The install that nsdash detected.")
    fission_services: list[Service] = described("Those of Fission's own services that are installed.")
    notices: list[Notice] = described("About namespaces that are not managed; the first 50.")
    unchecked: list[Unchecked] = described("What nsdash could not look at in the whole cluster.")
    notifications: list[Receiver] = described(
        "The state of each receiver of notifications. A limited caller gets none."
    )


class TenantProfile(BaseModel):
    name: str = described("The name of the TenantProfile.")
    deleted: bool = described("It is gone, and only its held objects are left.")
    selector: str | None = described("Empty for all managed namespaces. A limited caller gets null.")
    on_remove: str = described("delete or keep.")
    objects: list[str] = described("Each as Kind/name, with its placeholders. A limited caller gets none.")
    problems: list[str] = described("What is wrong with the profile itself.")
    matched: int = described("The managed namespaces that it selects.")
    in_order: int = described("The namespaces in which all of its objects are in order.")
    failed: int = described("The namespaces in which one of its objects could not be written.")
    waiting: int = described("The others, which are paused or have yet to be updated.")
    held: int = described("Namespaces in which objects of it are held.")
    failing: list[str] = described("The first five namespaces that failed.")
