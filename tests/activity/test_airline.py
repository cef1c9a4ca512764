"""The airline example: against the expected steps, and against synthetic runs that break it."""

import csv
import json
from pathlib import Path

import polars as pl
import pytest
from lxml import etree

from lab.activity import Activity, manual

AIRLINE = Path(__file__).parents[2] / "datasets" / "airline"
MODELS = ("--baseline", AIRLINE / "baseline", "--candidate", AIRLINE / "candidate")
DECISIONS = {
    "seen": ["Reservation seen"],
    "cancellable": ["Cancellable"],
    "fixed flights": ["Fixed flights kept"],
    "payment": ["Payment within limits"],
    "bags": ["Bags not lowered", "Bags charged correctly"],
}


def replayed(cli, files, folder):
    assert cli("import", "tau", *files, "--into", folder / "tasks").code == 0
    outcome = cli("replay", folder / "tasks", *MODELS, "--out", folder / "out")
    attempts = pl.read_parquet(folder / "out" / "attempts.parquet")
    return outcome, {row["task"]: row for row in attempts.iter_rows(named=True)}


def test_public_runs_are_refused_at_the_expected_steps(cli, corpora, tmp_path):
    outcome, attempts = replayed(cli, sorted(corpora.glob("tau/tau2_airline_*.json")), tmp_path)
    with (corpora / "tau" / "airline-rules.expected.csv").open(encoding="utf-8") as file:
        expected = list(csv.DictReader(file))
    assert outcome.code == 0, outcome.out
    assert len(attempts) == len(expected) == 284
    for row in expected:
        found = attempts[row["task"]]
        change = "kept" if row["label"] == "win" else "caught" if row["rule"] else "missed"
        assert (found["change"], found["step"] or "") == (change, row["blocked_step"]), row
        if row["rule"]:
            assert any(name in found["reason"] for name in DECISIONS[row["rule"]]), row


def test_models_are_valid_against_the_standards(corpora):
    for pattern, xsd in (("*/*.cmmn", "cmmn/xsd/CMMN11.xsd"), ("*/*.dmn", "dmn-tck/xsd/DMN15.xsd")):
        files = list(AIRLINE.glob(pattern))
        assert files
        for file in files:
            etree.XMLSchema(file=str(corpora / xsd)).assertValid(etree.parse(file))


def test_every_tool_of_the_policy_is_a_step(corpora):
    tools = json.loads((corpora / "tau/policy/tau2_airline_tools.json").read_bytes())
    candidate = Activity.load(AIRLINE / "candidate")
    assert sorted(candidate.logic.steps) == sorted(tool["name"] for tool in tools)
    for tool in tools:
        assert candidate.manifest.tools[tool["name"]].input.get("required", []) == tool["args"]


def test_the_versions_differ_only_in_their_rules():
    baseline, candidate = (Activity.load(AIRLINE / name) for name in ("baseline", "candidate"))
    assert baseline.check() == candidate.check() == []
    assert baseline.manifest == candidate.manifest.model_copy(update={"version": 1})
    assert len({manual.split(each.files["manual.md"])[0] for each in (baseline, candidate)}) == 1


def flight(number="HAT001", date="2024-05-20"):
    return {"flight_number": number, "date": date}


OUT, BACK = flight(), flight("HAT002", "2024-05-25")


def reservation(**changes):
    return {
        "reservation_id": "R1",
        "cabin": "economy",
        "insurance": "no",
        "created_at": "2024-05-01T10:00:00",
        "flights": [{**OUT, "price": 100}, {**BACK, "price": 120}],
        "passengers": [{"first_name": "A"}, {"first_name": "B"}],
        "total_baggages": 1,
        **changes,
    }


def seen(**changes):
    found = reservation(**changes)
    return "get_reservation_details", {"reservation_id": found["reservation_id"]}, found


def user(membership):
    return "get_user_details", {"user_id": "u"}, {"user_id": "u", "membership": membership}


def status(asked, answer):
    return "get_flight_status", asked, answer


def update(what, result=None, **args):
    return f"update_reservation_{what}", {"reservation_id": "R1", **args}, result or reservation()


def book(*payments, cabin="economy", total=0, paid=0, **result):
    args = {
        "cabin": cabin,
        "passengers": [{"first_name": "A"}, {"first_name": "B"}],
        "payment_methods": [{"payment_id": f"{kind}_{n}"} for n, kind in enumerate(payments)],
        "total_baggages": total,
        "nonfree_baggages": paid,
    }
    return "book_reservation", args, reservation(**result)


def bags(total, paid):
    return update("baggages", total_baggages=total, nonfree_baggages=paid)


def fly(*flights, **result):
    return update("flights", reservation(**result), cabin="economy", flights=list(flights))


CANCEL = "cancel_reservation", {"reservation_id": "R1"}, reservation()
BUSINESS, BASIC = seen(cabin="business"), seen(cabin="basic_economy")
RENAME = update("passengers", passengers=[])
NOT_FOUND = "get_reservation_details", {"reservation_id": "R1"}, "Error: not found"
IN_A_LIST = "search_direct_flight", {}, [reservation(cabin="business")]
SEEN, CHARGED = "Reservation seen", "Bags charged correctly"
PAYMENT, FIXED = "Payment within limits", "Fixed flights kept"

