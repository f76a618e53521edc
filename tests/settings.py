"""The product's settings, cut off from the user's own cluster, database and data folder."""

import atexit
import os
import shutil
import tempfile

_FOR_THE_TESTS = ("NSDASH_CACHE_DIR", "FISSION_FIXTURES")

for _name in list(os.environ):
    if (
        _name.startswith(("NSDASH_", "FISSION_", "DATABASE_URL", "REDIS_URL", "KUBERNETES_"))
        and _name not in _FOR_THE_TESTS
    ):
        del os.environ[_name]
os.environ["NSDASH_DATA_DIR"] = tempfile.mkdtemp(prefix="nsdash-tests-")
os.environ["KUBECONFIG"] = os.path.join(os.environ["NSDASH_DATA_DIR"], "no-such-kubeconfig")
atexit.register(shutil.rmtree, os.environ["NSDASH_DATA_DIR"], ignore_errors=True)

from nsdash.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
