from datetime import datetime
from decimal import Decimal

import pandas as pd
import polars as pl
import pytest

from lab.api.datasets import import_frame, import_traces
from lab.errors import InputError

CLEAN = """\
case_id,activity,timestamp,amount,due,zip,case:channel
007,罚款,2024-03-15 09:30:00,1234.5,2024-04-20,01067,web
008,罚款,2024-02-01 00:00:00,12000,2024-03-01,10115,post
007,Pay fine,2024-03-16 14:05:00,,,,web
"""


def respelt(*pairs, text=CLEAN):
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


def dated(*spellings):
    clean = (
        "2024-03-15 09:30:00",
        "2024-02-01 00:00:00",
        "2024-03-16 14:05:00",
        "2024-04-20",
        "2024-03-01",
    )
    pairs = (part for pair in zip(clean, spellings, strict=False) for part in pair)
    return respelt(",", ";", *pairs)


def content(summary):
    return summary.dataset.frame().drop("source")


def test_a_case_is_a_task_and_each_event_a_step(load, steps):
    summary = load("csv", CLEAN)
    args = {"amount": Decimal("1234.5"), "due": "2024-04-20", "zip": "01067"}
    assert steps(summary, "007") == [("罚款", args, "ok", None), ("Pay fine", {}, "ok", None)]
    start, *_, submit, end = summary.dataset.entries("007")
    assert start.detail["data"] == {"channel": "web"}
    assert (submit.type, end.status) == ("submit", "finished")
    assert (start.time.isoformat(), end.time.day) == ("2024-03-15T09:30:00+00:00", 16)


HEADER, *ROWS = CLEAN.splitlines()
VARIANTS = {
    "semicolons and decimal commas": respelt(",", ";", "1234.5", "1.234,50", "12000", "12.000"),
    "thousands": respelt("1234.5", '"1,234.50"', "12000", '"12,000.00"'),
    "tabs, a BOM and CRLF": "\ufeff" + respelt(",", "\t", "\n", "\r\n"),
    "a title and empty rows": 'sep=,\n"Fines, 2024"\n,,,\n' + respelt("\n0", "\n\n,,,,,,\n0"),
    "other names": respelt("case_id", "Case ID", "activity", "ACTIVITY", "timestamp", "时间"),
    "padding": respelt(",", " , ", "Pay fine", "Pay\u00a0fine"),
    "an index and a repeated header": "\n".join(
        [f",{HEADER}", f"0,{ROWS[0]}", f",{HEADER}", f"1,{ROWS[1]}", f"2,{ROWS[2]}"]
    ),
    "rows out of order": "\n".join([HEADER, *reversed(ROWS)]),
    "absent numbers": respelt(",,,,web", ",N/A,-,,web"),
    "two time columns": respelt("timestamp", "Date,Time", " 0", ",0", " 14", ",14"),
    "day first": dated(
        "15.03.2024 09:30", "01.02.2024", "16.03.2024 14:05", "20.04.2024", "01.03.2024"
    ),
    "month first": dated(
        "3/15/2024 9:30 AM", "2/1/2024 12:00 AM", "3/16/2024 2:05 PM", "4/20/2024", "3/1/2024"
    ),
    "month names": dated("15-Mar-24 09:30", "Feb 1, 2024", "Sat, 16 March 2024 14:05 GMT"),
    "Chinese": dated("2024年3月15日 9时30分", "2024/2/1", "2024年3月16日 下午2:05"),
    "Unix time": dated("1710495000.0", "1706745600000", "2024-03-16T14:05:00Z"),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    (folder / "log.csv").write_text(CLEAN, encoding="utf-8")
    return content(import_traces("csv", folder / "log.csv", into=folder / "d"))


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_log_as_people_save_it_gives_the_clean_result(load, clean, variant):
    assert content(load("csv", VARIANTS[variant])).equals(clean)


DOUBTFUL_DATES = dated("05/03/2024 09:30", "01/02/2024", "06/03/2024 14:05")
DOUBTFUL_NUMBERS = respelt(",", ";", "1234.5", "1.234")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (DOUBTFUL_DATES, ["`05/03/2024 09:30` is ambiguous", "csv:2", "--date-order"]),
        (dated("15/03/24"), ["ambiguous", "year first"]),
        (dated("15/03/2024", "02/13/2024"), ["puts the day first", "csv:3"]),
        (dated("2024-02-30"), ["not a date", "csv:2"]),
        (dated("2024-03-15 09:30 CST"), ["not a date"]),
        (DOUBTFUL_NUMBERS, ["`1.234` is ambiguous", "column `amount`", "--decimal"]),
        (respelt("1234.5", "1234,5"), ["has 8 cells, and the header 7", "csv:2"]),
        (CLEAN[:-12], ["has 3 cells", "csv:4"]),
        (respelt("Pay fine", '"Pay fine'), ["malformed CSV", "csv:4"]),
        (respelt("008", "1.23E+11"), ["rounded the case id"]),
        (respelt("008", ""), ["has no case", "csv:3"]),
        (respelt(",,web", ",,post"), ["changes within one case", "csv:4"]),
        (respelt("zip", "Amount"), ["two columns are called"]),
        (respelt("case_id", "ticket"), ["no case column", "--case", "ticket"]),
        (CLEAN.encode("gb18030"), ["not UTF-8", "--encoding"]),
        (HEADER, ["no events"]),
    ],
)
def test_what_could_be_misread_is_refused_with_the_cause(load, text, said):
    with pytest.raises(InputError) as caught:
        load("csv", text)
    assert all(part in str(caught.value) for part in said), str(caught.value)


