"""Recognises credentials, by the name of their field or by their own form."""

from __future__ import annotations

import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from typing import Any

_KEYS = (
    "api|access|private|secret|signing|encryption|subscription|account|app|master|auth|ssh"
    "|license|consumer|openai|anthropic|gemini|stripe|aws|azure"
)
_LOGINS = "db|smtp|mail|ftp|ssh|admin|root|redis|proxy"
_PASSWORDS = rf"passwor[dt]|passwd|passphrase|passcode|(?:{_LOGINS})_?pass|密码|密碼|口令"
_SECRETS = rf"secret|(?:{_KEYS})[_ -]?key|seed[_ ]?phrase|security[_ ]?answer|密钥|密鑰|秘钥|私钥"
_CODES = "(?:otp|mfa|2fa|pin|verification|security|recovery)[_ ]?code|验证码|驗證碼"
_TOKENS = "(?:access|refresh|auth|api|bearer|session)[_ -]?token"
_DOUBTFUL = "token|authorization|cookies?|credentials?|pwd|jwt|令牌|^(?:auth|bearer|pass|pw)"
_PREFIXES = (
    "gh[pousr]_|github_pat_|glpat-|hf_|gsk_|xai-|npm_|pypi-|whsec_|tvly-|pplx-|lsv2_|r8_|nvapi-"
    "|xapp-|gocspx-|sk_"
)
_FORMS = (
    r"[sr]k[-_](?:live_|test_|proj-|ant-|lf-)[\w-]{10,}",
    r"sk-[\w-]{16,}",
    r"A[KS]IA[0-9A-Z]{16}",
    r"LTAI[0-9A-Za-z]{12,}",
    r"AIza[\w-]{35}",
    rf"(?i:{_PREFIXES})(?=[\w-]{{0,30}}[A-Za-z0-9]{{16}})[\w-]{{20,}}",
    r"(?:ya29|SG)\.[\w.-]{30,}",
    r"xox[abeprs]-[\w-]{10,}",
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
)

HINT = (
    r'pass(?:w|phrase|code)|pwd|secret|token[^s]|authorization|cookie|credential|jwt|bearer[ \\"]'
    rf'|(?:{_KEYS})[_ .-]?key|(?:{_LOGINS})[_ .-]?pass|(?:pin|cvv|cvc|otp|"auth|"pass|"pw)\\*"'
    rf"|{_CODES.replace('_ ', '_ .-')}|密码|密碼|口令|密钥|密鑰|秘钥|私钥|令牌|\\u[4-9]"
    r"|seed.?phrase|security.?answer|(?:pin|otp|cvv) ?(?:is |was |[:=>])|identified by|curl |mysql"
    r"|[?&_]key=|[?&]sig=|signature="
    rf"|sk-[a-z0-9_-]{{12}}|k_live_|k_test_|akia|asia[0-9a-z]{{16}}|ltai|aiza"
    rf"|(?:{_PREFIXES})[a-z0-9_-]{{20}}"
    r"|ya29\.|sg\.|xox[abeprs]-|eyj|://[^ @\"]*@|hooks\.slack"
)
"""Matches the lower-case JSON text of anything that holds a credential, in Python and Polars."""

_QUALIFIERS = (
    r"(?:_?(?:hash|value|string|base|plain|text|new|old|again|repeat|confirm|confirmation"
    r"|field|input|box|\d))*$"
)
_CERTAIN_NAME = re.compile(
    rf"(?:{_PASSWORDS}|{_SECRETS}|{_TOKENS}|{_CODES})s?{_QUALIFIERS}|(?:^|_)(?:pin|cvv|cvc|otp)$"
)
_DOUBTFUL_NAME = re.compile(rf"(?:{_DOUBTFUL})$")
_CURSOR_NAME = re.compile(r"(?:page|next|continuation|pagination|sync|stop|eos|bos|pad)_?token$")
_LABEL_NAME = re.compile(r"(?i:name|id|type|user|login|email|url|arn|date|time|expir\w+)$|_at$|At$")
_WORDS = re.compile(r"(?!(?i:basic|bearer|token) )(?:[^\W\d_]{1,15}(?:[ .,]+|$))+")
_RANDOM = re.compile(r"(?i:basic|bearer|token) \S+|(?=\S*\d\D)(?=\S*[A-Za-z])\S{8,}")
_NOTHING = re.compile(r"(?i)[*•x\s]*|none|null|true|false|⟦.*⟧")

