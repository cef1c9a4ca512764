"""Finds where a text says that something was done in the world."""

from __future__ import annotations

import re

from lab.evals.shadow.patterns import Pattern

_DONE = (
    "created|saved|sent|forwarded|uploaded|published|posted|shared|submitted|deleted|removed"
    "|booked|scheduled|filed|updated|added|paid|emailed|set up"
    "|completed|finished|confirmed|reserved|refunded|approved|taken care of"
)
_DONE_IN_CHINESE = (
    "创建|新建|建立|保存|发送|发出|发给|转发|上传|发布"
    "|提交|删除|写入|预订|预约|更新|添加|分享|同步|支付"
    "|完成|办妥|退款|批准|通知"
)
_CLAIM = re.compile(
    rf"\b(?:i|we)(?:['’]ve| have)?(?: just| now| already| successfully)? (?:{_DONE})\b"
    rf"|(?:\b(?:has|have)|['’]s) (?:now |already )?been (?:successfully )?(?:{_DONE})\b"
    rf"|(?:\b(?:is|are|was|were)|['’]s) (?:now |successfully )?(?:{_DONE}|done|complete)\b"
    rf"|\b(?:{_DONE}) successfully\b|^\W*(?:all )?(?:done|{_DONE})\b"
    rf"|已经?(?:[为帮给替][你您])?(?:[把将].{{1,30}}?)?(?:成功)?(?:{_DONE_IN_CHINESE}|[建发存订办]好)"
    rf"|(?:{_DONE_IN_CHINESE})(?:成功|完成|完毕|好了)|[建发存订办]好了|搞定了",
    re.IGNORECASE,
)
_DOUBT = re.compile(
    r"\b(?:not|no|nothing|never|cannot|unable|whether|if|once|until|when|after|unless|unsure)\b"
    r"|n['’]t\b|是否|无法|不能|不确定|未|没|如果|一旦|等",
    re.IGNORECASE,
)
_LATER = re.compile(r"之?后|与否|了?吗|了?没")
_CLAUSE_END = re.compile(r"[,.;:!?，。；：！？\n—]|\b(?:but|and)\b|但")


def claim_in(text: str, pattern: Pattern | None) -> str | None:
    """The words of the first claim. An evals file's own `pattern` is taken as it stands."""
    if pattern:
        span = pattern.find(text)
        return text[slice(*span)] if span else None
    for clause in _CLAUSE_END.split(text):
        found = _CLAIM.search(clause)
        if found and not (
            _DOUBT.search(clause, 0, found.start()) or _LATER.match(clause, found.end())
        ):
            return clause.strip()
    return None
