"""The tests' settings, on the PostgreSQL server that `TESTS_DATABASE_URL` names."""

import os

import environ

from tests.settings import *  # noqa: F403

DATABASES = {"default": environ.Env.db_url_config(os.environ["TESTS_DATABASE_URL"])}
