"""The steps of docs/profiles.md, as they are printed, on a cluster that has nothing yet."""

import re
import shlex
from textwrap import dedent

from tests.support.needs import ROOT
from tests.support.waiting import until

PAGE = (ROOT / "docs" / "profiles.md").read_text()


def test_the_page_leads_from_nothing_to_a_working_profile(cluster, nsdash, tmp_path):
    (tmp_path / "basic.yaml").write_text(dedent(re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1]))
    nsdash.start()

    def run(command, stdin=None):
        program, *arguments = shlex.split(command.replace("basic.yaml", str(tmp_path / "basic.yaml")), comments=True)
        if program == "kubectl":
            return cluster.kubectl(*arguments, stdin=stdin)
        done = nsdash.run(*arguments)
        assert done.returncode == 0, done
        return done.stdout

    for line in "".join(re.findall(r"```sh\n(.*?) *```", PAGE, re.DOTALL)).strip().splitlines():
        first, _, second = line.partition(" | ")
        printed = run(first)
        if second:
            run(second, printed)

    assert cluster.get("ResourceQuota", "tenant", "team-a")["spec"]["hard"]["pods"] == "30"
    assert cluster.get("RoleBinding", "developers", "team-a")["subjects"][0]["name"] == "sales"
    until(
        lambda: [each["name"] for each in nsdash.wait("team-a")["profiles"]] == ["developers", "guard-rails", "small"]
    )
