import threading

from controller.kube.reflector import ListEvent, ObjectEvent
from controller.leader import informers


def test_a_storm_of_pods_waits_for_the_tick_and_loses_nothing_while_a_namespace_does_not_wait(monkeypatch):
    clock, wake = [0.0], threading.Event()
    monkeypatch.setattr(informers.time, "monotonic", lambda: clock[0])
    watcher = informers.Informers(None, "fission", None, wake)

    def wakes(event):
        wake.clear()
        watcher._deliver(event)
        return wake.is_set()

    pod = ObjectEvent("Pod", "a", "pod", "{}")
    assert [wakes(pod) for _ in range(30)] == [True] * 19 + [False] * 11
    assert wakes(ObjectEvent("Namespace", "b", "b", "{}")) and wakes(ListEvent("Pod", {}))
    clock[0] += 1
    assert wakes(pod)
    assert len(watcher.drain()) == 33
