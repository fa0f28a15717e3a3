"""Files as people save them give the same readings as a clean one, or a message that names the row."""

import gzip
import os
import threading
import tracemalloc
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from recordings import read_recording

from pondpower.drivers.errors import InputError
from pondpower.drivers.files import ordering, text
from pondpower.drivers.files.options import ReadOptions
from pondpower.drivers.files.reader import stream_recording
from pondpower.drivers.files.sign import read_checked

T = 1782052205  # 2026-06-21 14:30:05 UTC
CLEAN = [(T, 26.5, 3.25, 0), (T + 10, 26.1, -4.5, 1), (T + 20, 26.0, -4.75, -1)]
UNLABELLED = [(*row[:3], -1) for row in CLEAN]
HEADER = "timestamp,voltage,current\n"


@pytest.fixture
def read(tmp_path):
    def rows(content, **options):
        path = tmp_path / "log.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        found = read_recording(path, ReadOptions(**{"zone": "UTC", **options}))
        return list(zip(*(c.tolist() for c in (found.times, found.volts, found.amps, found.states)), strict=True))

    return rows


@pytest.fixture
def times(read):
    return lambda *cells, **options: [
        row[0] for row in read(HEADER + "".join(f'"{cell}",26,1\n' for cell in cells), **options)
    ]


PLAIN = f"timestamp,voltage,current,state\n{T},26.5,3.25,grid\n{T + 10},26.1,-4.5,battery\n{T + 20},26,-4.75,\n"
LINES = PLAIN.splitlines(keepends=True)


def with_times(names, spelling):
    """PLAIN, with the time in other columns. `spelling` gets the seconds."""
    rows = (spelling.format(5 + 10 * k) + line[10:] for k, line in enumerate(LINES[1:]))
    return LINES[0].replace("timestamp", names) + "".join(rows)


