"""Masks the Kubernetes objects that an error message quotes.

The API server answers a refused patch with the whole object, and a change to an immutable field with the whole field.
Those hold a ConfigMap's data and the values of variables, which are secret whatever they look like. The field's path
and the reason for the refusal stand outside the quotation, so they stay.
"""

import re

from controller.basics.labelled_secrets import names_a_credential
from controller.basics.masking import MASK

_START = re.compile(
    r"""
      (?:Invalid|Duplicate|Unsupported)\ value:\ (?P<refused>)
    | (?P<escape>\\?)"(?:data|stringData|binaryData|[Ee]nv)\\?":\ ?(?=[{\[])
    """,
    re.VERBOSE,
)
_FIELD = re.compile(r"([\w.\[\]-]*+): \Z")
_HOLDS_CONTENT = re.compile(r"(?:\.value|\b(?:args|command)\[\d+\])\Z|(?:^|\.)(?:data|stringData)\.")
_REST_OF_STRING = r'(?:[^"\\]++|\\.?)*'
_STRING = re.compile(rf'"{_REST_OF_STRING}"?', re.DOTALL)
_TO_THE_END_OF_THE_STRING = re.compile(_REST_OF_STRING, re.DOTALL)
# JSON, or Go's own notation, as in `[]core.EnvVar{` and `map[string]string{`.
_OPENING = re.compile(r"(?:[\w.*&\[\]]{0,100}(?:interface \{\})?\{|\[)")
_BRACKET_OR_STRING = re.compile(rf'[{{}}\[\]]|"{_REST_OF_STRING}"?', re.DOTALL)
_POD_DIFF = re.compile(r"(pod updates may not change fields other than [^\n@{]*+)[\n@{].*", re.DOTALL)


def without_quoted_objects(text: str) -> str:
    kept, position = [], 0
    while start := _START.search(text, position):
        end = _end_of_quotation(text, start)
        kept.append(text[position : start.end()] + (MASK if end > start.end() else ""))
        position = end
    return _POD_DIFF.sub(r"\1", "".join(kept) + text[position:])


def _end_of_quotation(text: str, start: re.Match[str]) -> int:
    """Where the text to mask ends. For a harmless value this is where it starts, so that nothing is masked."""
    position = start.end()
    if start["escape"] and (rest := _TO_THE_END_OF_THE_STRING.match(text, position)):
        return rest.end()
    if opening := _OPENING.match(text, position):
        return _end_of_brackets(text, opening.end())
    if string := _STRING.match(text, position):
        field = _FIELD.search(text[max(0, start.start() - 60) : start.start()])
        path = field[1] if field else ""
        is_an_object = string[0].startswith(('"{', '"[', '"map[', '"&'))
        if is_an_object or _HOLDS_CONTENT.search(path) or names_a_credential(path):
            return string.end()
    return position


def _end_of_brackets(text: str, inside: int) -> int:
    depth = 1
    for found in _BRACKET_OR_STRING.finditer(text, inside):
        if found[0] in ("{", "["):
            depth += 1
        elif found[0] in ("}", "]"):
            depth -= 1
        if depth == 0:
            return found.end()
    return len(text)
