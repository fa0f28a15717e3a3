"""The figures of each day, and the battery's wear."""

import json
import time
from datetime import date

import numpy as np
import pytest
from click.testing import CliRunner
from pages import Visitor, write_config
from stores import START_S, at

from pondpower.daemon.cli.new_battery import new_battery
from pondpower.daemon.config import Config, Pump, load_config
from pondpower.daemon.loop.housekeeping import Housekeeping
from pondpower.daemon.loop.publisher import Publisher
from pondpower.daemon.loop.sampling import Loop
from pondpower.daemon.loop.writer import LastRun, Writer
from pondpower.daemon.reports import battery, days
from pondpower.daemon.reports.exports import export_days
from pondpower.daemon.store import batteries, import_notes, labels, samples, thinning
from pondpower.daemon.store.blocks import Samples
from pondpower.daemon.store.checkpoint import Checkpoint
from pondpower.daemon.store.database import transaction
from pondpower.drivers.sensor import SensorSettings
from pondpower.models.modelfile import shipped_model


@pytest.fixture(autouse=True)
def zone(monkeypatch):
    def use(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    use("UTC")
    yield use
    monkeypatch.undo()
    time.tzset()


def live(db, first, count, amp_hours=40, filled=1.0, left=0.0, amps=10, measures="net", interval_s=120):
    """Days that charge from 8:00 to 12:00 and drain from 16:00. The battery is empty at 24 V and full at 28 V."""
    times_s = np.arange(first * 86400, (first + count) * 86400, interval_s)
    hours, used_ah = times_s % 86400 / 3600, amp_hours * (filled - left)
    end = 16 + used_ah / amps
    on = (hours >= 12) & (hours < end)
    current = used_ah / 4 * ((hours >= 8) & (hours < 12)) - amps * (on & (hours >= 16))
    volts = 24 + 4 * np.interp(hours, [8, 12, 16, end], [left, filled, filled, left])
    current = np.minimum(current, 0) if measures == "discharge" else current
    with transaction(db):
        samples.add(db, Samples.of(START_S + times_s, volts, current, on, on), 1, 5 * interval_s)


def config(folder, measures="net"):
    return Config(sensor=SensorSettings(kind="", measures=measures), data_dir=folder, pump=Pump(watts=200, tariff=0.5))


def rows(folder, measures="net", *range_s):
    return [json.loads(line) for line in export_days(config(folder, measures), *range_s, format="jsonl") if line]


def health(db, measures="net"):
    return battery.health(db, measures, np.inf, keep=True)


def test_a_day_has_its_hours_energy_switches_and_capacity(db, tmp_path, monkeypatch):
    live(db, 0, 4)
    [row] = rows(tmp_path, "net", at(30), at(31))
    assert row == {
        "date": "2026-06-02",
        "battery_hours": 8,
        "grid_hours": 16,
        "stopped_hours": 0,
        "unknown_hours": 0,
        "switches": 2,
        **dict.fromkeys(("battery_in_kwh", "battery_out_kwh", "capacity_kwh"), pytest.approx(1.04, abs=0.002)),
        "to_battery_at": "2026-06-02T12:00:00.000+00:00",
        "to_battery_volts": pytest.approx(28, abs=0.04),
        "to_grid_at": "2026-06-02T20:00:00.000+00:00",
        "to_grid_volts": pytest.approx(24, abs=0.04),
        "capacity_ah": 40,
        "pump_battery_kwh": 1.6,
        "pump_grid_kwh": 3.2,
        "saved": 0.8,
    }
    monkeypatch.setattr(time, "time", lambda: at(72 + 18.05))
    today = days.today(db, config(tmp_path))
    assert today.date == date(2026, 6, 4)
    assert (today.battery_hours, today.grid_hours, today.capacity_ah) == (6.05, 12, 40)
    assert today.battery_out_kwh == pytest.approx(20.5 * 0.027, abs=0.002)


@pytest.mark.parametrize(
    ("measures", "known"), [("discharge", [False, True, True]), ("load", [False] * 3), ("magnitude", [False] * 3)]
)
def test_a_sensor_gives_only_what_it_can_see(db, tmp_path, measures, known):
    live(db, 0, 4, measures=measures)
    row = rows(tmp_path, measures)[1]
    assert [bool(row[name]) for name in ("battery_in_kwh", "battery_out_kwh", "capacity_ah")] == known


def test_days_are_local_and_follow_labels(db, tmp_path, zone):
    zone("AAA-5:45BBB,J153/2,J300")  # the clocks go forward on 2 June
    live(db, 0, 4)
    labels.append(db, "cli", "stretch", [(at(36), at(37), 0)])
    row = rows(tmp_path)[1]
    assert row["battery_hours"] + row["grid_hours"] == 23
    assert (row["battery_hours"], row["to_battery_at"][11:16]) == (6, "19:45")
    assert row["battery_out_kwh"] == pytest.approx(17.5 * 0.024875 + 12.5 * 0.027375, abs=0.01)


def test_a_stop_is_no_source_and_no_switch(db, tmp_path):
    live(db, 0, 2)
    labels.append(db, "cli", "stretch", [(at(18), at(22), 2)])
    row = rows(tmp_path)[0]
    figures = [row[name] for name in ("battery_hours", "grid_hours", "stopped_hours", "switches", "saved")]
    assert figures == [6, 14, 4, 1, 0.6]


def test_a_slow_log_loses_no_energy_and_a_gap_adds_none(db, tmp_path):
    live(db, 0, 1, interval_s=900)
    live(db, 2, 1, interval_s=900)
    labels.append(db, "cli", "stretch", [(at(24), at(48), 1)])
    assert [row["battery_out_kwh"] for row in rows(tmp_path)] == pytest.approx([1.04, 0, 1.04], abs=0.03)
    import_notes.record(db, 1, "load")
    assert not any(row["battery_out_kwh"] for row in rows(tmp_path))


def test_days_outlive_thinning(db, tmp_path):
    live(db, 0, 8)
    before = rows(tmp_path)
    assert thinning.thin(db, 1) and not len(samples.read(db, at(24), at(48)))
    assert rows(tmp_path) == before


@pytest.mark.parametrize(
    ("change", "fading"),
    [
        ({"amp_hours": 29}, True),
        ({"amp_hours": 32}, False),
        ({"filled": 0.6}, False),  # poor sun
        ({"left": 0.4}, False),  # a hand on the switch, or a stop
        ({"amp_hours": 28, "amps": 20}, False),  # a larger pump sags to the cut-off sooner
    ],
)
def test_only_lost_capacity_is_fading(db, change, fading):
    live(db, 0, 6)
    live(db, 6, 36, **change, interval_s=300)
    assert bool(health(db).fading) == fading


def test_fading_is_raised_lasts_a_dark_winter_and_ends_with_a_new_battery(db, tmp_path):
    housekeeping = Housekeeping(config(tmp_path), Publisher(None), lambda: None)

    def evidence():
        housekeeping.run(db)
        assert housekeeping.findings.today and housekeeping.findings.has_watts
        return housekeeping.findings.battery_fading

    live(db, 0, 6)
    live(db, 6, 5, amp_hours=20)
    said = "a full discharge now gives 20.0 Ah, which is 50% less than the 40.0 Ah that it once gave"
    assert evidence() == said
    changes = db.total_changes
    assert evidence() == said and db.total_changes == changes
    live(db, 50, 2, amp_hours=20, filled=0.5)
    assert evidence() == said

    def command(*words):
        return CliRunner().invoke(new_battery, ["--config", str(write_config(tmp_path)), *words])

    assert command("2026-07-01").exit_code == 0 and not evidence()
    assert [row["capacity_ah"] for row in rows(tmp_path)[5:7]] == [40, 20]
    assert command("--undo").exit_code == 0 and not batteries.fitted(db)
    assert evidence() == said
    assert "no new battery is marked" in str(command("--undo").exception)


def test_the_page_shows_days_and_takes_a_new_battery(db, tmp_path):
    live(db, 0, 32, interval_s=300)
    owner = Visitor(write_config(tmp_path))
    page = owner.get("/days")
    assert "The battery gives 40.0 Ah" in page and "To grid 20:00, 24.1 V" in page and "last=2026-06-02" in page
    assert "1 June 2026 <span>to 2 June 2026" in owner.get("/days?last=2026-06-02")
    for _ in range(2):
        assert "New battery on 2 July 2026" in owner.post("/days/battery", day="2026-07-02")
    assert batteries.fitted(db) == [date(2026, 7, 2)]
    assert "New battery on" not in owner.post("/days/battery", day="2026-07-02", undo="")
    assert "is not a date" in owner.post("/days/battery", 400, day="soon")
    assert "date must be from" in owner.post("/days/battery", 400, day="2999-01-01")


def test_the_now_page_has_today_in_one_line(tmp_path, monkeypatch):
    owner = Visitor(write_config(tmp_path))
    assert "Today" not in owner.get("/")
    found = days.Today(date(2026, 6, 1), 9.26, 3, 0, None, None, 41.4, None)
    monkeypatch.setattr("pondpower.daemon.reports.status.today", lambda *_: found)
    assert "Today: 9.3 h on the battery and 3.0 h on the grid <small>The battery gives 41.4 Ah" in owner.get(
        "/now/live"
    )


def test_a_restart_does_not_clear_a_fading_battery_before_the_store_is_looked_over(db, tmp_path, monkeypatch):
    monkeypatch.setattr(Writer, "start", lambda _: LastRun(Checkpoint(problems={"battery_fading": "it gives less"})))
    config, publisher = load_config(write_config(tmp_path)), Publisher(None)
    housekeeping = Housekeeping(config, publisher, lambda: None)
    loop = Loop(config, shipped_model(), Writer(tmp_path, None, housekeeping), publisher)
    loop.monitor.check()
    assert "battery_fading" in loop.monitor.status().problems
    housekeeping.run(db)
    loop.monitor.check()
    assert not loop.monitor.status().problems
