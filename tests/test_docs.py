"""The reference pages list what the code really has."""

import re

from tests.support.needs import ROOT

SOURCE = "\n".join(path.read_text() for folder in ("controller", "nsdash") for path in (ROOT / folder).rglob("*.py"))


def test_every_reason_is_on_the_reasons_page():
    places = (
        r"(?:Finding\(\s*[^,]+,|Failure\(|Waiting\(|reason ?="
        r'|problem(?:, detail)? =|_not_ready\(\w+,|yield \(?)\s*"([A-Z][a-z]+[A-Z]\w+)"'
    )
    reasons = set(re.findall(places, SOURCE)) - {"ResyncRequested"}  # That one is a line of history.
    assert len(reasons) > 25
    assert reasons - set(re.findall(r"`(\w+)`", (ROOT / "docs/reasons.md").read_text())) == set()
