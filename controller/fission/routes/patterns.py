"""Fission's path templates. A tenant's expression only ever runs on RE2, which cannot backtrack."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache
from typing import Any

import re2

from controller.fission.routes.limits import LARGEST_PROGRAM, LONGEST_MATCH

LONGEST_PATH = 2048
CACHED_PROGRAMS = 512
ANY = None  # In a key: any one segment.
Key = tuple[str | None, ...]

# Recognises expressions that certainly cannot match a slash. It reads them as text, in linear time.
_ONE_SEGMENT = re.compile(
    r"(?:[\w+*?|(){},:-]|\\[dw.]|\[\^/\]|\[(?:a-z|A-Z|a-f|A-F|[01]-9|\\[dw]|\w(?!-[^\]]))++-?\])++"
)
# Escapes and character classes, inside which a parenthesis is no parenthesis. Also in linear time.
_ESCAPES_AND_CLASSES = re.compile(r"\\[^Q]|\[\^?+\]?+(?:\[:\^?\w++:\]|\\[^Q]|[^][\\])*+\]")
_ESCAPE = re.compile(r"\\Q.*?(?:\\E|\Z)|\\.", re.DOTALL)


class InvalidTemplate(ValueError):
    pass


class TooCostly(ValueError):
    """The expression may be valid, but it is too large for nsdash to run."""


class Overlap(IntEnum):
    NONE = 0  # Also when the overlap is unknown, as for two different expressions.
    SOME = 1
    ALL = 2


@dataclass(frozen=True, slots=True)
class Pattern:
    """`key` lists the leading segments, and `open` says that one or more others follow."""

    text: str
    prefix: bool
    key: Key
    open: bool
    plain: bool  # `key` and `open` alone decide what matches, so no expression has to run.
    expression: str  # Empty if there is no template.
    loose: bool = False  # A variable may reach outside its group, as {v:a)|(b} does. The expression is then anchored.
    # Its compiled form, once made. A shared cache would thrash when one route meets more patterns than it holds.
    _compiled: list[Any] = field(default_factory=list, compare=False, repr=False)

    @property
    def literal(self) -> bool:
        return not self.expression and not self.prefix

    def verify(self) -> None:
        """Raises InvalidTemplate or TooCostly. This compiles it, which parsing does not."""
        if not self.plain:
            self._program()

    def matches(self, path: str) -> bool:
        """Raises as `verify` does."""
        if not self.expression:
            return path.startswith(self.text) if self.prefix else path == self.text
        if self.plain:
            return self._covers(tuple(path.split("/")), False)
        if self.loose:
            return self._program().search(path) is not None
        tail = self.text[self.text.rindex("}") + 1 :]
        if not (tail in path if self.prefix else path.endswith(tail)):  # Far cheaper than compiling.
            return False
        compiled = self._program()
        return (compiled.match if self.prefix else compiled.fullmatch)(path) is not None

    def takes_from(self, other: "Pattern") -> Overlap:
        """How many of the other's paths this pattern also matches."""
        if other.literal:
            return Overlap.ALL if self._surely_matches(other.text) else Overlap.NONE
        if self.literal:
            return Overlap.SOME if other._surely_matches(self.text) else Overlap.NONE
        as_wide = self.prefix or not other.prefix
        same = bool(self.expression) and self.expression == other.expression and as_wide
        if same or (self.plain and self._covers(other.key, other.open)):
            return Overlap.ALL
        if other.plain and (other._covers(self.key, self.open) or (self.plain and self._meets(other))):
            return Overlap.SOME
        return Overlap.NONE

    def _program(self) -> Any:
        if not self._compiled:
            self._compiled.append(_verified(self.expression))
        return self._compiled[0]

    def _surely_matches(self, path: str) -> bool:
        affordable = self.plain or self._program().programsize * len(path) <= LONGEST_MATCH
        return affordable and self.matches(path)

    def _covers(self, key: Key, is_open: bool) -> bool:
        """Every path that has this key matches here too."""
        fewest_segments = len(key) + 1 if is_open else len(key)
        if self.open and fewest_segments <= len(self.key):
            return False
        if not self.open and (is_open or len(key) != len(self.key)):
            return False
        pairs = zip(self.key, key, strict=False)
        return all(mine == theirs or (mine is ANY and theirs != "") for mine, theirs in pairs)

    def _meets(self, other: "Pattern") -> bool:
        short, long = sorted((self, other), key=lambda pattern: len(pattern.key))
        lengths = short.open if len(short.key) < len(long.key) else short.open == long.open
        pairs = zip(self.key, other.key, strict=False)
        return lengths and all(a == b or (ANY in (a, b) and "" not in (a, b)) for a, b in pairs)


