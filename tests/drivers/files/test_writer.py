"""The column writer agrees with the standard library."""

import json
import time
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pond_logs import records

from pondpower.drivers.files.writer import Writer


@given(st.lists(st.integers(-(10**13), 10**13), min_size=1))
def test_numbers(thousandths):
    writer, values = Writer("csv", ["x"]), np.array(thousandths) / 1000
    assert writer.columns(writer.numbers(values, 3)).decode().split() == [f"{value:.3f}" for value in values]


@pytest.mark.parametrize("zone", ["UTC", "Europe/London", "America/St_Johns", "Australia/Lord_Howe", "Asia/Kathmandu"])
def test_times_are_local_through_a_year(zone, monkeypatch):
    times_s = np.arange(1_767_225_600, 1_767_225_600 + 366 * 86400, 1799, np.int64)
    writer = Writer("csv", ["timestamp"])
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", zone)
            time.tzset()
            moments = [datetime.fromtimestamp(time_s, UTC).astimezone() for time_s in times_s.tolist()]
            for column, last in (writer.times(times_s), "milliseconds"), (writer.times(times_s, False), "seconds"):
                assert writer.columns(column).decode().split() == [m.isoformat(timespec=last) for m in moments]
    finally:
        time.tzset()


def test_no_rows_give_no_lines():
    writer = Writer("csv", ["when", "x"])
    assert writer.columns(writer.times([]), writer.numbers([], 3)) == b""


def test_json_lines_have_numbers_nulls_and_milliseconds():
    writer = Writer("jsonl", ["when", "x", "state"])
    columns = writer.times([10**9, 10**9 + 0.25]), writer.numbers([-0.004, np.nan], 2), writer.states([1, -1], None)
    first, second = map(json.loads, (writer.header + writer.columns(*columns)).splitlines())
    assert (first["x"], first["state"], second["x"], second["state"]) == (0, "battery", None, None)
    assert ".000" in first["when"] and datetime.fromisoformat(second["when"]).timestamp() == 10**9 + 0.25


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")))
def test_any_note_comes_back_and_is_never_a_formula(note):
    as_csv, as_json = (Writer(format, ["note", "x"]) for format in ("csv", "jsonl"))
    record = {"note": note, "x": -1.5}
    assert json.loads(as_json.records([record])) == record
    (row,) = records((as_csv.header + as_csv.records([record])).decode())
    assert row["note"] in (note, "'" + note) and row["x"] == "-1.5"
    assert not row["note"].lstrip().startswith(tuple("=+-@"))
