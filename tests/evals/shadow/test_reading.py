"""A faulty evals file or skill is refused, with its place, before any model is called."""

import json
import re

import pytest

from tests.evals.shadow.kit import write_skill

CASE = {"id": 1, "fixture": {}, "expected_action": "reply"}
TURN = {"fixture": {}}


@pytest.mark.parametrize(
    ("cases", "told"),
    [
        ([], ["there are no cases"]),
        ([CASE, CASE | {"id": "1"}], ["two cases have the id `1`", "evals[1]"]),
        ([CASE | {"text_patern": "a"}], ["evals[0].text_patern", "`text_pattern`"]),
        ([CASE | {"text_pattern": "(a"}], ["not a valid pattern", "evals[0].text_pattern"]),
        ([CASE | {"text_pattern": ""}], ["the value is empty"]),
        ([CASE | {"max_questions": -1}], ["evals[0].max_questions"]),
        ([CASE | {"expected_action": "replay"}], ["unknown action `replay`", "`reply`"]),
        ([CASE | {"fixture": "gone.json"}], ["there is no file `gone.json`"]),
        ([CASE | {"fixture": "../outside.json"}], ["lies outside"]),
        ([CASE | {"fixture": None, "prompt": "a"}], ["no fixture"]),
        ([CASE | {"actions": {"a": {"payload": {"type": 7}}}}], ["not a JSON Schema"]),
        ([CASE | {"turns": [TURN]}], ["stands beside `turns`"]),
        ([{"id": 1, "turns": [{"duplicate": True}]}], ["cannot be a duplicate"]),
        ([{"id": 1, "turns": [TURN | {"expected_action": "ack"}]}], ["`expected_ack: true`"]),
        ([{"fixture": {}}], ["the key `id` is missing"]),
        (["a"], ["should be an object"]),
    ],
)
def test_a_faulty_case_is_refused(bench, cases, told):
    (bench.folder / "outside.json").write_text("{}")
    (bench.folder / "cases").mkdir()
    bench.evals = bench.folder / "cases/evals.json"
    bench.write(*cases)
    ran = bench.run()
    assert (ran.code, bench.server.requests) == (2, [])
    assert all(text in ran.err for text in [*told, "evals.json"])


@pytest.mark.parametrize(
    ("data", "told"),
    [
        (b'{"evals": [\n{"id": 1,}]}', "evals.json:2"),
        (b"", "not valid JSON"),
        (b'{"evals": [NaN]}', "`NaN` is not a JSON number"),
        (b"[]", "not an evals file"),
        (b'{"evals": [], "evals": []}', "stands twice"),
        ('{"skill_name": "同事"}'.encode("gbk"), "save it as UTF-8"),
    ],
)
def test_a_faulty_file_is_refused(bench, data, told):
    bench.evals.write_bytes(data)
    ran = bench.run()
    assert ran.code == 2
    assert told in ran.err


def test_the_specifications_own_cases_read_as_they_stand(bench, corpora):
    patch = (corpora.parent / "spec/004_63d4887b36cfd011.txt").read_text(encoding="utf-8")
    text = re.sub(r"(?m)^\+", "", re.search(r"(?ms)^\+\{$.*?^\+\}$", patch)[0])
    bench.evals.write_text(text, encoding="utf-8-sig", newline="\r\n")
    (bench.folder / "fixtures").mkdir()
    for case in json.loads(text)["evals"]:
        (bench.folder / case["fixture"]).write_text("{}")
    assert "9 cases" in bench.cli("skill", "check", bench.skill, "--evals", bench.evals).out


def test_a_folder_of_skills_gives_the_one_that_the_cases_name(bench):
    write_skill(bench.folder, name="other")
    assert "several skills (helper, other)" in bench.cli("skill", "check", bench.folder).err
    bench.write(CASE, skill_name="other")
    assert bench.cli("skill", "check", bench.folder, "--evals", bench.evals).out.startswith("other")


def test_a_skill_is_validated(bench):
    ran = bench.cli("skill", "check", bench.skill.rename(bench.folder / "renamed"))
    assert ran.code == 2
    assert "SKILL.md:2" in ran.err
