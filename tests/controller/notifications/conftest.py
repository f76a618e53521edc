import pytest

from controller.notifications import announcer


@pytest.fixture(autouse=True)
def no_pause_between_comparisons(monkeypatch):
    monkeypatch.setattr(announcer, "PAUSE_FACTOR", 0)
