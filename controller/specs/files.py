"""Finds the specs in files and folders, as `fission spec init` and people lay them out."""

import os
import sys
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

from controller.basics.text import listed
from controller.fission.objects import FISSION
from controller.specs.parsing import Unreadable, documents
from controller.specs.spec import (
    CLUSTER_KINDS,
    DEPLOYMENT_CONFIG,
    MOST_SPECS,
    NAMED_BY_FUNCTIONS,
    UPLOAD,
    Spec,
    is_of_an_unknown_kind,
    strip_manifest,
)

STANDARD_INPUT = "-"
SUFFIXES = (".yaml", ".yml", ".json")
MIB = 1024 * 1024
LARGEST_FILE, MOST_BYTES, MOST_FILES = 4 * MIB, 16 * MIB, 5000
_OF_FISSION = (*CLUSTER_KINDS, DEPLOYMENT_CONFIG, UPLOAD)
_LIKENESS_OF_A_TYPO = 0.85  # Two swapped letters in Package come just above it, and WorkflowRun just below.


def read(paths: Iterable[str]) -> list[Spec]:
    """Raises Unreadable. Documents of other projects' kinds are passed over, and so is a file that is given twice."""
    files: dict[str, str] = {}
    for file in (each for path in paths for each in _files_in(path)):
        files.setdefault(os.path.realpath(file), file)
        if len(files) > MOST_FILES:
            raise Unreadable(f"There are over {MOST_FILES:,} files. Name only the folder with the specs.")
    specs, size = [], 0
    for file in files.values():
        content, shown = _content(file), "<stdin>" if file == STANDARD_INPUT else _as_text(file)
        if (size := size + len(content)) > MOST_BYTES:
            raise Unreadable(f"The files have over {MOST_BYTES // MIB} MiB. Name only the folder with the specs.")
        for document, line in documents(content, shown):
            if _is_wanted(document, f"{shown}:{line}"):
                specs.append(Spec(strip_manifest(document), shown, line))
        if len(specs) > MOST_SPECS:
            raise Unreadable(f"There are over {MOST_SPECS:,} objects. Check them a part at a time.")
    if all(spec.kind in NAMED_BY_FUNCTIONS for spec in specs):  # A wrong path must not pass as sound specs.
        raise Unreadable(f"No object of Fission was found. In folders, only {listed(SUFFIXES)} files are read.")
    return specs


def _is_wanted(document: Any, where: str) -> bool:
    if not isinstance(document, dict):
        return False
    kind, version = document.get("kind"), document.get("apiVersion")
    if kind in NAMED_BY_FUNCTIONS:
        return version == "v1"
    if kind in _OF_FISSION and (version == FISSION or (version is None and kind == UPLOAD)):
        return True
    if kind == "FissionTenant":
        return False
    if is_of_an_unknown_kind(document) and not _is_misspelt(str(kind)):
        return True  # It may be of a later release, and is listed as unchecked.
    # Other projects have a Function or an Environment too. But a typo must not hide an object from the check.
    if "fission" in str(version).lower() or (kind in CLUSTER_KINDS and not version):
        given = f"kind {str(kind)[:63]} in apiVersion {str(version)[:63]}"
        raise Unreadable(f"{where}: Fission has no {given}. Use {FISSION} and one of {', '.join(CLUSTER_KINDS)}.")
    return False


def _is_misspelt(kind: str) -> bool:
    known = [each.lower() for each in _OF_FISSION]
    return bool(get_close_matches(kind.lower().removesuffix("list"), known, cutoff=_LIKENESS_OF_A_TYPO))


def _files_in(path: str) -> Iterator[str]:
    if path == STANDARD_INPUT or not os.path.isdir(path):
        yield path
        return
    ignored = _ignored_in(path)
    for folder, folders, names in os.walk(path, onerror=_refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for file in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
            if file.suffix.lower() in SUFFIXES and not ignored.match_file(_as_text(file.relative_to(path))):
                if file.exists() and not file.is_file():  # Reading a pipe or a device might never end.
                    raise Unreadable(f"{_as_text(file)}: this is not a plain file.")
                yield str(file)


def _ignored_in(folder: str) -> GitIgnoreSpec:
    file = Path(folder, ".specignore")
    lines = _content(str(file)).decode("utf-8-sig", "replace").splitlines() if file.is_file() else []
    try:
        return GitIgnoreSpec.from_lines(lines)
    except ValueError as error:
        raise Unreadable(f"{_as_text(file)}: {error}.") from None


def _content(file: str) -> bytes:
    try:
        if file == STANDARD_INPUT:
            content = sys.stdin.buffer.read(LARGEST_FILE + 1)
        else:
            with open(file, "rb") as opened:
                content = opened.read(LARGEST_FILE + 1)
    except OSError as error:
        raise Unreadable(f"{_as_text(file)}: {error.strerror}.") from None
    if len(content) > LARGEST_FILE:
        raise Unreadable(f"{_as_text(file)}: this has over {LARGEST_FILE // MIB} MiB, which no spec needs.")
    return content


def _refuse(error: OSError) -> None:
    raise Unreadable(f"{_as_text(error.filename)}: {error.strerror}.")


def _as_text(file: object) -> str:
    """A file's name need not be valid UTF-8."""
    return str(file).encode(errors="replace").decode()
