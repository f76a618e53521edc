"""The whole fleet, the controller and Fission."""

from pydantic import BaseModel

from nsdash.api.schemas.common import Fault, Pause, Time, Unchecked, WithFix, about


class Controller(BaseModel):
    stale: bool = about("The stored picture cannot be trusted.")
    reason: str = about("Why it is stale. Otherwise empty.")
    watcher_contact_at: Time | None = about("When the quietest watch last had contact with the cluster.")
    reconciler_ran_at: Time | None = about("When the reconciler last ran.")
    observe: bool = about("nsdash judges, and changes nothing in the cluster.")
    other_writer: str = about("The other nsdash that holds the Lease, so that this one only observes. Usually empty.")
    pause: Pause | None = about("The pause of all of nsdash, if there is one.")


class Notice(WithFix):
    namespace: str = about("One that nsdash does not manage.")
    reason: str = about("One word for it, such as NotLabelled.")
    message: str = about("What an operator should know.")


class Service(BaseModel):
    name: str = about("Such as router or executor.")
    state: str = about("up, restarting, down or unknown.")
    problem: Fault | None = about("The cause, while it is down.")


class Fission(BaseModel):
    found: bool = about("Its Deployments are in NSDASH_FISSION_NAMESPACE.")
    mode: str = about("How it chooses its namespaces: label, static, dynamic or cluster.")
    version: str = about("From the tag of its image. Empty if that has none.")


class Receiver(BaseModel):
    name: str = about("Its place in NSDASH_NOTIFY_URLS, and its service.")
    waiting: int = about("How many messages it has yet to take.")
    delivered_at: Time | None = about("When it last took one.")
    failing_since: Time | None = about("Null unless the last try failed.")
    problem: str = about("Why that failed.")


class Summary(BaseModel):
    cluster: str = about("NSDASH_CLUSTER_NAME, or else the name of the kubeconfig's context.")
    phases: dict[str, int] = about("How many namespaces are in each phase.")
    health: dict[str, int] = about("How many that are not removed have each health.")
    held: int = about("How many removals are held.")
    controller: Controller = about("Whether the rest can be trusted.")
    fission: Fission = about("The install that nsdash detected.")
    fission_services: list[Service] = about("Those of Fission's own services that are installed.")
    notices: list[Notice] = about("About namespaces that are not managed; the first 50.")
    unchecked: list[Unchecked] = about("What nsdash could not look at in the whole cluster.")
    notifications: list[Receiver] = about("How deliveries stand. A limited caller gets none.")


class TenantProfile(BaseModel):
    name: str = about("Of the TenantProfile.")
    deleted: bool = about("It is gone, and only its held objects are left.")
    selector: str | None = about("Empty for all managed namespaces. A limited caller gets null.")
    on_remove: str = about("delete or keep.")
    objects: list[str] = about("Each as Kind/name, with its placeholders. A limited caller gets none.")
    problems: list[str] = about("What is wrong with the profile itself.")
    matched: int = about("The managed namespaces that it selects.")
    in_order: int = about("Those that have all of its objects as it wants them.")
    failed: int = about("Those in which one of its objects cannot be as it wants.")
    waiting: int = about("The others, which are paused or have yet to be updated.")
    held: int = about("Namespaces that keep objects of it until a release.")
    failing: list[str] = about("The first five that failed.")