SAVED = {
    "plain": PLAIN,
    "gzip": gzip.compress(PLAIN.encode()),
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "no last newline": PLAIN.rstrip("\n"),
    "semicolons and decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "excel's separator line": "sep=;\n" + PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", " | "),
    "spaces": PLAIN.replace(",", "   "),
    "padded": PLAIN.replace(",", " , "),
    "capitals": PLAIN.upper(),
    "ones and zeros": PLAIN.replace("grid", "0").replace("battery", "1.0"),
    "numpy's savetxt": "# timestamp,voltage,current,state\n"
    + "".join(",".join(f"{value:.18e}" for value in row) + "\n" for row in CLEAN),
    "quoted": "".join('"' + line.strip().replace(",", '", "') + '"\n' for line in LINES),
    "trailing separators": LINES[0] + "".join(line.replace("\n", ",,\n") for line in LINES[1:]),
    "title": "Battery voltage and current\nVoltage, current log\nSite,12\nExported,2026-06-22,09:00\n\n" + PLAIN,
    "empty rows": "\n,,,\n" + PLAIN.replace("\n", "\n\n,,,\n"),
    "comments": "# " + LINES[0] + LINES[1] + "# restarted at 14:30, 2 tries\n" + LINES[2] + LINES[3],
    "two logs joined": "".join([*LINES[:2], LINES[0], *LINES[2:]]),
    "totals": PLAIN + "Average,26.2,-2,see above\n",
    "units row": LINES[0] + "s,V,A,\n" + "".join(LINES[1:]),
    "units row with digits": LINES[0]
    + "s,[V],[mA],0/1\n"
    + f"{T},26.5,3250,0\n{T + 10},26.1,-4500,1\n{T + 20},26,-4750,\n",
    "totals with a date": with_times("time", "2026-06-21 14:30:{:02}") + "Total for June 2026,26.2,-2,\n",
    "a column of AM and PM": with_times("Date,Time,AM/PM", "6/21/2026,2:30:{:02},PM"),
    "the same beside a whole time": with_times("When,Half", "2026-06-21 02:30:{:02},p.m."),
    "the same beside 24 hours": with_times("Date,Time,Period", "6/21/2026,14:30:{:02},PM"),
    "weekdays": with_times("Day,Date,Time", "Sun,21/06/2026,14:30:{:02}"),
    "a run time": with_times("Run time,Logged at", "{0},2026-06-21 14:30:{0:02}"),
    "spaces in the times too": with_times("timestamp", "2026-06-21 14:30:{:02}").replace(",", " "),
    "spaces under another name": with_times("RTC", "2026-06-21 14:30:{:02}").replace(",", " "),
    "a legend with more in it": PLAIN.replace("grid", "0")
    .replace("battery", "1")
    .replace("state", '"State (1=solar, 0=mains/grid, -1=unknown)"'),
    "the battery's size beside a load": PLAIN.replace("\n", ",9\n").replace(
        "current,state,9", "24V battery current,state,Inverter current"
    ),
    "spaces before PM": with_times("timestamp", "6/21/2026 2:30:{:02} PM").replace(",", " "),
    "the same under two names": with_times("Date,Time", "6/21/2026,2:30:{:02} PM").replace(",", " "),
    "spaces and decimal commas": PLAIN.replace(",", " ").replace(".", ","),
    "the battery's size in the names": PLAIN.replace("voltage,current", "24V Battery Voltage,24V Battery Current"),
    "states explained": PLAIN.replace("state", "State (battery/grid)"),
    "one for battery": PLAIN.replace("grid", "0").replace("battery", "1").replace("state", "Label [1 = battery]"),
    "zero for battery": PLAIN.replace("grid", "TRUE").replace("battery", "0").replace("state", "State (battery: 0)"),
    "comments above": "# Pond logger\n# Started 2026-06-21\n" + PLAIN,
    "a boot time": with_times("TotalStartTime,Time", "2026-01-01T10:00:00,2026-06-21T14:30:{:02}"),
    "another date that stands still": with_times("Last full charge,Time", "2026-06-18 13:02,2026-06-21 14:30:{:02}"),
    "another battery": PLAIN.replace("\n", ",0.3\n").replace("state,0.3", "state,12V battery current"),
    "spanish": with_times("Fecha,Hora", "21/06/2026,2:30:{:02} p. m.").replace("voltage", "Tensión"),
    "one for grid": PLAIN.replace("grid", "1").replace("battery", "0").replace("state", "State (1=grid)"),
    "group names above": "Time,Panel,,Battery,,Pump\n,Voltage,Current,Voltage,Current,State\n"
    + "".join(line.replace(",", ",70,9,", 1) for line in LINES[1:]),
    "a title as wide as the table": "Site,Pond,,\n" + PLAIN,
    "no name above the first column": PLAIN.replace("timestamp", ""),
    "no name above the first column or the last": PLAIN.replace("\n", ",21.5\n")
    .replace("state,21.5", "state")
    .replace("timestamp", ""),
    "a first row with no time": LINES[0] + ",26.1,3.0,grid\n" + "".join(LINES[1:]),
    "a first row with no time or voltage": LINES[0] + ",NaN,3,grid\n" + "".join(LINES[1:]),
    "a title with a panel's word": "Solar log,Garden,,\n" + PLAIN,
    "no cell above the first column": PLAIN.replace("timestamp,", ""),
    "no cell above the last column": "voltage,current,state\n"
    + "".join(f"{line[11:-1]},2026/6/21  14:30:{5 + 10 * k}\n" for k, line in enumerate(LINES[1:])),
    "newest first": LINES[0] + "".join(reversed(LINES[1:])),
    "shuffled": "".join(LINES[k] for k in (0, 2, 3, 1)),
    "units in cells": PLAIN.replace("26.5", "26.5 V").replace("3.25", "3250mA").replace("-4.5", "\u22124.5 A"),
    "zeros after a power cut": "".join([*LINES[:3], "\0" * 4096, LINES[3]]),
    "windows-1252": PLAIN.replace("state\n", "state,°C\n").encode("cp1252"),
    "notes": PLAIN.replace("state\n", "state,note\n")
    .replace("grid", 'grid,"one, two\nthree"')
    .replace("y\n", 'y,5" pipe\n'),
    "other order and names": "Circuit Status,Amperage,Time,Volts\n"
    + "".join(",".join(reversed((v, t, a, s))) + "\n" for t, v, a, s in (x.strip().split(",") for x in LINES[1:])),
    "thousandths": f"Time (ms),Voltage (mV),current_mA,State\n{T}000,26500,3250,0\n"
    f"{T + 10}000,26100,-4500,1\n{T + 20}000,26000,-4750,\n",
    "charge and discharge": "Date,Time,PV voltage,Battery voltage,Charge current,Discharge current,Load current,Label\n"
    "2026-06-21,14:30:05,70,26.5,3.25,0,80,grid\n2026-06-21,14:30:15,70,26.1,,4.5,80,battery\n"
    "2026-06-21,14:30:25,70,26,0,-4.75,80,\n",
}


