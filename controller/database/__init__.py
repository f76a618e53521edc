"""Using the database, apart from any table: the write lock, its faults, and telling others of a commit.

It is needed before Django has loaded the models, so it imports none.
"""
