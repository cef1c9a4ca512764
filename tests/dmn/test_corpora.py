"""The DMN TCK, and files as modelling tools save them."""

import json
import re
import shutil
from collections import Counter

import pytest

from lab import dmn
from lab.errors import LabError

CAUSES = {
    "script": "the expression language `",
    "call": "the method call `|the function `|unknown function `",
    "java": "the Java function",
    "pmml": "the PMML function",
    "import": "cannot import `",
}


def test_the_tck(cli, corpora):
    code, out, _ = cli("dmn", "test", corpora / "dmn-tck", "--json")
    assert (code, json.loads(out)) == (0, {"passed": 3373, "failed": 0, "skipped": 18})


def test_a_tck_case_fails_once_its_expected_value_is_wrong(corpora, tmp_path):
    source = corpora / "dmn-tck" / "compliance-level-2" / "0004-simpletable-U"
    for file in source.iterdir():
        shutil.copyfile(file, tmp_path / file.name)
    (cases,) = tmp_path.glob("*.xml")
    cases.write_bytes(cases.read_bytes().replace(b">Approved<", b">Declined<"))
    assert Counter(result.status for result in dmn.run_tests([tmp_path])) == {
        "passed": 2,
        "failed": 1,
    }


def test_every_wild_file_loads_or_is_refused_by_name(corpora):
    outcomes = Counter()
    for path in (corpora / "dmn-wild").rglob("*.dmn"):
        try:
            model = dmn.load(path)
        except LabError as error:
            assert error.place.line, path
            causes = (cause for cause, words in CAUSES.items() if re.match(words, error.message))
            outcomes[next(causes, error.message)] += 1
            continue
        outcomes["loaded"] += 1
        dmn.analyse(model)
        assert all(dmn.diff_tables(table, table) == () for table in model.tables)
        for name in model.bind():
            explained = model.explain(name)
            assert explained.value is not None or explained.reasons
    assert outcomes == {"loaded": 100, "script": 5, "call": 8, "java": 4, "pmml": 4, "import": 1}


@pytest.mark.parametrize(
    ("file", "name", "inputs", "expected"),
    [
        (
            "camunda7/dinnerDecisions.dmn",
            "beverages",
            {"season": "Spring", "guestCount": 10, "guestsWithChildren": True},
            ["Guiness", "Apple Juice", "Water"],
        ),
        ("camunda7/orderDiscount.dmn", "orderDiscount", {"order": {"amount": 1500}}, 3),
        (
            "camunda7/HitPolicyTest.any.compound.dmn",
            "decision",
            {"input1": False, "input2": True, "input3": False, "output2": "b"},
            {"out1": "b", "out2": "b", "out3": "b"},
        ),
        ("camunda7/historyTtlRules.dmn", "History TTL Rules", {"businessKey": "a foo"}, 10),
        ("camunda8-dmn-scala/non-cyclic-nested-dependencies-in-decisions.dmn", "C", {}, [1, 2]),
        ("signavio/BKMimportedfromMID.dmn", "hidden", {"figures": [30, 4]}, ["adult", "child"]),
        ("signavio/simple-decision-with-bkm.dmn", "sign", {"a2": 1, "b3": 2}, 3),
    ],
)
def test_wild_files_decide_as_their_rules_read(corpora, file, name, inputs, expected):
    assert dmn.load(corpora / "dmn-wild" / file).decide(name, inputs) == expected