@pytest.mark.parametrize("way", SAVED)
def test_ways_of_saving(read, way):
    assert read(SAVED[way]) == CLEAN


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-06-21T14:30:05Z",
        "2026-06-21T16:30:05+02:00",
        "2026-06-21 09:00:05.000-0530",
        "2026-06-21 14:30:05,000",
        "2026-06-21 14:30:04.9999996 +00",
        "2026-06-21 14:30:05 UTC",
        "2026/6/21 14:30:05",
        "2026-06-21 15:30:05 GMT+1",
        "14:30:05 21/06/2026",
        "21 06 2026 14:30:05",
        " 2026-06-21t14:30:05z ",
        "2026-06-21_14-30-05",
        "20260621T143005Z",
        "20260621143005",
        "[2026-06-21 14:30:05]",
        "2026年06月21日 14:30:05",
        "21/Jun/2026:15:30:05 +0100",
        "21/06/2026:14:30:05",
        "21Jun2026:14:30:05",
        "21/06/2026 14:30:05",
        "21.06.26 14:30:05",
        "21.06.2026 14.30.05",
        "6/21/26 2:30:05 PM",
        "6/21/26 14:30:05 PM",
        "6/21/2026, 2:30:05\u202fp.m.",
        "21-Jun-2026 14:30:05",
        "June 21st, 2026 at 2:30:05 pm",
        "Sun, 21 Jun 2026 15:30:05 +0100",
        "Sun Jun 21 14:30:05 2026",
        f"{T}000",
        f"{T}000000",
        f"{T}000000000",
        f"{T}.0",
        "1,782,052,205",
        "1.782052205e+09",
    ],
)
def test_spellings_of_a_time(times, spelling):
    assert times(spelling) == [T]


def test_spreadsheet_day_numbers(times):
    assert times("46194.604224537", "46194.604340278") == [T, T + 10]


def test_the_seconds_of_a_fast_log_are_not_days_to_come(times):
    assert times("70000.0", "70000.5") == [70000, 70000.5]


@pytest.mark.parametrize("spelling", ["%d/%m/%Y %H:%M:%S", "%-m/%-d/%y %-I:%M:%S %p", "%H:%M:%S %d %B %Y +00:00"])
@pytest.mark.parametrize("odd_one", ["", "21 Jun 2026 14:30"])
def test_a_long_log_in_one_spelling_or_nearly(times, spelling, odd_one):
    moments = [T - 5 + 1237 * k for k in range(800)]
    cells = [datetime.fromtimestamp(moment, UTC).strftime(spelling) for moment in moments]
    assert times(*cells[1:400], odd_one or cells[0], *cells[400:]) == moments


def test_midnight_and_noon(times):
    midnight = T - 52205
    assert times("6/21/2026", "6/21/2026 12:01 AM", "6/21/2026 12:01 PM") == [midnight, midnight + 60, midnight + 43260]


@pytest.mark.parametrize("name", ["Time (+02:00)", "Date/Time Europe/Paris (+01:00)"])
def test_a_zone_in_the_name(read, name):
    assert read(f"{name},V,A\n2026-06-21 16:30:05,26.5,3.25\n", zone=None)[0][0] == T


def test_day_numbers_two_hours_apart_beside_another_date(read):
    content = "Time,V,A,Last full\n46194.5,26,1,2026-06-18 13:02\n46194.583333,26,1,2026-06-18 13:02\n"
    assert [row[0] for row in read(content)] == [T - 9005, T - 1805]


def test_a_missing_am_or_pm_and_an_unclear_legend_are_named(read):
    with pytest.raises(InputError, match=r"row 3: .*no AM or PM"):
        read("Date,Time,Half,V,A\n2026-06-21,1:30,PM,26,1\n2026-06-21,4:30,,26,1\n")
    with pytest.raises(InputError, match="which source is 1"):
        read(f"time,V,A,State (battery or grid: 1=grid)\n{T},26,1,1\n")


def test_an_hour_alone(times):
    assert times("21/06/2026 8am", "21/06/2026 2 PM") == [T - 52205 + hour * 3600 for hour in (8, 14)]


@pytest.mark.parametrize("direction", [1, -1])
def test_a_twelve_hour_clock_needs_its_am_and_pm(times, direction):
    with pytest.raises(InputError, match=r"row \d+: .* lost their AM or PM"):
        times(*[f"2026-06-21 {hour % 12 or 12}:00" for hour in range(6, 20)][::direction])
    assert len(times(*(f"2026-06-21 {hour}:00" for hour in (12, 1, 7, 3, 11, 9, 4, 6, 2, 5)))) == 10


