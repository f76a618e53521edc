"""What a component is, what it is handed, and the one place that writes to the cluster.

`Context.ensure` goes through `applier`, which decides what to write with `comparing` and `inventory`, and
sends it with `workspace`. Users import the public names from `controller.components`.
"""
