"""The page of limits gives the numbers that the code has."""

import pkgutil
import re

from lab.activity.harness import Harness
from tests.docs.pages import text_of

MIB = 2**20


def of(module, *names, unit=1):
    return [pkgutil.resolve_name(f"lab.{module}:{name}") // unit for name in names]


def stated():
    harness = Harness()
    return {
        "Nesting of an entry's detail": of("memory.checks", "MAX_DEPTH"),
        "Lines above a CSV header": [of("importers.sheets", "_TITLE_LINES")[0] - 1],
        "A CSV cell": of("importers.sheets", "_MAX_CELL"),
        "A number in a CSV cell": of("importers.cells", "_MAX_DIGITS"),
        "An activity's folder": of("activity.folder", "MAX_BYTES", unit=MIB),
        "Steps that `lab scaffold`": of("activity.scaffold", "MAX_STEPS"),
        "A skill's front matter": of("activity.skills", "_MAX_FRONT_MATTER"),
        "Plan items": of("cmmn.outline", "MAX_ITEMS"),
        "Stages within": of("cmmn.outline", "MAX_DEPTH"),
        "Instances of one item": of("cmmn.run", "MAX_CREATIONS"),
        "Timers in one step": of("cmmn.simulation", "MAX_OCCURRENCES"),
        "Steps of a flow": of("flow.format", "MAX_STEPS"),
        "Retries or reminders": of("flow.format", "MAX_TRIES"),
        "An expression's text": of("feel.limits", "MAX_TEXT", "MAX_TOKENS"),
        "Compiled size": of("feel.limits", "MAX_LINES"),
        "Nesting of an expression": of("feel.limits", "MAX_NESTING"),
        "Function calls": of("feel.limits", "MAX_CALL_DEPTH"),
        "Work in one": of("feel.limits", "MAX_STEPS"),
        "A list that": of("feel.limits", "MAX_ITEMS"),
        "A string that": of("feel.limits", "MAX_STRING"),
        "Numbers": of("feel.numbers", "DIGITS"),
        "Years": of("feel.temporals", "MAX_YEAR"),
        "A pattern": of("feel.limits", "PATTERN_SECONDS", "MAX_PATTERN", "SHALLOW"),
        "A DMN file": of("dmn.document", "MAX_BYTES", unit=MIB),
        "Files of one model": of("dmn.document", "MAX_FILES"),
        "A table": of("dmn.table_reader", "MAX_RULES", "MAX_COLUMNS"),
        "Boxes within": of("dmn.boxed", "MAX_NESTING"),
        "A chain of decisions": of("dmn.graph", "MAX_CHAIN"),
        "Table evaluations": of("dmn.explanation", "MAX_HITS"),
        "Analysis of one": of("dmn.analysis", "MAX_RULES", "MAX_STEPS", "MAX_OF_A_KIND"),
        "A task's budget": [harness.max_turns, harness.max_tokens, harness.max_time.days],
        "The same refusal": [harness.stall_after],
        "Nesting of a tool's output": of("host.rows", "OUTSIDE_DEPTH"),
        "Retries of a landing": of("host.landing", "MAX_RETRIES"),
        "An entry as an LLM": of("host.briefing", "_LONGEST_ENTRY"),
        "A chain of simulations": of("host.simulation.script", "_MAX_EXTENDS"),
        "Calls to a model": of("llm.pool", "MAX_CONCURRENCY"),
        "A wait for": of("llm.retries", "LONGEST_WAIT"),
        "Calls in a row": of("llm.retries", "_HOPELESS_AFTER"),
        "An evals file": of("evals.shadow.reading", "MAX_BYTES", unit=MIB),
        "Nesting of an eval's": of("evals.shadow.strict_json", "_MAX_DEPTH"),
        "Trials of a run": of("evals.shadow.running", "MAX_TRIALS"),
        "A case's pattern": of("evals.shadow.patterns", "SECONDS"),
        "A skill's files": of("evals.shadow.conversation", "MAX_READS"),
        "Repeats of a re-run": of("api.reruns", "MOST_REPEATS"),
        "Kin that": of("evals.rerun.choosing", "MOST_KIN"),
        "Values of `lab compare": of("evals.compare.fields", "MOST_VARIANTS"),
        "Values of a sweep": of("api.tuning", "MOST_VALUES"),
        "What the search reads": of("distill.sample", "SEARCHED_ATTEMPTS", "SEARCHED_ENTRIES"),
        "Attempts that each": of("distill.sample", "TRIED_ATTEMPTS"),
        "A `--policy`": of("api.distilling", "_LONGEST_POLICY"),
        "Tasks that a lesson": of("distill.lessons", "MOST_EVIDENCE"),
        "A decision's `--by`": of("tracking.history", "_MAX_NAME", "_MAX_REASON"),
        "A cell of the report": of("report.package.notebook", "CELL_SECONDS"),
        "A text": of("report.wording", "TEXT_LIMIT"),
        "Slices": of("report.slicing", "_SHOWN"),
        "A timeline": of("report.timelines", "_ENTRIES"),
        "The explorer's menus": of("report.explorer.editing", "MOST_ROWS"),
        "A diagram": of("report.diagrams.drawing", "MOST_BOXES", "MOST_LINKS"),
    }


def test_each_limit_is_the_code_s():
    rows = dict(re.findall(r"(?m)^\| (.+?) \| (.+) \|$", text_of("docs/limits.md")))
    for start, limits in stated().items():
        (row,) = (row for what, row in rows.items() if what.startswith(start))
        numbers = [int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", row)]
        assert numbers[: len(limits)] == limits, start
