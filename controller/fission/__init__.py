"""What nsdash knows about Fission: its objects, its modes, its routes, and the judges of a tenant.

Nothing here touches the database or the network, so the controller, `explain` and the replay of
recordings all reach their verdicts through the same functions.
"""
