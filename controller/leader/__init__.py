"""What runs on the one worker that holds the lease: it follows the cluster, and decides what is due.

`manager` steps all of it on one thread. `informers` bring events, and `handler` stores them in `cache` and
passes them to `namespaces`, `installation`, `route_table` and `notices`. `reconciler` acts on the clock.
"""
