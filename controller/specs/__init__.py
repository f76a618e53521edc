"""`nsdash check`: judges files as if they were applied. It needs no database or network.

`files` and `parsing` read the files into `Spec`s, on the user's machine. `namespacing` puts those in the namespace as
Fission's command line would. `admission` finds what Fission refuses outright, and `prediction` calls the judges.
"""
