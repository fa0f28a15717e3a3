"""`classify`, through the command."""

import os
from datetime import datetime
from itertools import pairwise

from pond_logs import SPELL, START_S, records, write_config, write_log


def test_a_row_for_each_reading_in_local_time(pondpower, tmp_path):
    done = pondpower("classify", write_log(tmp_path / "log.csv"), env={**os.environ, "TZ": "America/New_York"})
    rows = records(done.stdout)
    assert (len(rows), list(rows[0]), done.stderr) == (3000, ["timestamp", "state", "probability"], "")
    assert rows[0]["timestamp"] == "2025-06-15T19:50:00-04:00"
    settled = rows[10::SPELL]
    assert [row["state"] for row in settled] == ["grid", "battery", "grid", "battery", "grid"]
    assert [round(float(row["probability"])) for row in settled] == [0, 1, 0, 1, 0]


def test_run_import_and_classify_find_the_same_flips(pondpower, tmp_path):
    log = write_log(tmp_path / "log.csv", [*range(1100), *range(1300, 3000)])  # one switch falls in the gap
    rows = records(pondpower("classify", log).stdout)
    expected = [
        (datetime.fromisoformat(row["timestamp"]), row["state"])
        for above, row in pairwise(rows)
        if row["state"] != above["state"]
    ]
    logged = []
    for command in (["run"], ["import", log]):
        config = write_config(tmp_path / command[0], log)
        pondpower(*command, "--config", config)
        flips = records(pondpower("export", "flips", "--config", config).stdout)
        assert [(datetime.fromisoformat(flip["timestamp"]), flip["state"]) for flip in flips] == expected
        logged.append([(flip["voltage"], flip["current"], flip["cause"]) for flip in flips])
    assert logged[0] == logged[1]
    assert [cause for *_, cause in logged[0]] == ["switch", "gap", "switch", "switch"]


def test_a_first_guess_that_is_revised_is_not_put_down_to_a_gap(pondpower, tmp_path):
    log = tmp_path / "log.csv"
    readings = ["26.1,0"] * 2 + ["25.8,-7.6"] * 8
    log.write_text("time,voltage,current\n" + "".join(f"{START_S + n},{row}\n" for n, row in enumerate(readings)))
    for command in (["run"], ["import", log]):
        config = write_config(tmp_path / command[0], log)
        pondpower(*command, "--config", config)
        assert [flip["cause"] for flip in records(pondpower("export", "flips", "--config", config).stdout)] == ["model"]


def test_milliseconds_are_in_every_row_or_in_none(pondpower, tmp_path):
    log = write_log(tmp_path / "log.csv", range(5))
    with log.open("a") as file:
        file.write(f"{START_S + 3 * 86400}.25,26,0,\n")
    fractions = [row["timestamp"][19:23] for row in records(pondpower("classify", log).stdout)]
    assert fractions == [".000"] * 5 + [".250"]


def test_options_reach_the_reader_and_a_bad_file_prints_one_line(pondpower, tmp_path):
    (tmp_path / "log.csv").write_text("when;x;y;status\n01/02/2026 10:00;26,5;-7;Float\n")
    columns = ["--voltage-column", "x", "--current-column", "y"]
    failed = pondpower("classify", tmp_path / "log.csv", *columns, ok=False)
    assert not failed.stdout and failed.stderr.count("\n") == 1 and "row 2" in failed.stderr
    more = ["--date-order", "dmy", "--zone", "+02:00"]
    done = pondpower("classify", tmp_path / "log.csv", *columns, *more, env={**os.environ, "TZ": "UTC"})
    assert records(done.stdout)[0]["timestamp"] == "2026-02-01T08:00:00+00:00"


def test_no_times_and_no_model_for_the_sensor_are_both_said(pondpower, tmp_path):
    (tmp_path / "log.csv").write_text("Voltage,Amperage\n26,7\n")
    done = pondpower("classify", tmp_path / "log.csv", "--measures", "magnitude")
    assert [(row["timestamp"], row["state"]) for row in records(done.stdout)] == [("", "unknown")]
    assert "no time column" in done.stderr and "does not serve `magnitude`" in done.stderr


def test_hindsight_gives_the_same_columns_and_needs_no_model_for_an_unsigned_sensor(pondpower, tmp_path):
    log = write_log(tmp_path / "log.csv", range(12000))
    live = records(pondpower("classify", log).stdout)
    done = pondpower("classify", log, "--hindsight")
    rows = records(done.stdout)
    assert [row["timestamp"] for row in rows] == [row["timestamp"] for row in live] and not done.stderr
    assert list(rows[0]) == list(live[0])
    assert [row["state"] for row in rows] == [("grid", "battery")[row // SPELL % 2] for row in range(12000)]
    unsigned = pondpower("classify", log, "--hindsight", "--measures", "discharge")
    assert {row["state"] for row in records(unsigned.stdout)[SPELL : 2 * SPELL]} == {"battery"} and not unsigned.stderr


def test_a_model_for_another_kind_of_sensor_is_refused(pondpower, tmp_path):
    log, model = write_log(tmp_path / "log.csv"), tmp_path / "load.model"
    pondpower("train", log, "--measures", "load", "--epochs", 1, "--out", model)
    refused = pondpower("classify", log, "--model", model, "--measures", "net", ok=False)
    assert not refused.stdout and "measures `load`, not `net`" in refused.stderr
    assert "not `net`" in pondpower("models", "--use", model, "--config", write_config(tmp_path), ok=False).stderr
    config = tmp_path / "config.toml"
    config.write_text(config.read_text().replace('"net"', '"load"'))
    listed = [pondpower("models", "--use", model, "--config", config).stdout for _ in range(2)]
    assert listed[0] == listed[1]
    assert "not `net`. Correct `sensor.measures`" in pondpower("models", "--config", write_config(tmp_path)).stderr
