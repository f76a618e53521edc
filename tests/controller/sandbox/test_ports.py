import random

from controller.sandbox.processes import free_port


def test_a_port_that_nobody_has_bound_yet_is_not_given_out_twice(monkeypatch):
    monkeypatch.setattr(random, "SystemRandom", lambda: draws)
    ports = set()
    for _ in range(3):
        draws = random.Random(1)
        ports.add(free_port())
    assert len(ports) == 3
