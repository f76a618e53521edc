"""The shapes that `reading/` returns, and that the API and the templates share.

Each field is part of the API, so fields may be added but never removed. A test checks that each has a description.
"""
