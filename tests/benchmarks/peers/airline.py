"""The airline runs, multiplied, beside the same five rules in plain Python."""

import json
import re
from functools import partial

import lab
from tests.benchmarks.peers.airline_rules import refusals
from tests.benchmarks.peers.preparing import IMPORTERS, ROOT, corpus, prepared
from tests.benchmarks.peers.racing import Race, refused

AIRLINE = ROOT / "datasets" / "airline"
COPIES = 20
_COPY = "<copy>"
_RESERVATION_FLIGHT_OR_USER = re.compile(r"\b(?:(?=\d*[A-Z])[A-Z\d]{6}|[a-z]+_[a-z]+_\d{4})\b")


def multiplied(options, distinct):
    originals = sorted(corpus("tau").glob("tau2_airline_*.json"))

    def multiply(folder):
        (folder / "json").mkdir()
        for number, path in enumerate(originals):
            # Only the runs are kept, without indentation, which leaves the peer less to parse.
            runs = json.loads(path.read_bytes())["simulations"]
            text = json.dumps({"simulations": [run | {"id": run["id"] + _COPY} for run in runs]})
            if distinct:
                text = _RESERVATION_FLIGHT_OR_USER.sub(rf"\g<0>{_COPY}", text)
            for copy in range(max(1, round(COPIES * options.size))):
                target = folder / "json" / f"{number}-{copy}.json"
                target.write_text(text.replace(_COPY, f"_{copy}"), encoding="utf-8")
        lab.import_traces("tau", folder / "json", into=folder / "tasks")

    name = "airline-distinct" if distinct else "airline-repeated"
    return prepared(name, options, [*originals, *IMPORTERS], multiply)


def beside_plain_python(options):
    yield _race(multiplied(options, False), "ids, but repeated data, which replay plays once")
    yield _race(multiplied(options, True), "ids and distinct reservations, flights and users")


def _race(folder, distinct):
    files = [path.read_bytes() for path in (folder / "json").iterdir()]
    parsed = list(map(json.loads, files))
    return Race(
        f"Airline runs with distinct {distinct}",
        sum(len(document["simulations"]) for document in parsed),
        "runs",
        folder / "tasks",
        AIRLINE / "baseline",
        AIRLINE / "candidate",
        {"plain Python over the files' bytes": lambda: refusals(map(json.loads, files))},
        targets=(2,),
        verdicts=_verdicts,
        asides={"plain Python, the files parsed beforehand": partial(refusals, parsed)},
    )


def _verdicts(replay, steps):
    return refused(replay, "step"), {(run, "blocked", step) for run, step in steps.items()}
