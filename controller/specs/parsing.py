"""Turns the bytes of one file into documents, each with the line that it starts on.

Files come from pull requests, so their size is bounded before anything is built from them. A few hundred bytes of
YAML aliases can stand for billions of nodes, and deep nesting overflows the stack of the C parser. So a first pass
over the parser's events only counts.
"""

import codecs
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

DEEPEST, MOST_NODES = 100, 500_000
_Safe: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_JSON_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"')


class Unreadable(Exception):
    """A file cannot be read as specs. The message names the file and says why."""


class _Loader(_Safe):
    """Gives only what JSON has, as Kubernetes does."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[str, Any]:
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}


def _number(loader: _Loader, node: yaml.ScalarNode) -> object:
    """Kubernetes takes 12:30 for text and 3.0 for 3, and has no number of more than 64 bits."""
    if ":" in node.value or len(node.value) > 18:
        return node.value
    if node.tag.endswith("int"):
        return loader.construct_yaml_int(node)
    number = loader.construct_yaml_float(node)
    if not abs(number) < 2**63:
        return node.value
    return int(number) if number.is_integer() else number


for _tag in ("timestamp", "binary", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_scalar)
for _tag in ("int", "float"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _number)
for _tag in ("set", "omap", "pairs"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_undefined)


def documents(content: bytes, file: str) -> list[tuple[Any, int]]:
    """A `List` stands for its items, and so does a bare sequence."""
    text = _decoded(content, file)
    try:
        text = _as_yaml(text)
        _check_size(text, file)
        return list(_parsed(text, file))
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        raise Unreadable(f"{file}:{mark.line + 1 if mark else 1}: this is not YAML or JSON: {error.problem}.") from None
    except yaml.reader.ReaderError as error:
        raise Unreadable(f"{file}: this is not YAML or JSON: {error.reason}.") from None
    except (yaml.YAMLError, ValueError, LookupError, RecursionError):
        raise Unreadable(f"{file}: this is not YAML or JSON that Kubernetes would read.") from None


def _decoded(content: bytes, file: str) -> str:
    encoding = "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Unreadable(f"{file}:{line}: this is not UTF-8. Save the file as UTF-8.") from None
    return text.replace("\n\ufeff", "\n")  # Files that were joined with `cat` each bring their mark.


def _as_yaml(text: str) -> str:
    """Rewrite the JSON that is not valid YAML, such as several values in a row. Line numbers stay as they are."""
    if not text.lstrip().startswith(("{", "[")):
        return text
    decoder, values, end = json.JSONDecoder(), [], 0
    try:
        while rest := re.compile(r"\s*\S").match(text, end):
            start, end = end, decoder.raw_decode(text, rest.end() - 1)[1]
            values.append(text[start:end])
    except (ValueError, RecursionError):
        return text
    return _JSON_STRING.sub(_as_yaml_string, f"[{','.join(values)}]").replace("\t", " ")


def _as_yaml_string(match: re.Match[str]) -> str:
    """YAML has no surrogate pairs, and takes some characters for line breaks."""
    if match[0].isascii() and "\\u" not in match[0]:
        return match[0]
    text = json.loads(match[0]).encode(errors="replace").decode()
    return '"' + "".join(each if each.isascii() and each.isalnum() else f"\\U{ord(each):08x}" for each in text) + '"'


@dataclass
class _OpenCollection:
    """A mapping or a sequence whose end has yet to come."""

    anchor: str | None
    nodes_before: int
    height: int = 0


def _check_size(text: str, file: str) -> None:
    """Counts nodes as they would be with every alias written out."""
    nodes = 0
    anchored: dict[str | None, tuple[int, int]] = {}  # The size and the height of what each anchor names.
    opened: list[_OpenCollection] = []
    for event in yaml.parse(text, _Loader):
        size, height = 0, 0
        if isinstance(event, yaml.AliasEvent):
            size, height = anchored.get(event.anchor, (1, 0))
        elif isinstance(event, yaml.ScalarEvent):
            size = 1 + len(event.value) // 100
            anchored[event.anchor] = size, 0
        elif isinstance(event, yaml.CollectionStartEvent):
            size = 1
            opened.append(_OpenCollection(event.anchor, nodes))
            anchored[event.anchor] = MOST_NODES, 0  # An alias inside it would have no end.
        elif isinstance(event, yaml.CollectionEndEvent):
            closed = opened.pop()
            height = closed.height + 1
            anchored[closed.anchor] = nodes - closed.nodes_before, height
        nodes += size
        if opened:
            opened[-1].height = max(opened[-1].height, height)
        if nodes > MOST_NODES or len(opened) + height > DEEPEST:
            line = event.start_mark.line + 1 if event.start_mark else 1
            excess = f"has over {MOST_NODES:,} values" if nodes > MOST_NODES else f"is over {DEEPEST} levels deep"
            raise Unreadable(f"{file}:{line}: with any aliases written out, this {excess}.")


def _parsed(text: str, file: str) -> Iterator[tuple[Any, int]]:
    loader = _Loader(text)
    try:
        while loader.check_node():
            for node, of_its_list in _without_lists(loader.get_node(), {}, file):
                document = loader.construct_document(node)
                is_bare = isinstance(document, dict) and not document.keys() & of_its_list.keys()
                yield of_its_list | document if is_bare else document, node.start_mark.line + 1
    finally:
        loader.dispose()


def _without_lists(node: yaml.Node, of_its_list: dict[str, str], file: str) -> Iterator[tuple[yaml.Node, dict]]:
    """Each object, with the kind and the apiVersion that a list such as an HTTPTriggerList gives to its items."""
    items = node
    if isinstance(node, yaml.MappingNode):
        _refuse_repeated_keys(node, file)
        fields = {key.value: value for key, value in node.value if isinstance(key, yaml.ScalarNode)}
        if "kind" in fields and "items" in fields and str(fields["kind"].value).endswith("List"):
            items, kind = fields["items"], str(fields["kind"].value).removesuffix("List")
            version = str(fields["apiVersion"].value) if "apiVersion" in fields else ""
            of_its_list = {"kind": kind, "apiVersion": version} if kind else {}
    if isinstance(items, yaml.SequenceNode):
        for item in items.value:
            yield from _without_lists(item, of_its_list, file)
    else:
        yield items, of_its_list


def _refuse_repeated_keys(node: yaml.MappingNode, file: str) -> None:
    """YAML parsers keep the last of two equal keys, so two objects with no `---` between them would read as one."""
    keys = [key for key, _ in node.value if isinstance(key, yaml.ScalarNode) and key.value != "<<"]
    if not any(key.value == "kind" for key in keys):
        return
    seen = set()
    for key in keys:
        if key.value in seen:
            advice = "If another object begins here, put `---` before it, or `- ` in a list"
            raise Unreadable(f"{file}:{key.start_mark.line + 1}: {key.value[:63]} is given twice. {advice}.")
        seen.add(key.value)
