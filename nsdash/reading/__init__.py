"""Reads the database for one principal. Pages, the API and metrics all answer from here."""

from nsdash.reading.scope import ScopedQueries

__all__ = ["ScopedQueries"]
