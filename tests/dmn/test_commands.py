import json
import subprocess
import sys

import pytest

from tests.dmn.build import decision, input_data, knowledge, table, xml

RATES = table("UNIQUE", ["amount"], ["< 100 -> 0", "[100..500] -> 0.1", ">= 500 -> 0.2"])


def value(number):
    if number is None:
        return '<value xsi:nil="true"/>'
    return f'<value xsi:type="xsd:decimal">{number}</value>'


def case(amount, expected, *, result="Discount", input="amount"):
    return (
        f'\n<testCase><inputNode name="{input}">{value(amount)}</inputNode>'
        f'<resultNode name="{result}"><expected>{value(expected)}</expected></resultNode>'
        "</testCase>"
    )


@pytest.fixture
def folder(tmp_path):
    members = input_data("amount", "number"), decision("Discount", RATES)
    (tmp_path / "discount.dmn").write_bytes(xml(*members))
    return tmp_path


def run_cases(cli, folder, *cases):
    (folder / "cases.xml").write_text(
        '<testCases xmlns="http://www.omg.org/spec/DMN/20160719/testcase"'
        ' xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">'
        f"<modelName>discount.dmn</modelName>{''.join(cases)}</testCases>"
    )
    code, out, err = cli("dmn", "test", folder, "--json")
    return code, out and tuple(json.loads(out).values()), err


def test_a_wrong_expected_value_fails(cli, folder):
    assert run_cases(cli, folder, case(120, 0.1), case(500, None))[:2] == (0, (2, 0, 0))
    code, counts, err = run_cases(cli, folder, case(120, 0.1), case(120, 0.1000001), case(1, None))
    assert (code, counts) == (1, (1, 2, 0))
    assert "cases.xml:3\n  `Discount` is 0.1; expected 0.1000001" in err


@pytest.mark.parametrize("misspelt", [{"result": "Discont"}, {"input": "amont"}])
def test_a_misspelt_name_does_not_pass_for_null(cli, folder, misspelt):
    code, counts, err = run_cases(cli, folder, case(1, None, **misspelt))
    assert (code, counts) == (1, (0, 1, 0))
    assert "did you mean" in err


@pytest.mark.parametrize("content", [b"<", xml(input_data("amount"), decision("Discount", "1 +"))])
def test_a_broken_model_does_not_pass_for_null(cli, folder, content):
    (folder / "discount.dmn").write_bytes(content)
    assert run_cases(cli, folder, case(1, None))[:2] == (1, (0, 1, 0))


@pytest.mark.parametrize(
    ("old", "new"),
    [("testCase", "testcase"), ("inputNode", "input"), ("<testCase>", '<testCase xmlns="">')],
)
def test_a_misspelt_element_does_not_drop_a_case(cli, folder, old, new):
    code, _, err = run_cases(cli, folder, case(1, 0), case(1, None).replace(old, new))
    assert code == 2
    assert "cases.xml:3" in err


def test_only_the_cases_that_need_java_are_skipped(cli, folder):
    java = knowledge("f", [], "1", kind="Java"), decision("Java", "f()")
    (folder / "discount.dmn").write_bytes(xml(*java, decision("Discount", RATES)))
    assert run_cases(cli, folder, case(1, 0), case(1, None, result="Java"))[:2] == (0, (1, 0, 1))


def test_nothing_to_run_is_bad_input(cli, folder):
    assert cli("dmn", "test", folder).code == 2
    assert cli("dmn", "test", folder / "discount.dmn").code == 2
    assert cli("dmn", "test", folder / "absent").code == 2
    assert run_cases(cli, folder)[0] == 2
    assert run_cases(cli, folder, case("1,5", 0))[0] == 2


def test_eval_explains(cli, folder):
    code, out, _ = cli("dmn", "eval", folder / "discount.dmn", "-i", "amount=120")
    assert code == 0
    assert out.startswith("Discount = 0.1\n")
    assert "rule 2 of `Discount`, with amount = 120" in out


def test_eval_takes_fields_by_their_path(cli, tmp_path):
    (path := tmp_path / "sum.dmn").write_bytes(xml(decision("D", "order.net + order.tax.sum")))
    found = cli("dmn", "eval", path, "-i", "order.net=100", "-i", "order.tax.sum=13")
    assert (found.code, found.out.split("\n")[0]) == (0, "D = 113")
    assert cli("dmn", "eval", path, "-i", "order=1", "-i", "order.net=100").code == 2


def test_eval_takes_json_and_gives_json(cli, folder):
    (folder / "in.json").write_text('{"amount": 600.10}', encoding="utf-8-sig")
    for given in (folder / "in.json", '{"amount": 600.10}'):
        found = cli("dmn", "eval", folder / "discount.dmn", "Discount", "-i", given, "--json")
        assert json.loads(found.out)["value"] == 0.2
        assert json.loads(found.out)["hits"][0]["rules"] == [3]


@pytest.mark.parametrize(
    ("inputs", "code", "words"),
    [
        ([], 3, "amount, needed by Discount"),
        (["-i", "amount=500"], 1, "rules 2 and 3 of `Discount` match together"),
        (["-i", "{amount"], 2, "malformed JSON"),
    ],
)
def test_eval_exits_by_cause(cli, folder, inputs, code, words):
    found = cli("dmn", "eval", folder / "discount.dmn", *inputs)
    assert found.code == code
    assert words in found.out + found.err


def test_polars_is_imported_only_for_frames():
    check = "import sys, lab.dmn; sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
