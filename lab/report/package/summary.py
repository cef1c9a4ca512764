"""The gate in Markdown, short enough for a comment on a pull request."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from lab.report.answer import gravest_first, grounds
from lab.report.package.folder import MARK, PAGE
from lab.report.wording import ANSWERS, GLYPHS, clip, percent, sentence, tone
from lab.text import counted
from lab.workbench import Replay
from lab.workbench.rates import Rate

_SHOWN = 10
# No hosting service reads these words as markup, a link, a mention or an emoji.
_WORD = r"\(?(?:\d[\d,.]*|[^\W_]+(?:['-][^\W_]+)*|`[^`\x00-\x1f]+`)\)?[,.;:]?"
_PLAIN = re.compile(rf"(?:{_WORD}(?: |$))+")
_CLAUSE = re.compile(r"(?:[^`:]|`[^`]*`)*: ")


def summary(result: Replay, unbuilt: str | None) -> bytes:
    """`unbuilt` says why there is no report, if there is none."""
    sections = [
        *_answer(result),
        _figures(result),
        *_listed(
            "Lost wins", _lost(result), result.concerns.filter(kind="lost", accepted=False).height
        ),
        *_listed("Rules", _rules(result), result.by_rule.height),
        *_listed("Changes", _changes(result), len(result.differences)),
        *_listed("Re-runs and evals", _evidence(result), len(result.evidence)),
        *_listed("Waivers", _waivers(result), len(result.policy.accept)),
        f"**The report was not built.** {_code(unbuilt)}" if unbuilt else f"See `{PAGE}` for more.",
    ]
    return (MARK + "\n" + "\n\n".join(sections) + "\n").encode()


def _answer(result: Replay) -> Iterator[str]:
    old, new = result.baseline, result.candidate
    yield f"## {GLYPHS[tone(result.gate)]} {result.gate.upper()}: {_code(new.name, 120)}"
    yield (
        f"{ANSWERS[result.gate][1]} Candidate `{new.hash[:12]}` against baseline `{old.hash[:12]}`,"
        f" on {counted(result.attempts['task'].n_unique(), 'task')}."
    )
    why = [
        f"{_prose(reason.text)}. To settle it: {_prose(reason.remedy)}."
        for reason in gravest_first(result)[:_SHOWN]
    ]
    yield _items(why + [text for _, text in grounds(result)], len(result.reasons))


def _figures(result: Replay) -> str:
    def row(name: str, rate: Rate) -> str:
        interval = f"{percent(rate.low)} to {percent(rate.high)}" if rate.total else "–"
        cells = (name, f"{rate.count:,} of {rate.total:,}", percent(rate.share), interval)
        return f"| {' | '.join(cells)} |".replace("<", r"\<")

    rates = [row(sentence(name.replace("_", " ")), rate) for name, rate in result.rates.items()]
    saved = f"| Breakpoints saved | {result.attempts['breakpoints_saved'].sum():,} | | |"
    return "\n".join(["| | Count | Share | 95% interval |", "|---|--:|--:|--:|", *rates, saved])


def _lost(result: Replay) -> list[str]:
    rows = result.concerns.filter(kind="lost", accepted=False).head(_SHOWN).to_dicts()
    return [f"{_code(r['task'], 120)} (`{r['id']}`): {_prose(r['reason'])}" for r in rows]


def _rules(result: Replay) -> list[str]:
    rows = result.by_rule.sort("lost", descending=True, maintain_order=True).head(_SHOWN).rows()
    return [f"Catches {caught:,}, loses {lost:,}: {_code(rule)}" for rule, caught, lost in rows]


def _changes(result: Replay) -> list[str]:
    return [f"{d.status.capitalize()}: {_prose(d.text)}" for d in result.differences[:_SHOWN]]


def _evidence(result: Replay) -> list[str]:
    return [_prose(sentence(each.text)) for each in result.evidence[:_SHOWN]]


def _waivers(result: Replay) -> list[str]:
    lapsed = set(result.lapsed)
    return [
        f"{'Lapsed' if each.id in lapsed else 'Accepted'}: {_code(each.id, 40)},"
        f" by {_prose(clip(each.by, 100))}: {_prose(each.reason)}"
        for each in result.policy.accept[:_SHOWN]
    ]


def _listed(heading: str, items: Sequence[str], total: int) -> Iterator[str]:
    if items:
        yield f"### {heading}"
        yield _items(items, total)


def _items(items: Sequence[str], total: int) -> str:
    more = [f"Left out: {total - len(items):,} more."] if total > len(items) else []
    return "\n".join(f"- {item}" for item in (*items, *more))


def _prose(text: str) -> str:
    """Plain words and names stay. From the first clause with more, the rest is one code span."""
    text = " ".join(clip(text, 300).split())
    plain = _PLAIN.match(text)
    if plain and plain.end() == len(text):
        return text
    told = plain[0] if plain else ""
    clause = _CLAUSE.match(told)
    lead = clause[0] if clause else told
    return lead + _code(text[len(lead) :])


def _code(text: str, width: int = 300) -> str:
    line = " ".join("".join(c if c.isprintable() else " " for c in clip(text, width)).split())
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line} {fence}" if len(fence) > 1 or not line else f"`{line}`"
