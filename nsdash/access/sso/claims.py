"""What a provider's claims say about a person. Providers differ in which claims they send, and where."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from controller.basics.text import storable
from nsdash.config.sso import normalized

MAX_GROUPS = 1000
NAME_CLAIMS = ("preferred_username", "email", "name")

Claims = Mapping[str, Any]


@dataclass(frozen=True)
class Person:
    """A name or an address is empty if the provider gave none."""

    subject: str
    name: str
    groups: list[str]
    email: str = ""
    full_name: str = ""
    why_no_groups: str = ""  # A sentence for the person, if the claims show why they have no groups.


def person_of(claims: Claims, groups_claim: str, named_groups: Collection[str] = ()) -> Person:
    username, email, full_name = (_text(claims.get(name)) for name in NAME_CLAIMS)
    why_no_groups = _why_no_groups(claims, groups_claim)
    groups = [] if why_no_groups else groups_in(claims, groups_claim, named_groups)
    return Person(claims["sub"], username or email or full_name, groups, email, full_name, why_no_groups)


def merged(id_token: Claims, userinfo: Claims) -> Claims:
    """The claims of both. Where both have one, the signed token counts."""
    claims = {**userinfo, **{name: value for name, value in id_token.items() if value is not None}}
    # `email_verified` is about the address that came with it, and the two sources can have different ones.
    address = normalized("email", str(claims.get("email")))
    sources = [each for each in (id_token, userinfo) if normalized("email", str(each.get("email"))) == address]
    verdicts = [each["email_verified"] for each in sources if each.get("email_verified") is not None]
    claims["email_verified"] = verdicts[0] if verdicts else None
    return claims


def lookup(claims: Claims, name: str) -> Any:
    """Find a claim by its whole name, which may be a URL, or else by a path such as `realm_access.roles`."""
    if name in claims:
        return claims[name]
    found: Any = claims
    for part in name.split("."):
        found = found.get(part) if isinstance(found, Mapping) else None
    return found


def groups_in(claims: Claims, name: str, named_groups: Collection[str] = ()) -> list[str]:
    """The group names in a claim. Of too many, those that the settings name are kept first.

    A name that cannot be stored unchanged is dropped, since a shortened name could be another group's.
    """
    groups = lookup(claims, name)
    listed = groups if isinstance(groups, list) else [groups]
    names = {normalized(name, each) for each in listed if isinstance(each, str) and storable(each, 255) == each}
    return sorted(sorted(names, key=lambda each: (each not in named_groups, each))[:MAX_GROUPS])


def settle_access(claims: Claims, groups_claim: str) -> bool:
    """Whether these claims are enough to say what the person may do."""
    if groups_claim == "email" and claims.get("email_verified") is None:
        return False
    return lookup(claims, groups_claim) is not None or has_group_overage(claims, groups_claim)


def has_group_overage(claims: Claims, groups_claim: str) -> bool:
    """Microsoft Entra ID leaves the groups out of a token when there are too many, and puts a marker there."""
    elsewhere = claims.get("_claim_names")
    is_marked = isinstance(elsewhere, Mapping) and groups_claim in elsewhere
    is_flagged = groups_claim == "groups" and claims.get("hasgroups") in (True, "true")
    return lookup(claims, groups_claim) is None and (is_marked or is_flagged)


def _why_no_groups(claims: Claims, groups_claim: str) -> str:
    if has_group_overage(claims, groups_claim):
        return (
            "You are in too many groups, so the provider sent none of them. Entra ID calls this group overage. "
            "An administrator can have it send only the groups that are assigned to this application, "
            "or use app roles with NSDASH_OIDC_GROUPS_CLAIM=roles."
        )
    # At many providers, anyone can type any address into their profile.
    if groups_claim == "email" and claims.get("email") and claims.get("email_verified") not in (True, "true"):
        return "Access to nsdash goes by mail address, and the provider does not say that it has verified yours."
    return ""


def _text(claim: object) -> str:
    return storable("".join(filter(str.isprintable, claim)).strip(), 120) if isinstance(claim, str) else ""
