"""Finds what Apprise passes over in a YAML file without a word.

It drops a URL whose options are not a mapping, such as `- tag:payments`, so that team would never be told. And it
ignores a key that it does not know, so a URL with `tga: payments` would hear of every team's tenants.
"""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import yaml

_SECTIONS = ("version", "asset", "tag", "tags", "groups", "include", "template", "urls")
_NAMED_FREELY = ("+", "-", ":")  # The prefixes of headers, parameters and a payload's fields.


def passed_over(text: str, plugins: Sequence[Any]) -> Iterator[str]:
    """Yield a complaint for each such thing. `plugins` is what Apprise made of the text."""
    document = yaml.safe_load(text)
    if not isinstance(document, dict):
        return
    entries = document.get("urls")
    urls = [options for entry in entries for options in _urls_of(entry)] if isinstance(entries, list) else []
    if len(plugins) < len(urls):
        yield "A URL was skipped"
    known = {"tag", "tags", *(name for plugin in plugins for name in _options_of(plugin))}
    unknown = [key for key in document if key not in _SECTIONS]
    unknown += [key for options in urls for key in options if not (key in known or str(key).startswith(_NAMED_FREELY))]
    yield from (f"{key} is unknown" for key in unknown)


def _urls_of(entry: object) -> list[dict[object, object]]:
    """The options of each URL that an entry stands for: one, or one for each item in its list of options."""
    if not isinstance(entry, dict):
        return [{}]
    beside = {key: value for key, value in entry.items() if "://" not in str(key)}
    under = next((value for key, value in entry.items() if key not in beside), None)
    items = under if isinstance(under, list) and under else [under]
    return [beside | (item if isinstance(item, dict) else {}) for item in items]


def _options_of(plugin: Any) -> Iterator[str]:
    yield from (*plugin.template_tokens, *plugin.template_args, *plugin.template_kwargs)
    for each in type(plugin).__mro__[:-1]:
        yield from inspect.signature(each).parameters
