"""`nsdash scan`: judges a cluster once, with no database. `survey` and `traffic` read, and `verdicts` judges."""
