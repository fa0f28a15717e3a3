"""Properties of the file reader, on generated and damaged files."""

import csv
import io
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from recordings import read_recording
from test_reader import HISTORY, PLAIN, SAVED

from pondpower.drivers.errors import InputError
from pondpower.drivers.files.options import ReadOptions

pytestmark = pytest.mark.filterwarnings("error")

SEEDS = [seed if isinstance(seed, bytes) else seed.encode() for seed in (*SAVED.values(), HISTORY)]
PIECES = [
    b"",
    b",",
    b";",
    b'"',
    b"\n",
    b"\0",
    b" ",
    b"-",
    b".",
    b":",
    b"e308",
    b"inf",
    b"9" * 400,
    b"\xff",
    "²".encode(),
]
ROWS = st.lists(
    st.tuples(st.integers(10**9, 4 * 10**9), st.integers(0, 60_000), st.integers(-99_000, 99_000), st.integers(-1, 1)),
    min_size=1,
    max_size=20,
    unique_by=lambda row: row[0],
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "log.csv"


@given(
    rows=ROWS,
    order=st.permutations(range(4)),
    separator=st.sampled_from(",;\t"),
    mark=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    spelling=st.sampled_from(
        [
            "%Y%m%dT%H%M%S%z",
            "%a, %B %d, %Y %H:%M:%S GMT%z",
            "%Y-%m-%dT%H:%M:%S%z",
            "%d %b %Y %I:%M:%S %p %z",
            "%d.%m.%Y %H:%M:%S %z",
        ]
    ),
    zone=st.sampled_from(["UTC", "America/St_Johns", "Australia/Lord_Howe"]),
)
def test_what_is_written_is_read_back(path, rows, order, separator, mark, quoting, spelling, zone):
    table = [["time", "voltage", "current", "state"]]
    for time_s, millivolts, milliamps, state in rows:
        numbers = [str(value / 1000).replace(".", mark) for value in (millivolts, milliamps)]
        moment = datetime.fromtimestamp(time_s, ZoneInfo(zone))
        table.append([moment.strftime(spelling), *numbers, ["grid", "battery", ""][state]])
    saved = io.StringIO()
    csv.writer(saved, delimiter=separator, quoting=quoting).writerows([cells[k] for k in order] for cells in table)
    path.write_text(saved.getvalue())
    found = read_recording(path)
    columns = np.column_stack([found.times, found.volts, found.amps, found.states]).tolist()
    assert columns == [[time_s, mv / 1000, ma / 1000, state] for time_s, mv, ma, state in sorted(rows)]


@given(
    start_s=st.sampled_from([1_774_735_200, 1_775_304_000, 1_792_879_200, 1_793_494_800]),  # before clocks change
    steps_s=st.lists(st.integers(60, 840), min_size=40, max_size=80),
    zone=st.sampled_from(["Europe/London", "America/St_Johns", "Australia/Lord_Howe"]),
    spelling=st.sampled_from([("%d/%m/%Y %H:%M:%S", "dmy"), ("%m/%d/%y %I:%M:%S %p", "mdy"), ("%F %T", None)]),
    newest_first=st.booleans(),
)
def test_local_times_are_read_back(path, start_s, steps_s, zone, spelling, newest_first):
    times_s = (start_s + np.cumsum(steps_s)).tolist()
    lines = [f"{datetime.fromtimestamp(time_s, ZoneInfo(zone)):{spelling[0]}},26,1\n" for time_s in times_s]
    path.write_text("time,volts,amps\n" + "".join(lines[::-1] if newest_first else lines))
    assert read_recording(path, ReadOptions(zone=zone, date_order=spelling[1])).times.tolist() == times_s


@given(
    seed=st.sampled_from(SEEDS),
    edits=st.lists(st.tuples(st.integers(0, 250), st.integers(0, 9), st.sampled_from(PIECES)), max_size=4),
    options=st.builds(ReadOptions, skip_bad_rows=st.booleans()),
)
@example(b"time,volts,amps\n1782052205,26,1\n1e999,26,1\n1e999,26,1\n", [], ReadOptions())
@example(PLAIN.encode(), [], ReadOptions(state_column="3"))
@example(PLAIN.encode(), [], ReadOptions(time_column="1+2"))
@example(b"time,volts,amps\n21 Jun +21/06 14:30,26,1\n", [], ReadOptions(encoding="utf-7"))
def test_a_damaged_file_gives_valid_readings_or_a_message(path, seed, edits, options):
    data = bytearray(seed)
    for start, length, piece in edits:
        data[start : start + length] = piece
    path.write_bytes(data)
    with suppress(InputError):
        found = read_recording(path, options)
        assert len(found) and np.all(np.diff(found.times) > 0)
        assert np.all(np.abs(found.volts) <= 1000) and np.all(np.abs(found.amps) <= 2000)
        assert set(found.states.tolist()) <= {-1, 0, 1}
