import json
import shutil
from pathlib import Path

import pytest

OWN = Path(__file__).parent / "scenarios"


@pytest.fixture
def edited(tmp_path):
    def write(old, new):
        shutil.copy(OWN / "fault.cmmn", tmp_path)
        text = (OWN / "fault.json").read_text()
        assert old in text
        (tmp_path / "场景.json").write_text(text.replace(old, new, 1), encoding="utf-8")
        return tmp_path

    return write


def test_the_corpus_scenarios_pass(cli, corpora):
    code, out, err = cli("cmmn", "test", corpora / "cmmn" / "scenarios", "--json")
    assert (code, json.loads(out), err) == (0, {"passed": 75, "failed": 0, "skipped": 0}, "")


@pytest.mark.parametrize("file", sorted(OWN.glob("*.json")), ids=lambda file: file.stem)
def test_our_own_scenarios_pass(cli, file):
    assert cli("cmmn", "test", file)[:2] == (0, "1 passed, 0 failed, 0 skipped\n")


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (
            '{"failed": 1}',
            '{"active": 1}',
            "step 3, fault A: expected 1 active of `A`, found 1 failed",
        ),
        ('"do": "reactivate"', '"do": "suspend"', "expected a refusal, but it was accepted"),
        ('"do": "fault"', '"do": "reenable"', "refused: the task `A` is active"),
        ("needs it failed", "is required", "expected a refusal because is required, but"),
        ("fault.cmmn", "gone.cmmn", "cannot read the file"),
    ],
)
def test_a_wrong_expectation_fails(cli, edited, old, new, reason):
    code, out, err = cli("cmmn", "test", edited(old, new), "--json")
    assert (code, json.loads(out)) == (1, {"passed": 0, "failed": 1, "skipped": 0})
    assert reason in err


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"expect"', '"expects"', ["unknown key `expects`", "steps[2]", "did you mean `expect`"]),
        ('"Help": {', '"Helo": {', ["no item `Helo`", "did you mean `Help`"]),
        ('{"failed": 1}', '{"faild": 0}', ["unknown state `faild`", "did you mean `failed`"]),
        ('"do": "reactivate"', '"do": "revive"', ["unknown command `revive`", "steps[1]"]),
        ('"do": "reactivate"', '"do": "request"', ['add "activity": true']),
        ('"do": "fault"', '"do": "advance", "by": "1h"', ["not an ISO 8601 duration"]),
        ('"do": "fault"', '"do": "advance"', ["`advance` and `by` go together"]),
        ('"steps": [', '"steps": [,', ["malformed JSON", "场景.json:4"]),
        ('{"failed": 1}', '{"failed": 1, "failed": 0}', ["`failed` is given twice"]),
    ],
)
def test_a_malformed_scenario_is_bad_input(cli, edited, old, new, words):
    code, _, err = cli("cmmn", "test", edited(old, new))
    assert code == 2
    assert all(word in err for word in words), err


def test_nothing_to_run_is_no_success(cli, edited, tmp_path):
    assert cli("cmmn", "test", tmp_path).code == 2
    code, out, _ = cli("cmmn", "test", edited('"note"', '"skip"'), "--json")
    assert (code, json.loads(out)) == (2, {"passed": 0, "failed": 0, "skipped": 1})