def test_a_year_that_may_come_first_needs_the_option(times):
    days = "26/06/20 14:30:05", "26/06/21 14:30:05"
    with pytest.raises(InputError, match=r"unless the year comes first\. Give --date-order ymd"):
        times(*days)
    assert times(*days, date_order="ymd") == [T - 86400, T]


@pytest.mark.parametrize("step_s", [10, 60, 70, 1800])
def test_a_repeated_hour_that_was_sorted_is_named_or_skipped(times, step_s):
    moments = range(1_792_890_000 - 21600, 1_792_890_000 + 21600, step_s)  # the clocks go back in the middle
    cells = sorted(f"{datetime.fromtimestamp(moment, ZoneInfo('Europe/Berlin')):%F %R}" for moment in moments)
    with pytest.raises(InputError, match="the hour that came twice are mixed"):
        times(*cells, zone="Europe/Berlin")
    outside = [moment for moment in moments if not -3600 <= moment - 1_792_890_000 < 3600]
    assert times(*cells, zone="Europe/Berlin", skip_bad_rows=True) == pytest.approx(outside, abs=60)


def test_a_status_of_the_battery_is_no_label_and_units_may_be_words(read):
    assert read(PLAIN.replace("state", "Status (battery)")) == UNLABELLED
    assert read("Volts,Amps\n26.5 volts,-4 amps\n") == read("Volts,Amps,Phase\n26.5 V,-4 A,A\n") == [(0, 26.5, -4, -1)]


def test_an_ambiguous_date_needs_the_option(times):
    with pytest.raises(InputError, match=r"row 3: `01/02/2026 00:00` is an ambiguous date.*--date-order dmy or mdy"):
        times("01/01/2026 00:00", "01/02/2026 00:00")
    new_year = 1767225600
    assert times("01/02/2026 00:00", date_order="mdy") == [new_year + 86400]
    assert times("01/02/2026 00:00", date_order="dmy") == times("01.02.2026 00:00") == [new_year + 31 * 86400]
    assert times("26-01-02 00:00", date_order="ymd") == [new_year + 86400]
    assert times("01.02.2026 00:00", date_order="mdy") == [new_year + 86400]
    assert times("01/01/2026 00:00") == [new_year]


def test_a_date_far_down_the_file_settles_the_order(times, monkeypatch):
    monkeypatch.setattr(text, "PIECE_CHARS", 128)
    found = times(*(f"{day:02}/06/2026 14:30:05" for day in range(1, 22)))
    assert found == [T - 86400 * days for days in reversed(range(21))]


@pytest.mark.parametrize("step_min", [1, 30, 60])
@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("start", [datetime(2026, 10, 24, 22, tzinfo=UTC), datetime(2026, 3, 28, 22, tzinfo=UTC)])
def test_local_times_while_the_clocks_change(times, monkeypatch, start, direction, step_min):
    monkeypatch.setattr(text, "PIECE_CHARS", 1000)
    moments = [start + timedelta(minutes=minutes) for minutes in range(0, 360, step_min)]
    cells = [f"{moment.astimezone(ZoneInfo('Europe/Berlin')):%Y-%m-%d %H:%M}" for moment in moments]
    assert times(*cells[::direction], zone="Europe/Berlin") == [moment.timestamp() for moment in moments]


def test_a_local_time_that_never_was(times):
    with pytest.raises(InputError, match=r"row 2: the clocks went forward.*--zone"):
        times("2026-03-29 02:30", zone="Europe/Berlin")
    assert times("2026-03-29 02:30", zone="+01:00") == times("2026-03-29T01:30Z")


@pytest.mark.parametrize("dates", [["2026-06-21 00:00:00"] * 2, ["2026-06-21 00:00:00", "2026-06-21 14:30:05"]])
def test_a_date_given_as_its_midnight_takes_the_time_beside_it(read, dates):
    found = read(f"Date,Time,V,A\n{dates[0]},00:00:00,26,1\n{dates[1]},14:30:05,26,1\n")
    assert [row[0] for row in found] == [T - 52205, T]


def test_a_column_named_utc_is_utc(read):
    assert read("Time (UTC),V,A\n2026-06-21 14:30:05,26.5,3.25\n", zone=None)[0][0] == T


@pytest.mark.parametrize("direction", [1, -1])
def test_rows_that_share_a_time_keep_their_order(read, direction):
    rows = [f"{T + k // 2 * 60},{20 + k},0\n" for k in range(4)]
    found = read(HEADER + "".join(rows[::direction]))
    assert [row[:2] for row in found] == [(T, 20), (T + 0.001, 21), (T + 60, 22), (T + 60.001, 23)]


