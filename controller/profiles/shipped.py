"""The CRD and the starter set, which are kept as YAML beside this file."""

from importlib.resources import files

import yaml

from controller.kube.paths import Manifest

DEVELOPER_ROLE = "nsdash-developer"


def definition_text() -> str:
    return (files(__package__) / "definition.yaml").read_text()


def definition() -> Manifest:
    found: Manifest = yaml.safe_load(definition_text())
    return found


def starter_text(fission_namespace: str) -> str:
    """Return the starter set as YAML, with its comments, since people are meant to edit it."""
    return (files(__package__) / "starter.yaml").read_text().replace("FISSION_NAMESPACE", f'"{fission_namespace}"')


def starter(fission_namespace: str) -> list[Manifest]:
    return [each for each in yaml.safe_load_all(starter_text(fission_namespace)) if each]
