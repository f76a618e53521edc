"""Reads the database for one principal. Pages, the API and metrics all answer from here."""

from nsdash.reading.lens import Lens

__all__ = ["Lens"]