def test_rows_with_no_valid_reading_are_left_out_and_counted(read, caplog):
    bad = ["nan,1", "26,inf", ",1", "26,unavailable", "#DIV/0!,1", "1000.1,1", "-2,1", "26,-2001", "26"]
    assert read(PLAIN + "".join(f"{T + 30},{cells}\n" for cells in bad)) == CLEAN
    assert "left out 9 of 12 rows with no valid reading, first row 5" in caplog.text


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (f"{T},abc,1", "`abc` under `voltage` is not a number"),
        (f"{T},26.5.1,1", "`26.5.1` under `voltage` is not a number"),
        (f"{T},26,5,3,25", "5 cells under 4 column names"),
        ("2026-02-30 10:00,26,1", "`2026-02-30 10:00` is not a date with a time"),
        ("2026-06-21 14:61,26,1", "`2026-06-21 14:61` is not a date with a time"),
        ("14:30:05,26,1", "`14:30:05` is not a date with a time"),
        ("2026-06-21 14:30 XYZ,26,1", "`2026-06-21 14:30 XYZ` is not a date with a time"),
        ("1.78E+09,26,1", "a spreadsheet has rounded the time"),
        ("99999999999,26,1", "the time is not between 1970 and 2199"),
        (f'{T},"26,1', "a quote is opened and never closed"),
    ],
)
def test_a_bad_row_is_named_or_skipped(read, row, message):
    content = "".join([*LINES[:2], "\n", row + "\n", *LINES[2:]])
    with pytest.raises(InputError) as caught:
        read(content)
    assert f"log.csv: row 4: {message}" in str(caught.value)
    assert read(content, skip_bad_rows=True) == CLEAN


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        (HEADER, "no row has a voltage and a current"),
        (f"time,x,y\n{T},26,1\n", "no voltage column among `time`, `x`, `y`. Name it with --voltage-column"),
        (f"time,PV voltage,current\n{T},26,1\n", "no voltage column"),
        (f"time,voltage,charge current\n{T},26,1\n", "no current column"),
        (f"time,voltage 1,voltage 2,current\n{T},26,26,1\n", r"`voltage 2` \(column 3\) could each be the voltage"),
        (f"{T},26,1\n", "no row of column names"),
        (f"{HEADER}{T},26500,1\n", "If a column is in mV"),
        (PLAIN.replace("grid", "float"), "row 2: `float` under `state` is not battery.*--state-column none"),
        (f"{HEADER}2026-6-9,26,1\n2026-6-10,26,2\n", "row 2: `2026-6-9` is not a date with a time"),
        ("date,time,V,A\n2026-06-21,10:00,26,1\n2026-06-21,,26,1\n", "row 3: `2026-06-21 ` is not a date with"),
        (PLAIN.encode("utf-16"), "not UTF-8 text.*--encoding"),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-9], "damaged gzip data"),
    ],
)
def test_a_bad_file_says_what_to_do(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_options_name_what_the_reader_cannot_tell(read):
    body = "".join(LINES[1:])
    named = {"time_column": "A", "voltage_column": "b", "current_column": "3", "state_column": "d"}
    assert read("a,b,c,d\n" + body, **named) == CLEAN
    assert read(body, voltage_column="2", current_column="3") == UNLABELLED
    assert read(PLAIN.replace("grid", "float"), state_column="none") == UNLABELLED
    assert read(PLAIN.encode("utf-16"), encoding="utf-16") == CLEAN
    split = {"time_column": "x+y", "current_column": "in", "discharge_column": "out"}
    assert read("x,y,volts,in,out\n2026-06-21,14:30:05,26.5,4.25,1\n", **split) == UNLABELLED[:1]
    for wrong in ({"voltage_column": "e"}, {"zone": "Mars/Olympus"}, {"encoding": "rot13"}):
        with pytest.raises(InputError, match=next(iter(wrong.values()))):
            read(PLAIN, **wrong)


def test_three_rows_of_names_and_settings_at_the_end(read, caplog):
    names = "v1.0,A-Ubat [Vdc],A-Ubat [Vdc],B-Ubat [Vdc],B-Ibat [Adc],\n,I10,I10,I20,I21,\n,L1,L2,1,1,\n"
    body = "".join(f"21.06.2026 14:30:{5 + 10 * k:02},50,51,{v},{a},,\n" for k, (_, v, a, _) in enumerate(CLEAN))
    content = names + body + "P100,32.00,\nI30,1,2,\n"
    assert read(content, voltage_column="B-Ubat [Vdc]") == read(content, voltage_column="I20") == UNLABELLED
    assert "left out 2 of 5 rows" in caplog.text
    assert read(content, voltage_column="L2")[0][1] == 51
    with pytest.raises(InputError, match=r"I10 / L1` \(column 2\), .* I10 / L2` \(column 3\) could each be"):
        read(content, voltage_column="A-Ubat [Vdc]")


@pytest.mark.parametrize(("name", "cell"), [("P (W)", "-100"), ("P [kW]", "-0.1"), ("P", "-0.1 kW"), ("P_mW", "-1e5")])
def test_power_in_place_of_a_current(read, name, cell):
    content = f"time,volts,load amps,{name}\n{T},25,9,{cell}\n{T + 1},0,9,{cell}\n"
    assert read(content, power_column=name) == [(T, 25, -4, -1)]
    assert read(content, power_column="4", invert_current=True) == [(T, 25, 4, -1)]
    with pytest.raises(InputError, match="not both"):
        read(content, power_column=name, current_column="3")


def test_watts_can_have_thousands(read):
    content = f"time;volts;watts\n{T};25,000;1.250\n"
    with pytest.raises(InputError, match=r"no current column.*--power-column"):
        read(content)
    with pytest.raises(InputError, match="could have decimals or thousands"):
        read(content, power_column="watts")
    assert read(content, power_column="watts", decimal="comma") == [(T, 25, 50, -1)]


def test_offsets_and_spellings_can_change_within_a_file(times):
    cells = "2026-06-21T14:30:05+00:00", "2026-06-21T15:30:06+01:00", "2026-06-21T16:30:07", "21 Jun 2026 16:30:08"
    for count in (2, 3, 4):
        assert times(*cells[:count], zone="+02:00") == [T + k for k in range(count)]


def test_a_day_that_does_not_exist_among_many_that_do(times):
    with pytest.raises(InputError, match="row 1002: `2026-06-31T10:00:00` is not a date"):
        times(*["2026-06-30T10:00:00"] * 1000, "2026-06-31T10:00:00")


def test_the_inverters_own_exports(shared):
    def first(name, **options):
        found = read_recording(shared / "exports" / name, ReadOptions(zone="UTC", **options))
        return len(found), f"{datetime.fromtimestamp(found.times[0], UTC):%F %T}", found.volts[0], found.amps[0]

    assert first("epever.csv") == (299, "2017-02-14 00:11:00", 13.29, 0)
    assert first("studer.csv", voltage_column="BSP-Ubat [Vdc]", current_column="I7031") == (
        (297, "2017-03-30 00:00:00", 51.09, -14.03)
    )
    assert first("must.xlsx", power_column="batt power(W)")[:2] == (256, "2022-04-03 00:01:22")


def test_thousands_or_decimals(read):
    content = f"time;volts;mA\n{T};26,500;3.250\n"
    with pytest.raises(InputError, match=r"row 2: `3.250` could have decimals or thousands"):
        read(content)
    assert read(content, decimal="comma") == read(content.replace("3.250", "3.250,0")) == UNLABELLED[:1]


def test_the_models_guesses_are_not_labels(read):
    assert read(f"timestamp,state,voltage,current,probability\n{T},battery,26.5,3.25,0.9\n") == UNLABELLED[:1]


def test_a_file_with_no_times(tmp_path):
    (tmp_path / "few.csv").write_text("Voltage,Amperage,Circuit Status\n26.5,3,0\n25,-4,1\n")
    found = read_recording(tmp_path / "few.csv")
    assert (found.timed, found.times.tolist(), found.states.tolist()) == (False, [0, 1], [0, 1])


HISTORY = """entity_id,state,last_changed
sensor.shunt_battery_current,3.25,2026-06-21T14:30:04.990Z
sensor.shunt_battery_current,-4.5,2026-06-21T14:30:15.000Z
sensor.shunt_battery_current,unavailable,2026-06-21T14:30:35.000Z
sensor.shunt_battery_current,2,2026-06-22T00:00:01.000Z
sensor.pond_source,grid,2026-06-21T14:30:00.000Z
sensor.pv_voltage,70,2026-06-21T14:30:07.000Z
sensor.shunt_battery_voltage,26.5,2026-06-21T14:30:05.000Z
sensor.shunt_battery_voltage,26.0,2026-06-21T14:30:25.000Z
sensor.shunt_battery_voltage,25.0,2026-06-21T14:30:45.000Z
"""


def test_home_assistant_values_hold_until_they_change_or_are_unavailable(read):
    expected = [(T, 26.5, 3.25), (T + 10, 26.5, -4.5), (T + 20, 26, -4.5), (T + 34196, 25, 2)]
    assert read(HISTORY) == [(*row, -1) for row in expected]
    assert read(HISTORY, state_column="sensor.pond_source") == [(*row, 0) for row in expected]


def test_home_assistant_readings_recorded_a_moment_apart_are_one(read):
    lines = [
        f"sensor.{name},{value + k},{T + k + delay}\n"
        for name, value, delay in (("voltage", 20, 0.1), ("current", 1, 0.104))
        for k in range(3)
    ]
    assert [row[1:3] for row in read("entity_id,state,last_changed\n" + "".join(lines))] == [(20, 1), (21, 2), (22, 3)]


def test_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_text, args=[HISTORY], daemon=True).start()
    assert len(read_recording(tmp_path / "pipe")) == 4


