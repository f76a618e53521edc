"""Where a test gets Fission's CRDs, installs and sample applications: our stand-ins, or Fission's own files."""

import os
from pathlib import Path

import pytest
import yaml

from tests.support import fission_crds, fission_installs

FIXTURES = os.environ.get("FISSION_FIXTURES", "")


def documents(path):
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return [document for document in yaml.load_all(path.read_text(), loader) if document]


class Own:
    name = "own"
    applications_1_27 = ("brochure", "recipes", "thumbnails")
    applications_1_22 = ("arcade", *applications_1_27)

    def crds(self, version):
        return {"1.22.0": fission_crds.release_1_22, "1.27.0": fission_crds.release_1_27}[version]()

    def install(self, version, mode):
        return fission_installs.install(version, mode)

    def application(self, name):
        return documents(Path(__file__).with_name("applications") / f"{name}.yaml")


class Real:
    name = "real"
    applications_1_27 = ("long-running-compute", "nextjs-prefixpath", "urlshortener", "votingapp")
    applications_1_22 = ("container-next-app", *applications_1_27)

    def __init__(self):
        # Before anything is started for a test that cannot run.
        for folder in ("fission-crds", "fission-installs", "fission-examples"):
            self._find(folder)

    def crds(self, version):
        return [documents(file)[0] for file in sorted(self._find(f"fission-crds/v{version}").glob("*.yaml"))]

    def install(self, version, mode):
        return documents(self._find(f"fission-installs/v{version}-{mode}.yaml"))

    def application(self, name):
        return documents(self._find(f"fission-examples/{name}.yaml"))

    def _find(self, path):
        found = Path(FIXTURES, path)
        if not found.exists():
            message = f"FISSION_FIXTURES is {FIXTURES!r}, which holds no {path}. See docs/development.md."
            pytest.fail(message, pytrace=False)
        return found
