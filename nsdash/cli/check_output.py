"""The answer of `check`, for a terminal."""

from collections import defaultdict
from collections.abc import Iterator

from controller.basics.text import pluralize, short_list
from nsdash.cli import output
from nsdash.cli.connection import Json
from nsdash.cli.output import line, state


def show(answer: Json) -> None:
    for each in answer["findings"]:
        title = f"{each['file']}:{each['line']}: {title_of(each, answer)}"
        output.problem(state(each["severity"], each["reason"]), title, each["message"], each["fix"])
    for each in answer["ignored"]:
        place = f"{each['file']}:{each['line']}"
        line(state("ignored", "Ignored"), f"{place}: {each['reason']} on {title_of(each, answer)}")
    output.unchecked(answer)


def show_changes(answer: Json) -> None:
    pruned = defaultdict(list)
    for each in answer["pruned"]:
        pruned[each["namespace"]].append(each["object"])
    for namespace, titles in pruned.items():
        line(f"Would be deleted in {namespace}: {', '.join(titles)}.")
    for text in profile_lines(answer, most_names=10):
        line(text)


def title_of(finding: Json, answer: Json) -> str:
    has_several = len(answer["namespaces"]) > 1 and finding["namespace"]
    return f"{finding['object']} in {finding['namespace']}" if has_several else finding["object"]


def profile_lines(answer: Json, most_names: int) -> Iterator[str]:
    """One line for each change, with the tenants that share it."""
    tenants = defaultdict(list)
    for each in answer["profile_changes"]:
        tenants[each["profile"], each["action"], each["object"], each["held"]].append(each)
    for (profile, action, title, held), changes in tenants.items():
        names, access = [each["namespace"] for each in changes], changes[0]["access"]
        text = f"TenantProfile/{profile}: {pluralize(len(names), 'tenant')} would {action} {title}: "
        text += f"{short_list(names, most_names)}."
        text += f" In {names[0]} it gives {access}." if access else ""
        yield text + (f" That would be held as {held}, until someone runs `nsdash release`." if held else "")


def verdict(answer: Json, objects: int) -> str:
    errors = sum(finding["severity"] == "error" for finding in answer["findings"])
    found = f"{pluralize(errors, 'error')}, {pluralize(len(answer['findings']) - errors, 'warning')}"
    names = answer["namespaces"]
    where = f" for {names[0] if len(names) == 1 else pluralize(len(names), 'namespace')}" if names else ""
    return f"{pluralize(objects, 'object')}{where}: {found}."