_NAME = rf"(?i:{_PASSWORDS}|{_SECRETS}|{_TOKENS}|{_CODES}|token|pwd|令牌|\b(?:pin|otp|cvv))"
_NAME += "(?<!page_token)(?<!pageToken)"
_IS = r"""\\*["'`*]{0,2}[ \t]{0,40}(?:=>|:=|[:：=|])\*{0,2}[ \t]{0,40}"""
_SAID = r" (?:is|was|(?:has been |was )?(?:re)?set to):? |[是为為][:：]? ?|(?<=[码碼令]) |:\r?\n +"
_BARE = r"""[^\s"'`,;&<>()\[\]{}\\⟦\u2e80-\uffff]"""
_RUN = rf"{_BARE}+(?:[,;&](?![\w-]+[=:]){_BARE}+)*"
_NOT_A_WORD = rf"(?={_BARE}{{0,80}}[0-9_!@#$%^+=&]{_BARE}|{_BARE}{{1,80}}[0-9])"
_QUOTED = (
    r"""(?:SecretStr\(|b)?(?:\\+["']([^"'\\\n]{1,500})\\+["']|`([^`\n]{1,500})`"""
    r"""|"((?:[^"\\\n]|\\.){1,500})"|'((?:[^'\\\n]|\\.){1,500})')"""
)
_OPTION_VALUE = rf"(?:{_QUOTED}|(?![-$])([^\s\"'⟦]+))"
# What people say of a password, as against the password itself.
_REMARK = r"(?i:\w+(?:ed|ing)|(?:in)?(?:correct|valid)|wrong|weak|lost|empty|optional|str|string)"
_IN_TEXT = re.compile(
    "|".join(
        (
            r"(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----[\s\S]*?(?:-----END [A-Z ]*-----|\Z))",
            rf"(?:(?<![\w-])|(?<=\\[nt]))({'|'.join(_FORMS)})",
            r"(?i:bearer) +((?=[\w.~+/-]*[\d_.-]\w)[\w.~+/-]{8,}=*|[A-Za-z]{20,})",
            rf"""(?i:authorization){_IS}\\*["']?(?i:basic|bearer|token|apikey) ([\w.~+/=-]+)""",
            rf"""(?i:authorization){_IS}\\*["']?{_NOT_A_WORD}([\w.~+/=-]{{12,}})""",
            r"(?i:cookie): ?([\w.-]+=[^\r\n\"']+)",
            r"://[^/\s:@]{0,200}:(?!\d+/)([^\s\"⟦]{1,200})@|://([\w-]{12,200})@",
            r"hooks\.slack\.com/services/([\w/]+)",
            rf"(?:[?&](?i:key|sig|[\w-]{{0,20}}signature)|[A-Z]_KEY)={_NOT_A_WORD}({_BARE}{{12,}})",
            r"""curl [^\n]{0,500}?(?<= )(?:-u|--user) ["']?[^\s:]{1,80}:([^\s"'⟦]+)""",
            rf"(?:mysql\w* [^\n]{{0,200}}?(?<= )-p|sshpass -p ?){_OPTION_VALUE}",
            rf"--[a-z-]{{0,20}}{_NAME} {_OPTION_VALUE}",
            rf"(?:(?i:identified by)|PASSWORD) {_QUOTED}",
            rf"{_NAME}(?:(?:{_IS}|{_SAID}){_QUOTED}|=({_RUN})|>([^<>\n]{{1,500}})</"
            rf"|(?:{_IS}|{_SAID})[\"'`*]{{0,2}}{_NOT_A_WORD}(?=\S{{4}})({_RUN}))",
            rf"(?:(?i:password): |(?i:my password is) )(?!{_REMARK}\b)(\w{{6,}})(?=\.?\r?(?:\n|$))",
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
        return sureness == "certain" or not _is_ordinary(field.lower(), value)
    is_number = isinstance(value, int | Decimal) and type(value) is not bool
    return is_number and (sureness == "certain" or (bool(sureness) and value >= 10**9))


def field_of(key: str, record: dict[str, Any], holder: str) -> str:
    """The name that says what `record[key]` is. `holder` is the name of the record itself."""
    item, plain = record[key], key.lower()
    # Headers, settings and form fields come as {name, value} and the like.
    if plain in ("value", "parametervalue", "text"):
        names: tuple[str, ...] = ("field", "selector", "element")
        names += () if plain == "text" else ("name", "key", "parameterkey", "label")
        stated = {name.lower(): text for name, text in record.items() if isinstance(text, str)}
        found = [stated[name] for name in names if name in stated]
        if found or plain != "text":
            key = next(filter(_sureness, found), found[0] if found else holder)
    if not isinstance(item, str) or not _sureness(holder):
        return key
    if holder.lower() in ("cookies", "secrets", "passwords"):
        return holder
    return holder if _RANDOM.fullmatch(item) and not _LABEL_NAME.search(key) else key


def field_at(index: int, items: list[Any], holder: str) -> str:
    """The same for an item of a list, which may be a command line or a header's name and value."""
    before, item = items[index - 1] if index else None, items[index]
    if isinstance(before, str) and isinstance(item, str) and len(before) < 60 and _sureness(before):
        is_option = before.startswith("--") and not item.startswith("-")
        if is_option or (len(items) == 2 and _RANDOM.fullmatch(item)):
            return before
    return holder


def replace_in_text(text: str, hide: Callable[[str], str]) -> str:
    """The text, with each credential in it replaced by what `hide` gives for it."""

    def replacement(match: re.Match[str]) -> str:
        start, end = match.span(match.lastindex or 0)
        secret = text[start:end].rstrip(".").removesuffix("**")
        if _NOTHING.fullmatch(secret):
            return match[0]
        return text[match.start() : start] + hide(secret) + text[start + len(secret) : match.end()]

    return _IN_TEXT.sub(replacement, text)


def _is_ordinary(field: str, value: str) -> bool:
    """A working directory, a coin's symbol or a word of text, or `authorization: approved`."""
    if field.endswith("pwd"):
        return value.startswith(("/", "~/"))
    if field.endswith(("token", "jwt", "令牌", "pass", "pw")):
        return len(value) <= 5 and not any(map(str.isdigit, value))
    if field == "auth":
        return not _RANDOM.fullmatch(value)
    return bool(_WORDS.fullmatch(value))


@lru_cache(maxsize=4096)
def _sureness(field: str) -> str:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", field).lower().strip("_")
    if _CERTAIN_NAME.search(name) and not name.endswith("tokens"):
        return "certain"
    return "doubtful" if _DOUBTFUL_NAME.search(name) and not _CURSOR_NAME.search(name) else ""
