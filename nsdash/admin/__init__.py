"""The Django admin: the record as the controller keeps it, and accounts and tokens."""