def test_limits(read, tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as huge:
        huge.truncate(text.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="larger than the limit of 32 GiB"):
        read_recording(tmp_path / "huge.csv")
    with pytest.raises(InputError, match="row 5 is longer than the limit"):
        read(PLAIN + "1" * 1_000_000)
    with pytest.raises(InputError, match="limit of 1000 columns"):
        read(PLAIN.replace("\n", ",1" * 1000 + "\n"))
    with pytest.raises(InputError, match="unpacks to over 200 times its size"):
        read(gzip.compress(PLAIN.encode() + (b" " * 9999 + b"\n") * 2000))
    monkeypatch.setattr(ordering, "MAX_ROWS_A_DAY", 2)
    with pytest.raises(InputError, match="2026-06-21 has more than the limit of 2 rows"):
        read(PLAIN)


def test_streaming_a_longer_file_takes_no_more_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "PIECE_CHARS", 1 << 15)
    monkeypatch.setattr(ordering, "IN_MEMORY_BYTES", 1 << 15)

    def peak(count):
        path = tmp_path / "long.csv"
        path.write_text(HEADER + "".join(f"{T - 30 * k},26.5,1.5\n" for k in range(count)))
        tracemalloc.start()
        try:
            assert sum(map(len, stream_recording(path))) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(10_000) * 1.5 > peak(100_000)


