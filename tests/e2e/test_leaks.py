import psutil

from tests.support.cluster import in_parallel
from tests.support.objects import KINDS


def usage(app, site):
    processes = [psutil.Process(process.child.pid) for process in app.processes.values()]
    metrics = site.request("GET", "/metrics")["message"].splitlines()
    watches = [
        line
        for line in metrics
        if line.startswith("apiserver_longrunning_requests") and 'resource="rolebindings"' in line
    ]
    assert watches, "The API server no longer has this metric, so a leaked watch would go unseen"
    links = sum((link.raddr and link.raddr.port == site.port) or 0 for p in processes for link in p.net_connections())
    return {
        "threads": sum(process.num_threads() for process in processes),
        "descriptors": sum(process.num_fds() for process in processes) - links,
        "links": links,
        "watches": sum(int(line.split()[-1]) for line in watches),
    }


def test_200_add_and_remove_cycles_leave_threads_descriptors_and_watches_flat(app, site):
    names = [f"cycle-{number}" for number in range(20)]
    in_parallel(lambda name: site.namespace(name, labelled=False), names)

    def cycle():
        in_parallel(site.label, names)
        app.wait_count("active", len(names))
        in_parallel(site.unlabel, names)
        app.wait_count("removed", len(names))

    for _ in range(2):
        cycle()
    before = usage(app, site)
    for _ in range(10):
        cycle()
    after = usage(app, site)
    # Thread pools fill lazily, and each new thread opens the database.
    assert after["threads"] <= before["threads"] + 4, (before, after)
    assert after["descriptors"] <= before["descriptors"] + 8, (before, after)
    watched = sum(not each.kind.crd for each in KINDS.values())  # This cluster has no CRD.
    assert after["links"] <= 32 * len(app.processes) + watched, after  # Those for requests, and one for each watch.
    assert abs(after["watches"] - before["watches"]) <= 1, (before, after)  # One may be reopening.
    assert site.ours() == []
