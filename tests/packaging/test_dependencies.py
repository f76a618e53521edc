"""What the source imports is declared, and does not merely arrive with some other package."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.needs import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
OURS = ("nsdash", "controller")
# The files that may import from an extra. Each says what to install when it is missing.
EXTRAS = {"controller/sandbox/programs.py": "demo"}


def names(requirements):
    return {canonicalize_name(Requirement(each).name) for each in requirements}


def third_party_imports(path):
    modules = set()
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            modules.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            modules.add(node.module)
    return {module.partition(".")[0] for module in modules} - {*OURS, *sys.stdlib_module_names}


def test_every_imported_package_is_a_declared_dependency():
    providers = packages_distributions()
    files = [path for package in OURS for path in (ROOT / package).rglob("*.py")]
    undeclared = []
    for path in files:
        name = str(path.relative_to(ROOT))
        declared = names(PROJECT["dependencies"])
        if name in EXTRAS:
            declared |= names(PROJECT["optional-dependencies"][EXTRAS[name]])
        for module in third_party_imports(path):
            if not declared & names(providers.get(module, ())):
                undeclared.append(f"{name} imports {module}")
    assert files and undeclared == []


def test_every_declared_dependency_is_pinned():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pinned = names(line for line in lines if not line.startswith("#"))
    declared = names(PROJECT["dependencies"]).union(*map(names, PROJECT["optional-dependencies"].values()))
    assert declared - pinned == {"nsdash"}
