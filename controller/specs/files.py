"""Finds the specs in files and folders, as `fission spec init` and people lay them out."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pathspec import GitIgnoreSpec

from controller.basics.text import listed, short_list, storable
from controller.findings import Fix, Unchecked
from controller.specs import recognising
from controller.specs.parsing import Unreadable, documents
from controller.specs.spec import MOST_SPECS, Spec, strip_manifest

STANDARD_INPUT = "-"
SUFFIXES = (".yaml", ".yml", ".json")
MIB = 1024 * 1024
LARGEST_INPUT, MOST_FILES = 16 * MIB, 5000


@dataclass
class Input:
    specs: list[Spec] = field(default_factory=list)
    other_kinds: Counter[str] = field(default_factory=Counter)  # Of objects that no rule is about.
    not_objects: list[str] = field(default_factory=list)  # The places of documents that have no kind.
    not_read: list[str] = field(default_factory=list)  # Files such as route.yaml.txt.

    @property
    def passed_over(self) -> list[Unchecked]:
        """All that was found and is not judged."""
        rows = []
        if kinds := [f"{kind} ({count:,})" for kind, count in self.other_kinds.most_common()]:
            rows.append(Unchecked("Other kinds", f"These are not Fission's: {short_list(kinds, 20)}."))
        if self.not_objects:
            message = f"These have no kind, and so are no objects of Kubernetes: {short_list(self.not_objects, 20)}."
            rows.append(Unchecked("Other documents", message))
        if self.not_read:
            message = f"In folders, only {listed(SUFFIXES)} files are read, and so not {short_list(self.not_read, 20)}."
            rows.append(Unchecked("Other files", message, Fix("If one of them is applied, give its own path.")))
        return rows


def read(paths: Iterable[str]) -> Input:
    """Raises Unreadable. A file that is given twice is read once."""
    found, size = Input(), 0
    files: dict[str, str] = {}
    for file in (each for path in paths for each in _files_in(path, found.not_read)):
        files.setdefault(os.path.realpath(file), file)
        if len(files) > MOST_FILES:
            raise Unreadable(f"There are over {MOST_FILES:,} files. Name only the folder with the specs.")
    for file in files.values():
        content, shown = _content(file), "<stdin>" if file == STANDARD_INPUT else _as_text(file)
        if (size := size + len(content)) > LARGEST_INPUT:
            raise Unreadable(f"The files have over {LARGEST_INPUT // MIB} MiB. Name only the folder with the specs.")
        _add(found, content, shown)
    if not (found.specs or found.other_kinds):  # A wrong path, or a `helm template` that failed, must not pass.
        raise Unreadable(f"No object of Kubernetes was found. In folders, only {listed(SUFFIXES)} files are read.")
    return found


def _add(found: Input, content: bytes, file: str) -> None:
    for document, line in documents(content, file):
        if recognising.is_judged(document, f"{file}:{line}"):
            found.specs.append(Spec(strip_manifest(document), file, line, document))
        elif isinstance(document, dict) and document.get("kind"):
            found.other_kinds[storable(document["kind"], 63)] += 1
        elif document is not None:
            found.not_objects.append(f"{file}:{line}")
    if len(found.specs) > MOST_SPECS:
        raise Unreadable(f"There are over {MOST_SPECS:,} objects. Check them a part at a time.")


def _files_in(path: str, not_read: list[str]) -> Iterator[str]:
    if path == STANDARD_INPUT or not os.path.isdir(path):
        yield path
        return
    ignored = _ignored_in(path)
    for file in _walk(path):
        if ignored.match_file(_as_text(file.relative_to(path))):
            continue
        if file.suffix.lower() in SUFFIXES:
            if file.exists() and not file.is_file():  # Reading a pipe or a device might never end.
                raise Unreadable(f"{_as_text(file)}: this is not a plain file.")
            yield str(file)
        elif not file.exists() or any(each.lower() in SUFFIXES for each in file.suffixes):
            not_read.append(_as_text(file))


def _walk(path: str) -> Iterator[Path]:
    """Every file that is not hidden. It follows links, and goes into each folder only once."""
    visited = set()
    for folder, folders, names in os.walk(path, onerror=_refuse, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            folders.clear()
            continue
        visited.add(real)
        if len(visited) > MOST_FILES:
            raise Unreadable(f"There are over {MOST_FILES:,} folders. Name only the folder with the specs.")
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))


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
            content = sys.stdin.buffer.read(LARGEST_INPUT + 1)
        else:
            with open(file, "rb") as opened:
                content = opened.read(LARGEST_INPUT + 1)
    except OSError as error:
        raise Unreadable(f"{_as_text(file)}: {error.strerror}.") from None
    if len(content) > LARGEST_INPUT:
        raise Unreadable(f"{_as_text(file)}: this has over {LARGEST_INPUT // MIB} MiB. Check it a part at a time.")
    return content


def _refuse(error: OSError) -> None:
    raise Unreadable(f"{_as_text(error.filename)}: {error.strerror}.")


def _as_text(file: object) -> str:
    """A file's name need not be valid UTF-8."""
    return str(file).encode(errors="replace").decode()