def patterns_of(path: str, prefix: bool) -> list[Pattern]:
    """A prefix without a closing slash is two routes: the path itself, and all below it."""
    if not path.startswith("/"):
        raise InvalidTemplate("it does not start with a slash" if path else "it has neither a relativeurl nor a prefix")
    if len(path) > LONGEST_PATH:
        raise InvalidTemplate(f"it is longer than {LONGEST_PATH} characters")
    if prefix and not path.endswith("/"):
        return [_parse(path, False), _parse(f"{path}/", True)]
    return [_parse(path, prefix)]


def _parse(text: str, prefix: bool) -> Pattern:
    segments: list[str | None] = [""]
    expression, plain, spanning_at, loose = "", True, None, False
    for literal, variable in parts_of(text):
        first, *others = literal.split("/")
        if first:
            plain = plain and segments[-1] is not ANY
            segments[-1] = ANY if segments[-1] is ANY else f"{segments[-1]}{first}"
        segments += others
        expression += re2.escape(literal)
        if variable is not None:
            plain = plain and segments[-1] == "" and variable == "[^/]+"
            segments[-1] = ANY
            expression += f"(?:{variable})"
            loose = loose or not _stays_in_its_group(variable)
            if spanning_at is None and not _ONE_SEGMENT.fullmatch(variable):
                spanning_at = len(segments) - 1
    if loose:  # Even its literal text may be optional, so any path could match.
        return Pattern(text, prefix, ("",), True, False, f"^{expression}{'' if prefix else '$'}", loose=True)
    if "{" not in text:
        expression = ""
    if spanning_at is not None:
        del segments[spanning_at:]  # From a variable that may match a slash, nothing is known of the segments.
    elif prefix:
        del segments[-1]  # The empty one after its closing slash.
    return Pattern(text, prefix, tuple(segments), prefix or spanning_at is not None, plain, expression)


def _stays_in_its_group(variable: str) -> bool:
    """False when in doubt."""
    depth = 0
    for character in _ESCAPES_AND_CLASSES.sub("", variable):
        depth += (character == "(") - (character == ")")
        if depth < 0 or character in "[\\":
            return False
    return depth == 0


def parts_of(text: str) -> Iterator[tuple[str, str | None]]:
    """Each stretch of literal text, with the expression of the variable after it.

    As in Fission 1.27, a brace that closes nothing is literal text, and an expression may be empty.
    """
    depth = start = opened = 0
    for index, character in enumerate(text):
        if character == "{":
            if depth == 0:
                opened = index
            depth += 1
        elif character == "}" and depth:
            depth -= 1
            if depth == 0:
                name, colon, variable = text[opened + 1 : index].partition(":")
                if not name:
                    raise InvalidTemplate("a variable has no name")
                yield text[start:opened], variable if colon else "[^/]+"
                start = index + 1
    if depth:
        raise InvalidTemplate("its braces are unbalanced")
    yield text[start:], None


@lru_cache(maxsize=CACHED_PROGRAMS)
def _verified(expression: str) -> Any:
    if r"\C" in _ESCAPE.findall(expression):  # RE2 has it, but not Go.
        raise InvalidTemplate(r"Go refuses \C in an expression")
    compiled = _compile(expression)
    if compiled.programsize > LARGEST_PROGRAM:
        raise TooCostly
    return compiled


def _compile(expression: str) -> Any:
    options = re2.Options()
    options.log_errors, options.max_mem = False, 1 << 17  # RE2 gives up early on what is far too large.
    try:
        return re2.compile(expression, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        if "pattern too large" in str(cause):
            raise TooCostly from None
        raise InvalidTemplate(f"RE2 refuses its expression ({cause})") from None
