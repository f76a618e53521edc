"""Stands in for a person at `kubectl edit`. LAB_EDITS holds a merge patch for each Kind/name."""

import json
import os
import sys
from pathlib import Path

import yaml


def patched(value, patch):
    if not isinstance(patch, dict):
        return patch
    value = value if isinstance(value, dict) else {}
    both = value | {key: patched(value.get(key), each) for key, each in patch.items()}
    return {key: each for key, each in both.items() if each is not None}


def title(manifest):
    return f"{manifest['kind']}/{manifest['metadata']['name']}"


if __name__ == "__main__":
    path, edits = Path(sys.argv[1]), json.loads(os.environ["LAB_EDITS"])
    manifest = yaml.safe_load(path.read_text())
    if title(manifest) not in edits:
        sys.exit(f"The scenario has no edit for {title(manifest)}.")
    path.write_text(json.dumps(patched(manifest, edits[title(manifest)]), default=str))
