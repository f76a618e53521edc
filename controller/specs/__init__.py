"""`nsdash check`: judges files as if they were applied. It needs no database or network.

`files` and `parsing` read them into `Spec`s, on the user's machine. `placing` puts those in the namespace as Fission's
command line would, `admission` knows what Fission refuses outright, and `prediction` calls the judges on the rest.
"""
