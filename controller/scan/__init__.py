"""`nsdash scan`: judges a cluster once, with no database. `survey` lists it, and `verdicts` calls the judges."""
