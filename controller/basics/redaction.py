"""Masks credentials in free text, such as a build log or a condition's message, and leaves the rest readable.

A credential is recognised by its position (in a URL, or after a word such as `password`) or by its format. A bare word
cannot be recognised, so nsdash never stores content that is likely to be secret, such as a Secret's data.

Tenants write this text, so every pattern takes linear time: each repetition is bounded, or is possessive and cannot
start again inside what it has passed over. No group is possessive, since Python before 3.11.5 matches those wrongly.
"""

import re

from controller.basics.labelled_secrets import without_labelled_secrets
from controller.basics.masking import MASK, looks_random
from controller.basics.quoted_objects import without_quoted_objects
from controller.basics.urls import without_url_secrets

_KEY_TITLE = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
_PRIVATE_KEY = re.compile(rf"-{{4,5}} ?BEGIN {_KEY_TITLE}(?![\"'`]).*?(?:END {_KEY_TITLE}|\Z)", re.DOTALL)
_END_OF_A_PRIVATE_KEY = re.compile(rf"\A.*---- ?END {_KEY_TITLE}", re.DOTALL)  # The text starts inside the key.

_TOKEN = re.compile(
    r"""
      eyJ[\w-]{12,}+ (?:\.{1,2}[\w-]++)*                   # A JWT, or other JSON in base64
    | (?:(?<![A-Za-z0-9]) | (?<=\\n) | (?<=%[0-9A-F]{2}))
      (?: (?:gh[pousr]|github_pat)_\w{16,}+                 # GitHub
        | gl(?:pat|dt|rt|ptt|cbt)-(?=[\w-]{0,40}[A-Z0-9])[\w-]{16,}+  # GitLab
        | (?:xox[a-z]|xapp)-\d[\w-]{8,}+                    # Slack
        | (?:AKIA|ASIA)[A-Z0-9]{16,}+                       # AWS
        | (?:AIza|ya29\.|GOCSPX-)[\w-]{20,}+                # Google
        | (?:[sr]k_(?:live|test)|whsec)_\w{10,}+            # Stripe
        | sk-(?=[\w-]{0,40}(?:[A-Z]|[a-z0-9]{24}))[\w-]{20,}+  # OpenAI and Anthropic, but not a name such as sk-learn
        | (?:npm|hf|dop_v1|shpat|glsa)_[A-Za-z0-9]{30,}+\w*+   # npm, Hugging Face, DigitalOcean, Shopify, Grafana
        | (?:pypi-Ag|dckr_pat_|hv[sbr]\.|ATATT)[\w-]{20,}+  # PyPI, Docker Hub, Vault, Atlassian
        | SG\.[\w-]{16,40}\.[\w-]{16,}+                     # SendGrid
        | \d{8,10}:AA[\w-]{30,}+                            # Telegram
        | AGE-SECRET-KEY-1\w++
        | \$(?:2[aby]|apr1|argon2id?|[56])\$[\w$./+=,]{20,}(?<![.,])  # A password's hash
      )
    """,
    re.VERBOSE | re.ASCII,
)
_BASE64 = re.compile(r"[A-Za-z0-9+/]{40,}+={0,2}")


def mask_credentials(text: str) -> str:
    """The text with `***` for each credential. Call it before truncating, since half a credential may not match."""
    text = without_quoted_objects(text)
    text = _END_OF_A_PRIVATE_KEY.sub(MASK, _PRIVATE_KEY.sub(MASK, text))
    text = without_url_secrets(text)
    text = without_labelled_secrets(text)
    text = _TOKEN.sub(MASK, text)
    return _BASE64.sub(_mask_if_base64_key, text)


def _mask_if_base64_key(found: re.Match[str]) -> str:
    """Mask a long run of base64 characters, unless it is a hex digest or a path made of words."""
    run = found[0]
    is_base64 = run != run.lower() and run != run.upper() and looks_random(run.replace("/", "").replace("+", ""))
    return MASK if is_base64 else run
