import csv
import gzip
import json
from decimal import Decimal

import pytest

import lab
from lab.api.datasets import import_traces
from tests.importers import raw_counts

FILES = [
    ("tau", "tau/tau*.json"),
    ("openai", "traces/openai-chat/*.json"),
    ("anthropic", "traces/anthropic-messages/*.json"),
    ("otel", "traces/otel-genai/*.json"),
    ("otel", "traces/openinference/*.json"),
    ("mlflow", "traces/mlflow/*.json"),
    ("langfuse", "traces/langfuse/*.json"),
]


@pytest.fixture(scope="module")
def imported(corpora, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpora")
    datasets = {}
    for format, pattern in FILES:
        files = sorted(corpora.glob(pattern))
        datasets[format] = import_traces(format, files, into=folder / format).dataset
    return datasets


def test_no_corpus_file_is_left_out(corpora):
    covered = {path for _, pattern in FILES for path in corpora.glob(pattern)}
    assert covered == {*corpora.glob("traces/*/*.json"), *corpora.glob("tau/*.json")}


@pytest.mark.parametrize(("format", "pattern"), FILES)
def test_each_file_gives_its_tasks_and_steps_and_replays_green(corpora, imported, format, pattern):
    dataset = imported[format]
    for path in corpora.glob(pattern):
        info = dataset.select(source=path.name).info()
        assert (info["tasks"], info["steps"]) == getattr(raw_counts, format)(path), path.name
    baseline = lab.scaffold(dataset)
    verdicts = lab.replay(dataset, baseline, baseline).attempts["baseline"]
    assert verdicts.to_list() == ["green"] * len(dataset.task_ids())


@pytest.mark.parametrize("name", ["bpic2012", "road_traffic_fines"])
def test_the_opening_of_each_event_log_does_too(corpora, tmp_path, name):
    """`tests.benchmarks.import_logs` takes the whole of them."""
    with gzip.open(corpora / "event-logs" / f"{name}.xes.gz") as file:
        opening = b"</trace>".join([*file.read(8_000_000).split(b"</trace>")[:50], b"</log>"])
    path = tmp_path / "log.xes.gz"
    path.write_bytes(gzip.compress(opening, 1))
    dataset = import_traces("xes", path, into=tmp_path / "d").dataset
    info, baseline = dataset.info(), lab.scaffold(dataset)
    assert (info["tasks"], info["steps"]) == raw_counts.xes(path)
    assert set(lab.replay(dataset, baseline, baseline).attempts["baseline"]) == {"green"}


def test_tau_runs_keep_their_ids_and_labels_and_inputs_reveal_neither(corpora, imported):
    tasks = imported["tau"].tasks()
    with (corpora / "tau" / "airline-rules.expected.csv").open() as file:
        expected = {(row["file"], row["task"], row["label"]) for row in csv.DictReader(file)}
    assert expected <= set(tasks.select("source", "task", "label").rows())
    assert tasks.filter(source="tau1_airline_gpt-4o.json")["group"].n_unique() == 50
    starts = imported["tau"].scan(True).filter(type="start").collect()["detail"]
    assert starts.str.starts_with('{"data":{},"message":"').all()


def test_nothing_in_the_corpora_is_taken_for_a_credential_or_for_feedback(imported):
    for format, dataset in imported.items():
        assert not dataset.frame()["masked"].any()
        assert format == "tau" or set(dataset.attempts()["label"]) == {"unlabelled"}


def test_the_agents_spend_is_kept(corpora, imported):
    path = min(corpora.glob("traces/mlflow/*.json"))
    info = json.loads(path.read_bytes())["info"]
    usage = json.loads(info["trace_metadata"]["mlflow.trace.tokenUsage"])
    assert (
        imported["mlflow"].entries(info["trace_id"])[-1].detail["tokens"] == usage["total_tokens"]
    )
    text = (corpora / "tau" / "tau2_airline_gpt-4.1.json").read_bytes()
    run = json.loads(text, parse_float=Decimal)["simulations"][0]
    spend = imported["tau"].entries(run["id"])[-2].detail
    assert (spend["cost"], spend["seconds"]) == (run["agent_cost"], run["duration"])
