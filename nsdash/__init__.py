"""The dashboard, the API and the command line. Importing this loads nothing, so that commands start fast."""

__version__ = "0.1.0"
