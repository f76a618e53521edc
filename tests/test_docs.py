"""The reference pages list what the code really has."""

import ast
import re

import pytest

from controller.findings import FailureReason, HoldReason, NoticeReason, Reason, WaitReason
from controller.models.history import EventReason
from tests.support.needs import ROOT

SOURCES = {path: path.read_text() for folder in ("controller", "nsdash") for path in (ROOT / folder).rglob("*.py")}
PAGES = sorted((ROOT / "docs").rglob("*.md"))
SECTIONS = {
    "Findings": Reason,
    "Failures": FailureReason,
    "Waits": WaitReason,
    "Holds": HoldReason,
    "Notices": NoticeReason,
}
# The place of the reason among the arguments of each thing that takes one.
REASON_AT = {"Finding": 1, "Failure": 0, "Waiting": 0, "Outcome": 1, "Hold": 0, "Said": 0, "Entry": 2}


def first_column(page, heading):
    section = (ROOT / "docs" / page).read_text().partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    return re.findall(r"^\| (.*?) \|", section, re.MULTILINE)


def names_listed(page, heading):
    return sorted(name for cell in first_column(page, heading) for name in re.findall(r"`(\w+)`", cell))


@pytest.mark.parametrize("heading", SECTIONS)
def test_each_section_of_the_reasons_page_lists_exactly_its_part_of_the_catalogue(heading):
    assert names_listed("reference/reasons.md", heading) == sorted(SECTIONS[heading])


def test_the_history_page_lists_exactly_the_reasons_of_its_lines():
    assert names_listed("reference/history.md", "Reasons") == sorted(EventReason)


def test_no_reason_is_spelled_out_beside_the_catalogue():
    spelled = []
    for path, source in SOURCES.items():
        for call in ast.walk(ast.parse(source)):
            name = ast.unparse(call.func).rpartition(".")[2] if isinstance(call, ast.Call) else ""
            if name in REASON_AT:
                given = [*call.args[REASON_AT[name] :][:1], *(k.value for k in call.keywords if k.arg == "reason")]
                spelled += [
                    f"{path.name}:{call.lineno}" for each in given if isinstance(each, ast.Constant | ast.JoinedStr)
                ]
    assert spelled == []


@pytest.mark.parametrize("catalogue", SECTIONS.values())
def test_the_catalogue_has_nothing_that_the_code_never_gives(catalogue):
    source = "\n".join(SOURCES.values())
    assert [each for each in catalogue if not re.search(rf"\b{catalogue.__name__}\.{each.name}\b", source)] == []


def test_the_architecture_page_lists_every_rule_that_a_test_cites():
    tests = "\n".join(path.read_text() for path in (ROOT / "tests").rglob("*.py"))
    cited = {
        int(number) for name in re.findall(r"def test_rule_(\d+(?:_and_\d+)?)", tests) for number in name.split("_and_")
    }
    assert cited == {int(cell) for cell in first_column("architecture.md", "Rules") if cell.isdecimal()}


def test_the_example_in_the_components_page_is_the_one_that_is_run():
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/reference/components.md").read_text(), re.DOTALL)
    assert example in (ROOT / "docs/examples/timers.py").read_text()


def test_every_link_between_pages_leads_to_a_page_and_a_heading():
    dead = []
    for page in (*ROOT.glob("*.md"), *PAGES, ROOT / "tests/conformance/scenarios/README.md"):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor and target.exists() else ()
            anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
            if not target.exists() or (anchor and anchor not in anchors):
                dead.append(f"{page.name}: {path}#{anchor}")
    assert dead == []


def test_the_index_leads_to_every_page():
    index = (ROOT / "docs/README.md").read_text()
    assert [page.name for page in PAGES if f"({page.relative_to(ROOT / 'docs')})" not in index] == ["README.md"]


def test_every_page_that_the_source_or_the_chart_names_exists():
    texts = [*SOURCES.values(), *(path.read_text() for path in (ROOT / "docker").rglob("*.yaml"))]
    named = {name for text in texts for name in re.findall(r"docs/[\w/-]+\.md", text)}
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def test_the_settings_page_lists_every_variable_that_the_source_reads():
    read = {name for source in SOURCES.values() for name in re.findall(r'env\.\w+\("(NSDASH_\w+)"', source)}
    page = (ROOT / "docs/reference/settings.md").read_text()
    assert read and [name for name in read if f"`{name}`" not in page] == []
