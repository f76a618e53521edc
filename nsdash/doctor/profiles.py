"""Whether each TenantProfile is valid, and nsdash may keep its objects in the tenants that it selects."""

from controller.basics.text import pluralize, short_list
from controller.components import Failure, permits, roles
from controller.config import Config
from controller.findings import Fix
from controller.kube.client import KubeClient
from controller.kube.errors import ApiError
from controller.kube.kinds import project
from controller.kube.objects import KubeNamespace
from controller.kube.paths import Manifest, resource_path
from controller.profiles.desired import desired_objects, edit_profile_fix
from controller.profiles.kinds import DEFINITION, GROUP, TenantProfile
from nsdash.doctor.check import APPLY, Check

MAX_SAMPLES = 200


async def examine(client: KubeClient, config: Config, tenants: list[KubeNamespace]) -> list[Check]:
    kind = TenantProfile.kind
    resource = await client.discovery.resource(kind.api_version, kind.api_kind)
    if resource is None:
        return [
            Check(
                "profiles",
                "ok",
                "There are no TenantProfiles, since their CRD is not installed. `nsdash manifests` prints it.",
            )
        ]
    try:
        listed = await client.request("GET", resource_path(kind.api_version, resource.plural))
    except ApiError as error:
        if error.status != 403:
            raise
        return [
            Check(
                "profiles",
                "error",
                "nsdash may not read TenantProfiles, so no new tenant becomes active.",
                Fix(command=APPLY),
            )
        ]
    profiles = [seen for raw in listed["items"] if (seen := project(TenantProfile, raw))]
    checks = [await _of_profile(client, config, profile, tenants) for profile in profiles]
    if profiles and not config.observe and not await client.rights.allow("patch", f"{resource.plural}.{GROUP}/status"):
        rule = roles.rule(GROUP, f"{resource.plural}/status", "patch")
        checks.append(
            Check(
                "profiles",
                "warning",
                "nsdash may not write the status of TenantProfiles.",
                permits.how_to_grant([rule]),
            )
        )
    if profiles and not await client.rights.allow("get", "customresourcedefinitions.apiextensions.k8s.io", DEFINITION):
        message = "nsdash may not read the TenantProfile CRD, so it would not prune a deleted profile's objects."
        checks.append(Check("profiles", "warning", message, Fix(command=APPLY)))
    return checks or [Check("profiles", "ok", "There are no TenantProfiles.")]


async def _of_profile(
    client: KubeClient, config: Config, profile: TenantProfile, tenants: list[KubeNamespace]
) -> Check:
    name, problems, rules = f"profile {profile.name}", list(profile.problems), []
    for manifest in _samples(profile, tenants):
        try:
            permits.check_unreserved(manifest)
            missing = await permits.missing_rules(client, manifest, writing=not config.observe)
        except (permits.NotAllowed, Failure) as why:
            problems.append(f"{manifest['kind']}/{manifest['metadata']['name']}: {str(why).rstrip('.')}")
        else:
            rules += [rule for rule in missing if rule not in rules]
    if problems:
        return Check(
            name,
            "error",
            f"{short_list(dict.fromkeys(problems))}.",
            edit_profile_fix(profile.name, "Correct the profile"),
        )
    if rules:
        return Check(name, "error", f"nsdash may not {permits.in_words(rules)}.", permits.how_to_grant(rules))
    return Check(name, "ok", f"nsdash may manage the profile's {pluralize(len(profile.templates), 'object')}.")


def _samples(profile: TenantProfile, tenants: list[KubeNamespace]) -> list[Manifest]:
    """The objects to check nsdash's rights with: one for each distinct name and role that the profile produces.

    If the profile selects no tenant, its templates are used as they are written.
    """
    found: dict[str, Manifest] = {}
    for tenant in tenants:
        for each in desired_objects([profile], tenant):
            if each.manifest:
                found.setdefault(f"{each.title} {each.manifest.get('roleRef')}", each.manifest)
    if found:
        return list(found.values())[:MAX_SAMPLES]
    return [
        each.body | {"apiVersion": each.api_version, "kind": each.kind, "metadata": {"name": each.name}}
        for each in profile.templates
        if not each.problem and "${" not in str(each.body.get("roleRef"))
    ]