# The decision that refuses, a run whose last call breaks it, and the nearest run that does not.
PLANTED = {
    "cancel unseen": (SEEN, [CANCEL], [BUSINESS, CANCEL]),
    "flights unseen": (SEEN, [fly(OUT)], [seen(), fly(OUT)]),
    "bags unseen": (SEEN, [user("gold"), bags(2, 0)], [user("gold"), seen(), bags(2, 0)]),
    "passengers unseen": (SEEN, [RENAME], [seen(), RENAME]),
    "another was seen": (SEEN, [seen(reservation_id="R2"), RENAME], [book(), RENAME]),
    "the lookup failed": (SEEN, [NOT_FOUND, RENAME], [seen(), NOT_FOUND, RENAME]),
    "a list is no object": (SEEN, [IN_A_LIST, RENAME], [seen(), IN_A_LIST, RENAME]),
    "a second too old": (
        "Cancellable",
        [seen(created_at="2024-05-14T14:59:59"), CANCEL],
        [seen(created_at="2024-05-14T15:00:00"), CANCEL],
    ),
    "not business": ("Cancellable", [BASIC, CANCEL], [BUSINESS, CANCEL]),
    "not insured": ("Cancellable", [seen(), CANCEL], [seen(insurance="yes"), CANCEL]),
    "the latest result counts": (
        "Cancellable",
        [BUSINESS, fly(OUT, cabin="economy"), CANCEL],
        [seen(), fly(OUT, cabin="business"), CANCEL],
    ),
    "only delayed": (
        "Cancellable",
        [seen(), status(BACK, "delayed"), CANCEL],
        [seen(), status(BACK, "cancelled"), CANCEL],
    ),
    "cancelled on another date": (
        "Cancellable",
        [seen(), status(flight(date=BACK["date"]), "cancelled"), CANCEL],
        [status(OUT, "cancelled"), seen(), CANCEL],
    ),
    "another flight cancelled": (
        "Cancellable",
        [seen(), status(flight("HAT009"), "cancelled"), CANCEL],
        [seen(), status(OUT, "cancelled"), status(BACK, "available"), CANCEL],
    ),
    "another number": (FIXED, [BASIC, fly(flight("HAT009"), BACK)], [seen(), fly(flight("X"))]),
    "another date": (FIXED, [BASIC, fly(flight(date="2024-05-21"), BACK)], [BASIC, fly(OUT, BACK)]),
    "a flight dropped": (FIXED, [BASIC, fly(OUT)], [BASIC, fly(BACK, OUT)]),
    "a flight added": (FIXED, [BASIC, fly(OUT, BACK, flight("X"))], [BASIC, fly(OUT, BACK, OUT)]),
    "two certificates": (PAYMENT, [book(*["certificate"] * 2)], [book("certificate")]),
    "two cards": (PAYMENT, [book(*["credit_card"] * 2)], [book("credit_card", "certificate")]),
    "four gift cards": (
        PAYMENT,
        [book(*["gift_card"] * 4)],
        [book(*["gift_card"] * 3, "credit_card", "certificate")],
    ),
    "bags lowered": ("Bags not lowered", [seen(), bags(0, 0)], [seen(), bags(1, 0)]),
    "user seen, booking": (CHARGED, [user("gold"), book(total=1, paid=1)], [book(total=1, paid=1)]),
    "user seen, update": (CHARGED, [seen(), user("gold"), bags(2, 1)], [seen(), bags(2, 1)]),
    "the latest user counts": (
        CHARGED,
        [user("gold"), user("regular"), book(total=4)],
        [user("regular"), user("gold"), book(total=4)],
    ),
    "never below none": (
        CHARGED,
        [user("gold"), book(total=5, paid=-1)],
        [user("gold"), book(total=5, paid=0)],
    ),
}
for by_membership, member in enumerate(("regular", "silver", "gold")):
    for by_cabin, cabin in enumerate(("basic_economy", "economy", "business")):
        total = (by_membership + by_cabin) * 2 + 1
        PLANTED[f"booking, {member}, {cabin}"] = (
            CHARGED,
            *([user(member), book(cabin=cabin, total=total, paid=paid)] for paid in (0, 1)),
        )
        PLANTED[f"update, {member}, {cabin}"] = (
            CHARGED,
            *([user(member), seen(cabin=cabin), bags(total, paid)] for paid in (2, 1)),
        )


def simulation(name, calls, reward):
    messages = []
    for number, (tool, args, result) in enumerate(calls):
        call = {"id": f"c{number}", "name": tool, "arguments": args}
        content = result if isinstance(result, str) else json.dumps(result)
        messages += [
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "id": call["id"], "content": content},
        ]
    return {"id": name, "task_id": name, "reward_info": {"reward": reward}, "messages": messages}


@pytest.fixture(scope="module")
def planted(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    runs = [simulation(name, calls, 0) for name, (_, calls, _) in PLANTED.items()]
    runs += [simulation(f"{name} twin", calls, 1) for name, (*_, calls) in PLANTED.items()]
    (folder / "synthetic.json").write_text(json.dumps({"simulations": runs}))
    return replayed(cli, [folder / "synthetic.json"], folder)[1]


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_violation_is_caught_and_its_twin_is_kept(planted, name):
    decision, calls, _ = PLANTED[name]
    assert (planted[name]["change"], planted[name]["step"]) == ("caught", calls[-1][0])
    assert decision in planted[name]["reason"]
    assert planted[f"{name} twin"]["change"] == "kept"
