"""Excel workbooks give the same readings as CSV files."""

import tracemalloc
import zipfile
from datetime import datetime, timedelta
from pathlib import Path

import openpyxl
import pytest
from recordings import read_recording
from test_reader import CLEAN, T

from pondpower.drivers.errors import InputError
from pondpower.drivers.files import workbook
from pondpower.drivers.files.options import ReadOptions

OLD = Path(__file__).with_name("log.xls")
START = datetime(2026, 6, 21, 14, 30, 5)
NAMES = ["Time", "Battery\nvoltage", "Battery current", "State"]
ROWS = [[START + timedelta(seconds=t - T), v, a, ["grid", "battery", None][state]] for t, v, a, state in CLEAN]


def read(path):
    found = read_recording(path, ReadOptions(zone="UTC"))
    return list(zip(found.times, found.volts, found.amps, found.states, strict=True))


@pytest.fixture
def save(tmp_path):
    def saved(**sheets):
        book = openpyxl.Workbook(write_only=True)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "log.xlsx")
        return tmp_path / "log.xlsx"

    return saved


@pytest.mark.parametrize(
    "rows",
    [
        [NAMES, *ROWS],
        [["Data log"], [], NAMES, ROWS[0], [], *ROWS[1:], ["Average", 26.2, -2]],
        [[None, *row] for row in (NAMES, *ROWS)],
        [NAMES, *([f"{t:%d.%m.%Y %T}", f"{v} V".replace(".", ","), str(a), state] for t, v, a, state in ROWS)],
        [["Date", *NAMES], *([moment.date(), moment.time(), *rest] for moment, *rest in ROWS)],
    ],
    ids=["plain", "title and totals", "margin", "all text", "date and time apart"],
)
def test_ways_of_filling_a_sheet(save, rows):
    assert read(save(Log=rows)) == CLEAN


def test_the_older_format():
    assert read(OLD) == CLEAN


def test_xlrds_warnings_stay_out_of_the_output(tmp_path, pondpower):
    (tmp_path / "log.xls").write_bytes(OLD.read_bytes() + b"\0")
    assert pondpower("classify", tmp_path / "log.xls").stdout.startswith("timestamp,")


def test_the_contents_decide_and_not_the_name(save, tmp_path):
    assert read(save(Log=[NAMES, *ROWS]).rename(tmp_path / "download.xls")) == CLEAN


def test_sheets_with_the_same_columns_are_one_log(save, caplog):
    other = [["Time", "Volts", "Amps"], [START, 12, 1]]
    assert read(save(Cover=[["Site", "Pond"]], One=[NAMES, ROWS[0]], Two=[NAMES, *ROWS[1:]], Other=other)) == CLEAN
    assert "left out sheet `Other`" in caplog.text


def test_a_fault_names_the_sheet_and_the_row(save):
    with pytest.raises(InputError, match=r"log.xlsx: sheet `Log`: row 4: `high` under `Battery voltage`"):
        read(save(Log=[NAMES, ROWS[0], [], [START, "high", 1]]))
    with pytest.raises(InputError, match="sheet `Log`: no voltage column"):
        read(save(Cover=[["Pond"]], Log=[["Time", "x", "y", "z"], *ROWS]))