def test_options_settle_what_the_file_cannot(load, steps, clean):
    named = respelt("case_id", "票号").encode("gb18030")
    assert content(load("csv", named, case="票号", encoding="gb18030")).equals(clean)
    assert steps(load("csv", DOUBTFUL_NUMBERS, decimal=","), "007")[0][1]["amount"] == 1234
    start = load("csv", DOUBTFUL_DATES, date_order="mdy", timezone="Asia/Shanghai").dataset.entries(
        "007"
    )[0]
    assert start.time.isoformat() == "2024-05-03T09:30:00+08:00"


def test_a_column_that_stays_text_and_names_that_look_alike_are_noted(load):
    notes = "\n".join(load("csv", respelt("1234.5", "$1234.5", "008,罚款", "008,pay fine")).notes)
    assert "`$1234.5` is not a number" in notes and "`Pay fine` is kept apart" in notes


def test_what_only_looks_like_a_number_stays_text(load, steps):
    summary = load("csv", "case,activity,from,to\n1,a,192.168.100.200,+8613800138000")
    assert steps(summary)[0][1] == {"from": "192.168.100.200", "to": "+8613800138000"}
    assert len(summary.notes) == 1  # that there is no timestamp


def test_a_choice_of_columns_and_a_change_of_clocks_are_noted(load):
    text = "case,activity,Start Date,End Date\n1,a,2024-10-26,2024-10-27 02:30"
    choice, clocks = load("csv", text, timezone="Europe/Berlin").notes
    assert "is `End Date`, not `Start Date`" in choice and "where the clocks change" in clocks


@pytest.mark.parametrize("library", [pl, pd])
def test_a_frame_keeps_its_types(library, tmp_path, steps):
    times = pd.to_datetime(["2024-03-16 14:05", "2024-03-15 09:30"]).tz_localize("Asia/Shanghai")
    frame = pd.DataFrame(
        {
            "case": [7.0, 7.0],
            "activity": ["b", "a"],
            "time": times,
            "n": [0.1, None],
            "s": ["007", "1"],
        }
    )
    summary = import_frame(frame if library is pd else pl.from_pandas(frame), into=tmp_path)
    assert [step[1] for step in steps(summary, "7")] == [
        {"s": "1"},
        {"n": Decimal("0.1"), "s": "007"},
    ]
    assert summary.dataset.entries("7")[0].time.isoformat() == "2024-03-15T09:30:00+08:00"


XES = """<?xml version="1.0" encoding="UTF-8"?>
<log xmlns="http://www.xes-standard.org/">
  <global scope="event"><string key="concept:name" value="none"/></global>
  <trace>
    <event>
      <string key="concept:name" value="罚款 &amp; more"><int key="meta" value="1"/></string>
      <date key="time:timestamp" value="2006-07-24T00:00:00.5+02:00"/>
      <float key="f" value="0.12345678901234567890123"/><int key="i" value="99999999999999999999"/>
      <float key="none" value="nan"/>
      <list key="l"><values><int key="a" value="1"/><boolean key="a" value="true"/></values></list>
    </event>
    <event><string key="concept:name" value="b"/></event>
    <string key="concept:name" value="007"/><string key="amount" value="20"/>
  </trace>
  <trace><string key="concept:name" value="empty"/></trace>
</log>"""


def test_xes_keeps_digits_offsets_lists_and_empty_traces(load, steps):
    summary = load("xes", XES)
    args = {"f": Decimal("0.12345678901234567890123"), "i": 10**20 - 1, "l": [1, True]}
    assert steps(summary, "007") == [("罚款 & more", args, "ok", None), ("b", {}, "ok", None)]
    start = summary.dataset.entries("007")[0]
    assert start.detail["data"] == {"amount": "20"}
    assert start.time.utctimetuple()[:4] == (2006, 7, 23, 22)
    assert start.time.utcoffset() == datetime.fromisoformat("2006-01-01T00:00+02:00").utcoffset()
    assert steps(summary, "empty") == []


def test_xes_gives_the_same_in_small_pieces(load, monkeypatch):
    whole = content(load("xes", XES))
    monkeypatch.setattr("lab.importers.xes._CHUNK_BYTES", 40)
    monkeypatch.setattr("lab.importers.xes._BATCH_EVENTS", 1)
    assert content(load("xes", XES)).equals(whole)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (XES[:-10], "malformed XML"),
        (respelt("99999999999999999999", "1,5", text=XES), "`i` is `1,5`.*\n.*xes:8"),
        (respelt("2006-07-24T", "24/07/06 ", text=XES), "ambiguous"),
        (respelt('<string key="concept:name" value="b"/>', "", text=XES), "no `concept:name`"),
        ('<!DOCTYPE log [<!ENTITY a "b">]><log/>', "entity"),
        ("<definitions/>", "not an XES"),
    ],
)
def test_malformed_xes_is_refused(load, text, said):
    with pytest.raises(InputError, match=said):
        load("xes", text)