@pytest.mark.parametrize("name", ["real-axpert", "real-luxpower"])
def test_measured_recordings_read_as_numpy_reads_them(shared, name):
    path = shared / "recordings" / f"{name}.csv.gz"
    found = read_recording(path)
    columns = np.column_stack([found.times, found.volts, found.amps, found.states])
    np.testing.assert_allclose(columns, np.loadtxt(path, delimiter=",", skiprows=1), rtol=0, atol=0.0011)


def test_a_log_that_only_starts_at_midnight_keeps_its_own_times(read):
    rows = "2026-06-21 00:00,5:00,26,1\n" * 300 + "2026-06-21 00:01,5:01,26,1\n" * 300
    assert read("Time,Uptime,V,A\n" + rows)[300][0] == T - 52205 + 60


def test_a_decimal_comma_is_not_taken_for_a_column_with_no_name(read):
    with pytest.raises(InputError, match="4 cells under 3 column names"):
        read(f",voltage,current\n{T},26,5,3\n")


def test_a_row_of_units_that_holds_only_one(read):
    assert read(f"Time,Voltage,Power\n,,kW\n{T},25,-0.1\n", power_column="Power") == [(T, 25, -4, -1)]


@pytest.mark.parametrize("pair", [("Charge power", "Discharge power"), ("pCharge", "pDisCharge")])
def test_a_charge_column_takes_its_discharge_column(read, pair):
    content = f"time,volts,{','.join(pair)}\n{T},25,50,0\n{T + 1},25,0,100\n"
    assert [row[2] for row in read(content, power_column=pair[0])] == [2, -4]
    assert [row[2] for row in read(content, current_column=pair[0])] == [50, -100]
    assert [row[2] for row in read(content, power_column=pair[0], discharge_column="none")] == [2, 0]
    with pytest.raises(InputError, match=r"only the charge, beside `Discharging \(W\)`"):
        read(content.replace(pair[1], "Discharging (W)"), power_column=pair[0])


def test_an_arrays_current_is_the_panels(read):
    with pytest.raises(InputError, match="no current column"):
        read(f"time,Battery Voltage(V),Array Current(A)\n{T},26,9\n")


