"""Carries out a resync, pause, resume or release for the pages, the API and the admin, and words the result."""
