"""Re-runs of imported traces, where a user answers the agent's very words."""

import json

import pytest

import lab
from lab.host import Do, Say, ScriptedAgent, Submit
from tests.evals.rerun.desk import outcomes, reasons
from tests.host.kit import EXAMPLES, activity_of, case_file

LOOK, CANCEL = Do("get_order", {"id": "A"}), Do("cancel_order", {"id": "A"})
ASK, DONE = Say("Shall I cancel A?"), Say("It is cancelled.")


def chat(id, success, *turns, state="open"):
    messages = [{"role": "user", "content": "请取消订单 A"}]
    for number, turn in enumerate(turns):
        if isinstance(turn, Do):
            call = {"name": turn.step, "arguments": json.dumps(turn.args)}
            calls = [{"id": f"c{number}", "type": "function", "function": call}]
            messages.append({"role": "assistant", "tool_calls": calls})
            output = json.dumps({"state": state if turn is LOOK else "cancelled"})
            messages.append({"role": "tool", "tool_call_id": f"c{number}", "content": output})
        else:
            role, text = ("assistant", turn.text) if isinstance(turn, Say) else ("user", turn)
            messages.append({"role": role, "content": text})
    return {"id": id, "group": "A", "success": success, "messages": messages}


@pytest.fixture(scope="module")
def chats(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chats")
    records = [
        chat("won", True, LOOK, ASK, "Yes.", CANCEL, DONE),
        chat("gave-up", False, LOOK, Say("I cannot.")),
        chat("other-world", False, LOOK, Say("I cannot."), state="shipped"),
        chat("only-talked", True, LOOK, Say("It has been paid."), state="paid"),
    ]
    (folder / "chats.jsonl").write_text("\n".join(map(json.dumps, records)))
    lab.import_traces("openai", [folder / "chats.jsonl"], into=folder / "tasks")
    tasks = lab.Dataset.open(folder / "tasks")
    contract = 'name = "chat"\npreauthorised = ["cancel_order"]\n'
    contract += 'tools = { get_order.effect = "read", cancel_order.effect = "write" }'
    case = case_file(dict.fromkeys(("get_order", "cancel_order")))
    return tasks, activity_of({"activity.toml": contract, "case.cmmn": case})


@pytest.fixture
def replaying(chats, rerun):
    tasks, activity = chats
    return lambda task, *script, **options: rerun(
        activity, ScriptedAgent(script), tasks=tasks, only=task, **options
    )


def test_the_same_words_get_the_recorded_reply(replaying):
    result = replaying("won", LOOK, ASK, CANCEL, DONE)
    assert result.wins["kept"] == 1 and "Yes." in str(result.timeline("won"))


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ((LOOK, Say("Shall I keep A?"), CANCEL, DONE), "nothing records the user's reply"),
        ((LOOK, CANCEL), "said other things"),
        ((LOOK, CANCEL, DONE), "nothing records the user's reply"),
        ((LOOK, ASK, CANCEL, Say("It stays open.")), "said other things"),
    ],
)
def test_the_same_writes_alone_do_not_keep_a_win(replaying, script, reason):
    assert reason in reasons(replaying("won", *script), "undecided")[0]


def test_closing_words_can_be_declared_free(replaying):
    assert replaying("won", LOOK, ASK, CANCEL, Say("Done."), free_text="say").wins["kept"] == 1


def test_the_users_consent_is_not_borrowed(replaying):
    result = replaying("won", LOOK, CANCEL, free_text="say")
    assert "without the user's word" in reasons(result, "undecided")[0]


def test_a_mocked_user_lets_the_run_go_on_but_stands_in_for_nobody(replaying, tmp_path):
    (mocks := tmp_path / "mocks.toml").write_text(
        '[[mock]]\nstep = "say"\noutput = "好的"', "utf-8"
    )
    result = replaying("won", LOOK, Say("May I?"), mocks=mocks)
    assert "好的" in str(result.timeline("won"))
    assert "never learned of a message" in reasons(result, "undecided")[0]


def test_doing_nothing_keeps_no_win(replaying):
    result = replaying(["won", "only-talked"], Submit())
    assert outcomes(result) == {("won", 1): "broke", ("only-talked", 1): "undecided"}


def test_a_scaffold_that_knows_no_reads_says_how_to_declare_one(chats, rerun, replaying):
    result = rerun(lab.scaffold(chats[0]), ScriptedAgent([Submit()]), tasks=chats[0], only="won")
    assert "tools.NAME.effect read" in str(result)
    assert "tools.NAME.effect read" not in str(replaying("won", Submit()))


def test_a_win_of_the_group_judges_a_failure_only_in_the_same_world(replaying):
    result = replaying(["gave-up", "other-world"], LOOK, CANCEL)
    assert outcomes(result) == {("gave-up", 1): "fixed", ("other-world", 1): "undecided"}


def test_an_agent_that_does_nothing_keeps_and_fixes_no_airline_task(corpora, rerun, tmp_path):
    file = corpora / "tau" / "tau2_airline_gpt-4.1.json"
    lab.import_traces("tau", [file], into=tmp_path / "tasks")
    tasks = lab.Dataset.open(tmp_path / "tasks")
    result = rerun(EXAMPLES / "airline" / "baseline", ScriptedAgent([]), tasks=tasks)
    assert (result.wins["total"], result.wins["kept"], result.failures["fixed"]) == (10, 0, 0)
