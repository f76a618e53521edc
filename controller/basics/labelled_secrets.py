"""Finds credentials by the word before them: in settings, JSON, YAML, XML, headers, flags and sentences.

The hard part is that errors use the same words. `token: abc123` has a credential, and `cannot get token: connection
refused`, `secret: db-login not found` and the image `acme/token:1.2` have none.
"""

import re

from controller.basics.masking import MASK

_KEY_SUFFIX_LENGTH = 40  # Only the end of a key is searched, which keeps the time linear.

_PASSWORD = r"pass(?:word|wd|phrase|code)|(?<![a-z])(?:pass|pwd|pw)"
_IS_A_PASSWORD = re.compile(rf"(?i:{_PASSWORD})\d?\Z|[a-z](?:Pass|Pwd)\Z")
_IS_A_CREDENTIAL = re.compile(
    r"""
      (?i: token | secret | credentials? | signature | (?<![a-z])(?:auth|sig|jwt|pat|bearer) | session[_-]?id
         | (?:api|access|account|secret|private|client|master|app|auth|license|signing|encryption|shared|subscription
              |functions)[_.-]?key (?:[_-]?(?:id|data|base))?
         | dockerconfigjson ) \d? \Z
    | [A-Z]_KEY \Z
    """,
    re.VERBOSE,
)
# The value of a key such as `pullSecret` is more often the name of a Kubernetes Secret than a credential.
_MAY_NAME_A_SECRET = re.compile(r"(?:^|[/.-]|pull|tls|existing)secret\Z", re.IGNORECASE)
_HOLDS_A_SECRET = re.compile(r"(?i:(?:client|app|api|shared|jwt|webhook|signing|consumer).?secret)\Z|SECRET\Z")
_NAME_OF_WORDS = re.compile(r"[a-z]++(?:[-./](?=[a-z]++\b|\w{1,5}\b)[a-z0-9]++)*")

_QUOTED = r"""\\"(?:(?!\\")[^\n])*(?:\\")?|"(?:[^"\\\n]|\\.)*"?|'[^'\n]*+'?"""
# A separator ends a value only if another pair follows, since a password may have one too.
_BARE = r"""(?:(?![;&,][\w.-]{1,40}\ ?\w{0,20}[=:]|\\+["n]|["'](?![^\s,;:)\]}]))\S(?:(?<=\\)\\*+)?)+"""
_VALUE = re.compile(rf"(?:b(?=['\"]))?(?:{_QUOTED})|{_BARE}")
_IN_BRACES = re.compile(r"\{[^{}\n]{1,200}\}(?=;|\Z)")  # ODBC quotes a password in braces.
_BLOCK = re.compile(r"[|>][+-]?\n([ \t]++)[^\n]*+(?:\n\1[^\n]*+)*")  # A block scalar in YAML.
_REST_OF_LINE = re.compile(r"[^\n]++")
_CLOSING = ".,:;)]}"

_LABEL = re.compile(
    r"""(?<![\w.-]) (?P<key>[\w.-]++)
        (?: (?P<quote>\\?["']\]?)? (?P<sign>[ \t]{0,20}(?:=>|:=|=(?!=)|:(?!:|//))[ \t]{0,20})
          | (?P<tag>>)(?=[^<>\n]{1,500}</)
          | (?P<space>[ \t]{1,20}(?:is\ )?)(?![-\s]) )""",
    re.VERBOSE,
)
_NO_SECRET = re.compile(
    r"""(?: \*\*\*(?:[&;#@/].*)? | \$\{?[A-Z_]\w*+\}? | \$?\{\{.* | \{\w++\} | <[\w -]*+>? | [{\[].{0,2} | \{\\?".*
          | VALUE | (?i:true|false|yes|no|null|nil|none|undefined) | )""",
    re.VERBOSE,
)
_STARTS_AN_ERROR = re.compile(
    r"""(?i: access|authentication|bad|cannot|connection|context|could|denied|dial|empty|eof|error|expired|failed
           | forbidden|get|incorrect|invalid|missing|must|not|open|permission|post|required|rpc|secrets?|the|timeout
           | too|unable|unauthorized|unexpected|unknown|unsupported|wrong|x509|tls|https?|[45]\d\d )""",
    re.VERBOSE,
)
_WORD = re.compile(r"[A-Z]?[a-z]++(?:-[a-z]++)*")
_TAG = re.compile(r"latest|v?\d{1,4}(?:[.-][\w.-]*+)?(?:@sha256:\w++)?")
_LETTERS_AND_DIGITS = re.compile(r"(?=\D*+\d)(?=[^A-Za-z]*+[A-Za-z]).{6}")

