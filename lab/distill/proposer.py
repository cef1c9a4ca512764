"""An LLM proposes increments from what people said, and revises them from what the checks say."""

from __future__ import annotations

import json
import re
from base64 import b64encode
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from lab.activity import Activity, increments
from lab.activity.rules import digest_of
from lab.activity.skills import SKILLS
from lab.distill import prompts
from lab.distill.drafts import Draft
from lab.distill.histories import History
from lab.distill.observations import comments
from lab.distill.sample import Split
from lab.distill.summary import told
from lab.distill.trial import UNJUDGED, Tried, try_all
from lab.errors import InputError, LabError, UsageError
from lab.llm import CapReached, Client

_MOST_PROPOSALS = 8
_SHOWN_FINDINGS = 3
_LONGEST_STATEMENT = 400
_FENCED = re.compile(r"```(?:json)?\s*(.*?)```", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Proposer:
    client: Client
    policy: str = ""
    """The text that the activity is meant to follow."""
    rounds: int = 3
    """The most replies: the first, and its revisions."""

    def __post_init__(self) -> None:
        if self.rounds < 1:
            raise UsageError("`--rounds` must be at least 1")

    @property
    def model(self) -> str:
        return self.client.model

    def propose(
        self,
        parts: Split,
        baseline: Activity,
        recorded: Sequence[History],
        known: Sequence[Draft],
        objections: Callable[[Tried], list[str]],
    ) -> tuple[list[Draft], list[str]]:
        """Its drafts, and notes on what went wrong. It sees and hears of the fitted groups only."""
        said: dict[str, list[tuple[str, int]]] = defaultdict(list)
        for history, entry, statement in comments(recorded):
            said[statement].append((history.task, entry.seq))
        ranked = sorted(said.items(), key=lambda pair: -len(pair[1]))[: prompts.MOST_COMMENTS]
        brief = prompts.brief(baseline, recorded, ranked, known, self.policy)
        messages = [{"role": "system", "content": prompts.TASK}, {"role": "user", "content": brief}]
        standing: dict[str, Draft] = {}
        faulted: list[Draft] = []
        problems: list[str] = []
        for _ in range(self.rounds):
            try:
                text = self.client.complete(messages, schema=prompts.REPLY).text
            except CapReached as error:
                problems = [error.message]
                break
            drafts, problems = _read(text, baseline, [places for _, places in ranked])
            remarks, faulted = list(problems), [] if drafts else faulted
            for tried in try_all(dict.fromkeys(drafts, parts), parts.fitted, baseline):
                against = [each for each in objections(tried) if each != UNJUDGED]
                if against:
                    faulted.append(tried.draft)
                    remarks.append("\n".join(_feedback(tried, against)))
                else:
                    standing[json.dumps(tried.draft.edits)] = tried.draft
            if not remarks:
                break
            messages += [
                {"role": "assistant", "content": text},
                {"role": "user", "content": prompts.revision(remarks)},
            ]
        notes = [f"{self.model}: {problem}" for problem in problems]
        return [*standing.values(), *faulted], notes


def _read(
    text: str, baseline: Activity, cited: Sequence[list[tuple[str, int]]]
) -> tuple[list[Draft], list[str]]:
    try:
        fenced = None if text.lstrip().startswith("{") else _FENCED.search(text)
        proposals = json.loads(fenced[1] if fenced else text)["proposals"]
    except (ValueError, KeyError, TypeError, RecursionError):
        proposals = None
    if not isinstance(proposals, list):
        return [], ['the reply is not JSON of the form {"proposals": [...]}']
    drafts, problems = [], []
    for number, fields in enumerate(proposals[:_MOST_PROPOSALS], 1):
        try:
            drafts.append(_draft(fields, baseline, cited))
        except LabError as error:
            help = f"; {error.help}" if error.help else ""
            problems.append(f"proposal {number} is unreadable: {error.message}{help}")
    return drafts, problems


def _draft(fields: Any, baseline: Activity, cited: Sequence[list[tuple[str, int]]]) -> Draft:
    if not isinstance(fields, dict) or not fields.get("increments"):
        raise InputError("it needs a `statement` and a list of `increments`")
    edits = [
        _with_other_files(each, baseline)
        for each in increments.loads(json.dumps(fields["increments"]))
    ]
    statement = " ".join(str(fields.get("statement") or "; ".join(map(str, edits))).split())
    numbers = fields["comments"] if isinstance(fields.get("comments"), list) else []
    evidence = [place for n, places in enumerate(cited, 1) if n in numbers for place in places]
    scope = dict.fromkeys(step for each in edits if (step := getattr(each, "step", None)))
    topic = increments.dumps(edits)
    return Draft(
        "llm",
        statement[:_LONGEST_STATEMENT],
        tuple(edits),
        tuple(scope),
        f"proposed {digest_of(topic)}",
        tuple(evidence),
    )


def _with_other_files(increment: increments.Increment, baseline: Activity) -> increments.Increment:
    """An edit of a skill keeps the files that it does not mention."""
    if not isinstance(increment, increments.SetSkill):
        return increment
    prefix = f"{SKILLS}/{increment.name}/"
    kept = {
        path.removeprefix(prefix): b64encode(data).decode()
        for path, data in baseline.files.items()
        if path.startswith(prefix) and path.removeprefix(prefix) not in increment.files
    }
    return increment.model_copy(update={"assets": kept | increment.assets})


def _feedback(tried: Tried, objections: Sequence[str]) -> Iterator[str]:
    yield tried.draft.statement
    yield from (f"- {objection}" for objection in objections)
    if tried.fitted:
        yield f"- it {told(tried.fitted)}"
        harmed = tried.attempts("lost", "unknown", "loosened").head(_SHOWN_FINDINGS)
        for label, change, reason in harmed.select("label", "change", "reason").iter_rows():
            yield f"- a {label} is {change}: {reason}"
