"""What runs on the one worker that holds the lease: it follows the cluster, and decides what is due.

`manager` steps all of it on one thread, and calls run one way:

    informers -> manager -> handler (for events), timed_work (for the clock) -> controllers -> cache and database

`controllers` builds the controllers, in the order in which they may call each other.
"""
