"""The job summary of `check -o github`."""

import html
import re

import pytest
import yaml
from typer.testing import CliRunner

from controller.sandbox import fission
from nsdash.cli import app, github


@pytest.fixture
def summary(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    (tmp_path / "summary.md").write_text("An earlier command's.\n")

    def run(manifests, name="specs.yaml"):
        (tmp_path / name).write_text(yaml.safe_dump_all(manifests))
        assert CliRunner().invoke(app, ["check", str(tmp_path / name), "--offline", "-o", "github"]).exit_code
        return (tmp_path / "summary.md").read_text()

    return run


def test_it_has_every_finding_and_text_stays_text(summary):
    markup = "a|b <img src=x> [l](u) @all `c` **d**\n# e"
    triggers = [fission.trigger("a", f"t{number}", f"/{number}", "f", host=markup) for number in range(30)]
    text = summary(triggers, "x|y_z_.yaml")
    rows = [line for line in text.splitlines() if "HTTPTrigger" in line]
    assert text.startswith("An earlier") and len(rows) == 30 and {row.count("|") for row in rows} == {6}
    assert not re.search(r"[<>\[\]@`*_]", re.sub("</?code>", "", "".join(rows)))
    assert " ".join(markup.split()) in html.unescape(rows[0])


def test_it_stays_under_githubs_limit(summary, monkeypatch):
    monkeypatch.setattr(github, "LARGEST_SUMMARY", 2000)
    text = summary([fission.trigger("a", f"t{number}", f"/{number}", "f") for number in range(30)])
    assert len(text) < 2100 and text.rstrip().endswith("The rest is in the job's log.")


def test_it_says_why_files_could_not_be_read(summary):
    assert "Write kind" in summary([{"Kind": "Function", "apiVersion": "fission.io/v1"}])
