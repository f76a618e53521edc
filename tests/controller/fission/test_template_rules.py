import pytest

from controller.fission.install import Install
from controller.fission.routes.template_rules import problem_in

REFUSED, CRASHES = "InvalidRouteTemplate", "CrashesRouter"


@pytest.mark.parametrize(
    ("path", "by_release"),
    [
        ("/s/{d:(asc|desc)}", (CRASHES, REFUSED, None)),
        ("/s/{d:(?:asc|desc)}", (None, None, None)),
        (r"/s/{d:[(]\(}", (None, None, None)),
        ("/u/{user-id}", (None, None, REFUSED)),
        ("/u/{id:[0-9]{2}}", (None, None, None)),
        ("/a}", (REFUSED, REFUSED, None)),
        ("/{a:}", (REFUSED, REFUSED, None)),
    ],
)
def test_releases_differ_on_templates(path, by_release):
    found = [problem_in(path, Install(found=True, version=version)) for version in ("1.25.0", "1.26.0", "1.27.0")]
    assert tuple(each and each[0] for each in found) == by_release
