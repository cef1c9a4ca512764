"""Recognises credentials, by the name of their field or by their own form."""

from __future__ import annotations

import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from typing import Any

_KEYS = "api|access|private|secret|signing|encryption|subscription|account|app|master|auth"
_PASSWORDS = "password|passwd|passphrase|passcode|密码|密碼|口令"
_SECRETS = rf"secret|(?:{_KEYS})[_ -]?key|密钥|密鑰|秘钥|私钥"
_TOKENS = "(?:access|refresh|auth|api|bearer|session)[_ -]?token"
_DOUBTFUL = "token|authorization|cookies?|credentials?|pwd|jwt|令牌"
_FORMS = (
    r"[sr]k[-_](?:live_|test_|proj-|ant-|lf-)[\w-]{10,}",
    r"sk-[\w-]{16,}",
    r"A[KS]IA[0-9A-Z]{16}",
    r"AIza[\w-]{35}",
    r"(?:gh[pousr]_|github_pat_|glpat-|hf_)[A-Za-z0-9][A-Za-z0-9_]{19,}",
    r"xox[abeprs]-[\w-]{10,}",
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
)

HINT = (
    r"pass(?:w|phrase|code)|pwd|secret|token[^s]|authorization|cookie|credential|jwt|bearer "
    rf'|(?:{_KEYS})[_ .-]?key|(?:pin|cvv|cvc|otp)"|密码|密碼|口令|密钥|密鑰|秘钥|私钥|令牌'
    r"|sk-[a-z0-9_-]{12}|k_live_|k_test_|akia|asia[0-9a-z]{16}|aiza|gh[pousr]_|github_pat_|glpat-"
    r"|hf_|xox[abeprs]-|eyj|://[^/ @]*@"
)
"""Matches the lower-case JSON text of anything that holds a credential, in Python and Polars."""

_CERTAIN_NAME = re.compile(rf"(?:{_PASSWORDS}|{_SECRETS}|{_TOKENS})s?(?:_(?:hash|value|\d))?$")
_NUMERIC_NAME = re.compile(rf"(?:{_PASSWORDS}|(?:^|_)(?:pin|cvv|cvc|otp))$")
_DOUBTFUL_NAME = re.compile(rf"(?:{_DOUBTFUL})$")
_CURSOR_NAME = re.compile(r"(?:page|next|continuation|pagination|sync|stop|eos|bos|pad)_?token$")
_WORDS = re.compile(r"(?!(?i:basic|bearer|token) )(?:[^\W\d_]{1,15}(?:[ .,]+|$))+")
_NOTHING = re.compile(r"(?i)[*•x\s]*|none|null|true|false|⟦.*⟧")

_NAME = rf"(?i:{_PASSWORDS}|{_SECRETS}|{_TOKENS}|token|pwd|令牌)"
_BARE = r"""[^\s"'`,;&<>()\[\]{}\\⟦\u2e80-\uffff]"""
_NOT_A_WORD = rf"(?={_BARE}*[0-9_!@#$%^+=]{_BARE}|{_BARE}+[0-9])"
_IN_TEXT = re.compile(
    "|".join(
        (
            r"(-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*KEY-----|\Z))",
            rf"(?<![\w-])({'|'.join(_FORMS)})",
            r"(?i:bearer) +((?=[\w.~+/-]*[\d_.-]\w)[\w.~+/-]{8,}=*|[A-Za-z]{20,})",
            r"""(?i:authorization)\\?["']? ?[:=] ?\\?["']?(?i:basic|bearer|token) ([\w.~+/=-]+)""",
            r"(?i:cookie): ?([\w.-]+=[^\r\n\"']+)",
            r"://[^/\s:@]{0,200}:([^/\s⟦]{1,200})@",
            rf"""{_NAME}(?<!page_token)\\?["']? ?[:=] ?\\?["']([^"'\\\n]{{1,500}})\\?["']""",
            rf"{_NAME}(?<!page_token)(?<!pageToken)=({_BARE}+)",
            rf"{_NAME}(?: ?[:：=] ?| is:? |[是为為][:：]? ?)[\"'`]?{_NOT_A_WORD}({_BARE}{{4,}})",
        )
    ),
    re.ASCII,
)


def is_credential(field: str, value: Any) -> bool:
    """Whether this text or number is a credential, given the name of the field that holds it."""
    sureness = _sureness(field)
    if isinstance(value, str):
        if not sureness or _NOTHING.fullmatch(value):
            return False
        return sureness != "doubtful" or not _is_ordinary(field.lower(), value)
    return sureness == "numeric" and isinstance(value, int | Decimal) and type(value) is not bool


def replace_in_text(text: str, hide: Callable[[str], str]) -> str:
    """The text, with each credential in it replaced by what `hide` gives for it."""

    def replacement(match: re.Match[str]) -> str:
        start, end = match.span(match.lastindex or 0)
        secret = text[start:end].rstrip(".")
        if _NOTHING.fullmatch(secret):
            return match[0]
        return text[match.start() : start] + hide(secret) + text[start + len(secret) : match.end()]

    return _IN_TEXT.sub(replacement, text)


def _is_ordinary(field: str, value: str) -> bool:
    """A working directory, a coin's symbol or a word of text, or `authorization: approved`."""
    if field.endswith("pwd"):
        return value.startswith(("/", "~/"))
    if field.endswith(("token", "jwt", "令牌")):
        return len(value) <= 5 and not any(map(str.isdigit, value))
    return bool(_WORDS.fullmatch(value))


@lru_cache(maxsize=4096)
def _sureness(field: str) -> str:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", field).lower()
    if _NUMERIC_NAME.search(name):
        return "numeric"
    if _CERTAIN_NAME.search(name) and not name.endswith("tokens"):
        return "certain"
    return "doubtful" if _DOUBTFUL_NAME.search(name) and not _CURSOR_NAME.search(name) else ""