# In each of these patterns, the group `before` is kept and the rest of the match is masked.
_WITH_A_FIXED_LABEL = [
    re.compile(pattern, re.VERBOSE)
    for pattern in (
        # A header, whatever its scheme.
        rf"""(?P<before>(?i:authorization)\\?["']?\ ?[:=]\ ?\[?\\?["']?(?>(?i:bearer|basic|token|negotiate|ntlm|apikey
               |digest|oauth|ssws|bot)\ ++|)) (?!(?:{_STARTS_AN_ERROR.pattern})\b|AWS4|\*\*\*|\w++=")[\w.~+/=:|-]++""",
        r"""(?P<before>\b(?:[Bb]earer|BEARER|Basic)\ )
            (?!(?:[A-Z]?[a-z]{1,14}+|realm=|error=)(?![\w+/=-]))(?!\w++=")[\w~+/-][\w.~+/-]{5,}+=*+""",
        r"""(?P<before>\b(?i:cookie)\\?["']?:\ ?\[?\\?["']?) [\w.-]{1,80}=[^\s"';]*+(?:;\ ?[\w.-]{1,80}=[^\s"';]*+)*""",
        # One of a container's variables, in JSON, YAML or Go's notation.
        rf"""(?P<before>\b[Nn]ame\\?"?:\ ?\\?"?[A-Z][A-Z0-9_]*+\\?"?,?\s{{0,40}}\\?"?[Vv]alue\\?"?:\ ?+)
             (?!\*\*\*)(?:{_QUOTED}|[^\s,}}]++)""",
        # Short flags mean a password only to some programs.
        r"""(?P<before>(?<!\S)(?:-[uU]\ ?|--(?:proxy-)?user[\ =]|--(?:src-|dest-)?creds[\ =])["']?)
            (?!\d++:|system:)[\w.@-]{1,100}+:[^\s"']++""",
        rf"""(?P<before>\b(?:mysql\w{{0,10}}|mariadb|sshpass|mongosh|(?:docker|podman|az|registry|oras)\ login)
             \b[^\n]{{0,120}}?\ -p\ ?+) (?!-)(?:{_QUOTED}|\S++)""",
        rf"""(?P<before>\b(?:redis|valkey)-cli\b[^\n]{{0,120}}?\ -a\ ) (?:{_QUOTED}|\S++)""",
        r"""(?P<before>\blogin\ (?!with\ )\S{1,100}+\s{1,20}password\ ) (?!(?:is|was|for)\b)\S++""",  # .netrc
    )
]


def names_a_credential(key: str) -> bool:
    """True for a key such as `DB_PASSWORD` or `apiKey`."""
    end = key[-_KEY_SUFFIX_LENGTH:]
    return bool(_IS_A_PASSWORD.search(end) or _IS_A_CREDENTIAL.search(end))


def is_a_credential(key: str, value: str) -> bool:
    """True if a key and its value, such as an annotation, hold a credential. For free text, this is not enough."""
    if not names_a_credential(key) or _NO_SECRET.fullmatch(value):
        return False
    end = key[-_KEY_SUFFIX_LENGTH:]
    names_a_secret = _MAY_NAME_A_SECRET.search(end) and not _HOLDS_A_SECRET.search(end)
    return not (names_a_secret and _NAME_OF_WORDS.fullmatch(value))


def without_labelled_secrets(text: str) -> str:
    for pattern in _WITH_A_FIXED_LABEL:
        text = pattern.sub(rf"\g<before>{MASK}", text)
    kept, copied, position = [], 0, 0
    while label := _LABEL.search(text, position):
        position = label.end()
        if names_a_credential(label["key"]) and (span := _secret_after(label)):
            kept.append(text[copied : span[0]] + MASK)
            copied = position = span[1]
    return "".join(kept) + text[copied:]


def _secret_after(label: re.Match[str]) -> tuple[int, int] | None:
    """The start and end of the credential that follows a label, or None if no credential does."""
    text, key, start = label.string, label["key"], label.end()
    if label["tag"]:
        return start, text.index("<", start)
    if label["sign"] and (whole := _BLOCK.match(text, start) or (_is_password(key) and _IN_BRACES.match(text, start))):
        return whole.span()
    # Only the start of the value is examined. Reading every harmless value to its end would take quadratic time.
    value_start = _VALUE.match(text, start, start + 100)
    if not value_start:
        return None
    first, last = _unquoted_span(value_start)
    value, is_quoted = text[first:last], first > start
    if not is_a_credential(key, value) or _is_false_positive(label, value, is_quoted=is_quoted):
        return None
    starts_a_line = not text[max(0, label.start() - 20) : label.start()].rpartition("\n")[2].strip()
    has_spaces = starts_a_line and _is_password(key) and label["sign"] in (": ", " = ") and not is_quoted
    return _unquoted_span((_REST_OF_LINE if has_spaces else _VALUE).match(text, start) or value_start)


def _is_password(key: str) -> bool:
    return bool(_IS_A_PASSWORD.search(key[-_KEY_SUFFIX_LENGTH:]))


def _unquoted_span(value: re.Match[str]) -> tuple[int, int]:
    """The start and end of a value, without its quotes or the punctuation that follows it."""
    for opening in ('\\"', '"', "'", 'b"', "b'"):
        if value[0].startswith(opening):
            inner = value[0].removeprefix(opening).removesuffix(opening.removeprefix("b"))
            return value.start() + len(opening), value.start() + len(opening) + len(inner)
    return value.start(), value.start() + len(value[0].rstrip(_CLOSING))


def _is_false_positive(label: re.Match[str], value: str, *, is_quoted: bool) -> bool:
    """True if the label and the value only look like a key and its value, as in a sentence, an image or a route."""
    key, text = label["key"], label.string
    before = text[max(0, label.start() - 10) : label.start()]
    if label["space"]:
        if key.lower().endswith(("secret", "signature")) and not _HOLDS_A_SECRET.search(key[-_KEY_SUFFIX_LENGTH:]):
            return True  # As in `secret "db" not found`.
        if key.startswith("-") or (is_quoted and key.lower() == "password"):
            return False
        is_a_name = key != key.upper() and ("-" in key or before.endswith(("/", '"')))
        return is_a_name or not _LETTERS_AND_DIGITS.match(value) or value.startswith(("/", "http", "file:"))
    if "=" in label["sign"] or is_quoted:
        return False
    if label["sign"] == ":" and not label["quote"]:
        is_an_image = key.islower() and (_TAG.fullmatch(value) or before.endswith(("/", 'image "', "pull ")))
        return bool(is_an_image) or before.endswith((":", "/{"))
    if _STARTS_AN_ERROR.fullmatch(value):
        return True
    sentence_continues = text.startswith((" ", ": "), label.end() + len(value))
    return bool(_WORD.fullmatch(value)) and (before.endswith("/") or (sentence_continues and not _is_password(key)))
