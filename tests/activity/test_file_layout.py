"""Increments on files that are written in other ways than the samples."""

from datetime import timedelta

import pytest

from lab.activity import Activity


@pytest.mark.parametrize("encoding", ["GB18030", "UTF-16", "ISO-8859-1"])
def test_xml_keeps_its_encoding(copy, encoding):
    path = copy("refund") / "case.cmmn"
    text = path.read_text(encoding="utf-8").replace("UTF-8", encoding)
    path.write_bytes(text.encode(encoding, "xmlcharrefreplace"))
    amended = Activity.load(path.parent).require("pay", 'args.why != "退货"')
    assert amended.manual.count('args.why != "退货"') == 2
    assert amended.files["case.cmmn"][:900] == path.read_bytes()[:900]


def test_a_comment_stays_with_the_table_that_it_introduces(refund):
    amended = refund.add_criterion("x", "true").set_parameter("listeners.reply.then", "continue")
    text = amended.files["activity.toml"].decode()
    assert 'then = "continue"\n\n# What must hold.\n[criteria.looked]' in text
    assert 'condition = "true"\n\n# How it ends.\n[ports.paid]' in text


def test_a_comment_stays_with_the_step_that_it_introduces(statement):
    for amended in (
        statement.add_step("again", kind="pure", tool="fetch", before="send"),
        statement.add_step("again", kind="pure", tool="fetch", before="draft"),
        statement.add_step("again", kind="pure", tool="fetch"),
        statement.change_step("draft", description="A letter."),
        statement.remove_step("draft"),
    ):
        text = amended.files["flow.toml"].decode()
        assert '\n# The customer confirms.\n[[steps]]\nname = "send"' in text
        assert "\n\n\n" not in text


def test_a_flow_step_changes_key_by_key(statement):
    amended = statement.change_step(
        "send",
        listener={"event": "receipt", "deadline": "P1D"},
        require=None,
        output={"books.statement.total": "0"},
    ).set_parameter("steps.fetch.interval", None)
    send, fetch = (amended.logic.paradigm.steps[name] for name in ("send", "fetch"))
    assert (send.listener.deadline, send.requires) == (timedelta(days=1), ())
    assert list(send.outputs) == [("books", "statement", "total")]
    assert (fetch.retries, fetch.interval) == (2, timedelta(0))


@pytest.mark.parametrize(
    "criteria",
    [
        '[criteria]\ntotalled = { level = "L1", condition = "true" }',
        '[criteria]\ntotalled.level = "L1"\ntotalled.condition = "true"',
        "[criteria.totalled]\nlevel = 'L1'\ncondition = '''\n[true][1] /*\n# */\n'''",
        '[criteria.a]\nlevel="L5"\n[harness]\n[criteria.totalled]\nlevel="L1"\ncondition="true"',
    ],
)
def test_every_way_of_writing_a_table_can_be_edited(copy, criteria):
    old = '[criteria]\ntotalled = { level = "L1", condition = "books.statement.total != null" }'
    activity = Activity.load(copy("statement", ("activity.toml", old, criteria)))
    amended = activity.add_criterion("新 a.b", "1 = 1\nor '' = \"\"").change_criterion(
        "totalled", text="x"
    )
    assert amended.manifest.criteria["新 a.b"].condition == "1 = 1\nor '' = \"\""
    assert amended.manifest.criteria["totalled"].text == "x"
    undone = amended.remove_criterion("新 a.b").change_criterion("totalled", text="")
    assert undone.manifest == activity.manifest.model_copy(update={"version": 2})
