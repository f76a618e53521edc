import asyncio

import pytest
import rattler

from controller.basics.errors import StartupError
from controller.sandbox import programs

BUNDLE = programs.Bundle("tool", ("tool=1",))


def fetch_beside_a_running_loop(bundle, root):
    async def caller():
        return programs.fetch(bundle, root)

    return asyncio.run(caller())


@pytest.mark.parametrize("fetch", [programs.fetch, fetch_beside_a_running_loop])
def test_a_bundle_is_installed_once_and_a_failure_is_tried_again(fetch, monkeypatch, tmp_path):
    attempts = []

    async def solve(channels, packages, **_):
        attempts.append(packages)
        return []

    async def install(records, prefix, **_):
        prefix.mkdir(exist_ok=True)
        if len(attempts) == 1:
            raise OSError("no route")

    monkeypatch.setattr(rattler, "solve", solve)
    monkeypatch.setattr(rattler, "install", install)
    with pytest.raises(StartupError, match="no route"):
        fetch(BUNDLE, tmp_path)
    assert fetch(BUNDLE, tmp_path) == fetch(BUNDLE, tmp_path) == tmp_path / "tool"
    assert attempts == [BUNDLE.packages] * 2