@pytest.mark.parametrize(
    "cell",
    ["260621 11:00:05", "2026-06", "2026-06-2", "2026-06-21 1", "June 2026", "June 2026 11:00", "2026-06-21 24:30:00"],
)
def test_a_date_is_never_filled_in_or_guessed(times, cell):
    with pytest.raises(InputError, match=f"row 3: `{cell}` is not a date with a time"):
        times("2026-06-21 14:30:05", cell)


def test_a_day_can_end_at_24(times):
    assert times("2026-06-21 14:30:05", "2026-06-21 24:00:00") == [T, T + 34195]
    assert times("31/12/2025 24:00") == times("1 Jan 2026 00:00") == [1767225600]


@pytest.mark.parametrize(
    ("name", "cell"),
    [("Power (kilowatts)", -0.1), ("KiloWatt", -0.1), ("BatteryPowerkW", -0.1), ("milliwatts", -1e5), ("PeakW", -100)],
)
def test_spellings_of_a_unit(read, name, cell):
    assert read(f"time,Millivolts,{name}\n{T},25000,{cell}\n", power_column=name) == [(T, 25, -4, -1)]


@pytest.mark.parametrize(("name", "hours"), [("Date Time, GMT-05:00", -5), ("Time (UTC+2)", 2), ("time_utc+0530", 5.5)])
def test_an_offset_in_the_columns_name(read, name, hours):
    content = f'"{name}",V,A\n2026-06-21 14:30:05,26,1\n'
    assert read(content, zone=None)[0][0] == T - hours * 3600
    assert read(content, zone="UTC")[0][0] == T


def test_rows_that_share_a_time_as_the_clocks_go_back(times):
    cells = [f"2026-10-25 01:{minute}" for minute in ("00", "00", "30", "30") * 2]
    assert [round(time - 1792886400) for time in times(*cells, zone="Europe/London")] == [
        1800 * (k // 2) for k in range(8)
    ]


@pytest.mark.parametrize("day", ["2026-06-21 00:00:00", "46194"])
def test_rows_that_share_only_midnights_are_refused(read, day):
    with pytest.raises(InputError, match="`Date` holds dates with no time of day"):
        read("Date,V,A\n" + f"{day},26,1\n" * 20 + "Saved 2026-06-22 09:00,,\n")


@pytest.mark.parametrize("no_date", ["1970-01-01", "1900-01-01", "1899-12-30"])
def test_a_time_of_day_that_was_given_a_first_date_takes_the_date_beside_it(tmp_path, no_date):
    rows = (f"2026-06-21,{no_date} 11:00:0{second},26,-4\n" for second in range(3))
    (tmp_path / "log.csv").write_text("Date,Time,Voltage,Current\n" + "".join(rows))
    times = read_recording(tmp_path / "log.csv", ReadOptions(zone="UTC")).times
    assert times.tolist() == [1_782_039_600, 1_782_039_601, 1_782_039_602]


def noted(folder, times):
    (folder / "few.csv").write_text("time,V,A\n" + "".join(f"{time},26,{row}\n" for row, time in enumerate(times)))
    return folder / "few.csv"


@pytest.mark.parametrize("times", ["18:30 7:05AM 9:00", "18 7 9", "7 9 18", "18.5 7.25 9", "6pm 7am 9am"])
def test_a_table_with_no_dates_keeps_its_order(tmp_path, times):
    found = read_checked(noted(tmp_path, times.split()), ReadOptions(), "net")
    assert (found.timed, found.amps.tolist()) == (False, [0, 1, 2])


@pytest.mark.parametrize(("times", "column"), [([20, 10, 30], None), ([2, 1, 3], "time")])
def test_seconds_are_not_taken_for_hours(tmp_path, times, column):
    found = read_checked(noted(tmp_path, times), ReadOptions(time_column=column), "net")
    assert (found.timed, found.amps.tolist()) == (True, [1, 0, 2])


def test_a_long_log_with_no_dates_is_not_taken_for_a_table(tmp_path):
    with pytest.raises(InputError, match="--time-column with another column or `none`"):
        read_checked(noted(tmp_path, ["14:30:05"] * 201), ReadOptions(), "net")


def test_a_file_for_the_detector_is_never_taken_for_a_table(tmp_path):
    assert read_recording(noted(tmp_path, [3, 2, 1])).amps.tolist() == [2, 1, 0]
    with pytest.raises(InputError, match="--time-column with another column or `none`"):
        read_recording(noted(tmp_path, ["14:30:40", "14:30:20", "14:30:00"]))
