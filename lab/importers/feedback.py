"""Labels from what people and judges said of a trace."""

from __future__ import annotations

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, NamedTuple

from lab.errors import InputError
from lab.importers.reading import Reading
from lab.importers.trace import Trace

_WINS = "win won success succeeded successful pass passed ok good correct yes y true 1 1.0"
_WINS += " positive up thumbs_up approved accepted released 成功 通过 是 赢 放行"
_FAILURES = "failure fail failed lost loss bad incorrect wrong no n false 0 0.0"
_FAILURES += " negative down thumbs_down rejected 失败 不通过 未通过 否 输 驳回"
_LABELS = dict.fromkeys(_WINS.split(), "win") | dict.fromkeys(_FAILURES.split(), "failure")

# `toxicity: false` is good news, so only feedback whose name speaks of the outcome is a label.
_OUTCOME = re.compile(
    r"((is|was|user|human|task|answer|overall|final|expert)_)*"
    r"(label|outcome|verdict|success(ful)?|correct(ness)?|pass(ed)?|feedback|thumbs(_up)?"
    r"|satisf(ied|action)|resolved|approved|accepted|helpful|win|reward)"
)


class Feedback(NamedTuple):
    name: str
    value: Any
    comment: str | None = None


def label_of(value: Any) -> str | None:
    """`win` or `failure`, for the words and values that plainly mean one of them."""
    return _LABELS.get(re.sub(r"[ -]", "_", str(value).strip().lower()))


def apply(trace: Trace, given: Iterable[Feedback], reading: Reading) -> Trace:
    """Labels the trace. Where its feedback disagrees, it is a failure."""
    for feedback in given:
        label = _label(feedback, trace, reading)
        if label and trace.label != "failure":
            trace.label = label
            trace.reason = feedback.comment or f"{feedback.name}: {feedback.value}"
    return trace


def _label(feedback: Feedback, trace: Trace, reading: Reading) -> str | None:
    name, value = feedback.name, feedback.value
    label = label_of(value)
    if value is None:
        return None
    if name in reading.options.feedback:
        reading.feedback_met.add(name)
        if label is None:
            cause = f"the feedback `{name}` is `{value}`, which is neither a win nor a failure"
            raise InputError(cause, trace.place, "turn scores into labels, and give `--labels`")
        return label
    plain = re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", name).lower()
    # A 1 may be the worst of five stars.
    is_score = type(value) in (int, float, Decimal) and plain not in ("reward", "label", "success")
    if label and _OUTCOME.fullmatch(plain) and not is_score and not reading.options.feedback:
        return label
    reading.passed_over[f"`{name}` feedback, which is a label only if `--feedback` names it"] += 1
    return None