@pytest.mark.parametrize("keep", [4, 600, 3000])
def test_a_workbook_that_is_cut_short(save, tmp_path, keep):
    for path in save(Log=[NAMES, *ROWS]), OLD:
        (tmp_path / "cut").write_bytes(path.read_bytes()[: keep // 2 + 4])
        with pytest.raises(InputError, match="cannot be read as an Excel workbook"):
            read(tmp_path / "cut")


def test_limits(save, monkeypatch):
    with pytest.raises(InputError, match="limit of 1000 columns"):
        read(save(Log=[NAMES, [*[None] * 16000, 1]]))
    path = save(Log=[NAMES, *ROWS])
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as file, file.open("large", "w") as member:
        for _ in range(workbook.MAX_WORKBOOK_BYTES >> 20):
            member.write(bytes(1 << 20))
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="unpacks to more than the limit of 128 MiB"):
            read(path)
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()
    monkeypatch.setattr(workbook, "MAX_SHEETS", 1)
    with pytest.raises(InputError, match="limit of 1 sheets"):
        read(save(One=[NAMES], Two=[NAMES]))


@pytest.mark.parametrize("names", [("Datum", "Uhrzeit"), ("Date", "Hour"), ("Timestamp", None), (None, None)])
@pytest.mark.parametrize("spell", [datetime.date, lambda moment: f"{moment:%d/%m/%Y}"], ids=["date", "text"])
def test_bare_dates_take_the_times_of_day_beside_them(save, names, spell):
    assert read(save(Log=[[*names, *NAMES[1:]], *([spell(t), t.time(), *rest] for t, *rest in ROWS)])) == CLEAN


def test_dates_with_no_clear_time_of_day(save):
    with pytest.raises(InputError, match="`Time` holds dates with no time of day"):
        read(save(Log=[NAMES, *([t.date(), *rest] for t, *rest in ROWS)]))
    with pytest.raises(InputError, match="`On`, `Off` could each be the time of day"):
        read(save(Log=[["Date", "On", "Off", "V", "A"], [START.date(), "10:00", "11:00", 26, 1]]))
    daily = [[START.date() + timedelta(days=k), 26, 1] for k in range(3)]
    assert [row[0] for row in read(save(Log=[NAMES, *daily]))] == [T - 52205 + 86400 * k for k in range(3)]


@pytest.mark.parametrize(
    ("upper", "lower", "cells"),
    [
        (["Time", "Battery", None, "State"], [None, "Current", "Voltage"], lambda t, v, a, s: [t, a, v, s]),
        (["Time", "State", "Battery"], [None, None, "Voltage", "Current"], lambda t, v, a, s: [t, s, v, a]),
        (
            ["Date", "Time", "Battery"],
            [None, None, "Voltage", "Current", "State"],
            lambda t, *rest: [f"{t:%d/%m/%Y}", t.time(), *rest],
        ),
    ],
)
def test_names_in_cells_that_span_two_rows(save, upper, lower, cells):
    assert read(save(Log=[upper, lower, *(cells(*row) for row in ROWS)])) == CLEAN


@pytest.mark.parametrize("time", [("Time", None), (None, "Time"), ("Time", "Time")])
def test_a_group_above_unique_names_still_counts(save, time):
    rows = [[time[0], "Battery", None, "PV"], [time[1], "Voltage", "Power", "Current"], [START, 25, -100, 9]]
    with pytest.raises(InputError, match=r"no current column among .*`PV / Current`"):
        read(save(Log=rows))


def test_sheets_whose_times_overlap_are_not_one_log(save):
    with pytest.raises(InputError, match="sheet `Panel`: its times overlap those of sheet `Battery`"):
        read(save(Battery=[NAMES, *ROWS], Panel=[NAMES, *([t, 38, 9] for t, *_ in ROWS)]))
    assert len(read(save(Two=[NAMES, *ROWS[1:]], One=[NAMES, *ROWS[:2]]))) == 4  # these only meet


def test_each_sheet_of_numbers_that_is_left_out_gets_a_warning(save, caplog):
    sheets = {
        "Cover": [["Site", 12]],
        "Summary": [["Date", "Avg voltage", "Avg current"], [START.date(), 26, 1]],
        "Off": [NAMES, [START - timedelta(days=1), "--", "--"]],
        "Data": [NAMES, *ROWS],
        "Nameless": ROWS,
        "Blank": [],
    }
    assert read(save(**sheets)) == CLEAN
    assert {name for name in sheets if f"left out sheet `{name}`" in caplog.text} == {"Summary", "Off", "Nameless"}
    with pytest.raises(InputError, match="sheet `Off`: no valid reading"):
        read(save(Off=sheets["Off"]))


@pytest.mark.parametrize("later", ["13/06/2026 0:00", "6/13/26 0:00"])
def test_dates_that_excel_swapped_up_to_the_twelfth(save, later):
    swapped = [[datetime(2026, day, 6), 26, 1] for day in (11, 12)]
    for sheets in {"Log": [*swapped, [later, 26, 1]]}, {"One": swapped, "Two": [[later, 26, 1]]}:
        with pytest.raises(InputError, match="Excel seems to have swapped day and month"):
            read(save(**{name: [NAMES, *rows] for name, rows in sheets.items()}))
    right = [[datetime(2026, 6, day), 26, 1] for day in (11, 12)]
    found = read(save(Log=[NAMES, *right, [later, 26, 1]]))
    assert [row[0] for row in found] == [T - 52205 - 86400 * days for days in (10, 9, 8)]
