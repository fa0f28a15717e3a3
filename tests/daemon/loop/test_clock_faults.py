"""The daemon's wall clock is stepped from outside, with libfaketime."""

import json
import time
from datetime import datetime
from pathlib import Path

import pytest
from pages import Visitor

from pondpower.daemon import clock
from pondpower.daemon.loop import wallclock

LIBRARY = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
needs_faketime = pytest.mark.skipif(not LIBRARY, reason="needs libfaketime")


def set_clock(daemon, offset):
    (daemon.folder / "next").write_text(offset)
    (daemon.folder / "next").replace(daemon.folder / "clock")


def start(daemon, offset):
    set_clock(daemon, offset)
    return daemon.start(
        LD_PRELOAD=str(LIBRARY),
        FAKETIME_TIMESTAMP_FILE=str(daemon.folder / "clock"),
        FAKETIME_NO_CACHE="1",
        FAKETIME_DONT_FAKE_MONOTONIC="1",
    )


@needs_faketime
@pytest.mark.parametrize("wrong", ["+1h", "-40d", "-50y"])
def test_times_taken_before_the_clock_was_set_are_corrected(make_daemon, wrong):
    began = time.time()
    daemon = start(make_daemon(), wrong)
    daemon.feed("grid")
    daemon.switch(1)
    daemon.command("label", "flip", "last", "right")
    set_clock(daemon, "+0")
    daemon.feed("battery")
    daemon.feed("grid")
    flips, samples = daemon.rows("flips"), daemon.rows("samples")
    assert [(row["state"], row["cause"]) for row in flips] == [("battery", "switch"), ("grid", "switch")]
    assert len(samples) == daemon.status().samples
    assert all(began - 1 < float(row["unix_time"]) < time.time() + 1 for row in flips + samples)
    assert [row["state"] for row in samples[:16]] == ["grid"] * 8 + ["battery"] * 8


@needs_faketime
def test_times_that_repeat_across_boots_are_all_kept_and_marked(make_daemon):
    daemon = make_daemon()
    for _ in range(2):
        start(daemon, "@2020-01-01 00:00:00").feed("grid")
        daemon.switch(2)
        daemon.stop()
    flips = daemon.rows("flips")
    assert len({row["id"] for row in flips}) == 4
    assert {row["clock_set"].lower() for row in flips} == {"false"}
    assert len(daemon.rows("samples")) == 48


def test_a_step_long_after_the_start_leaves_earlier_times_alone(monkeypatch):
    steady = [time.time()]
    monkeypatch.setattr(wallclock, "clock_is_set", lambda: True)
    wall = wallclock.WallClock(lambda: steady[0], own_clock=False)
    run = wall.run
    steady[0] += 2 * 3600  # as the wall clock stood still, it has gone back two hours
    assert wall.changed() and wall.follow() is None
    assert wall.now() == pytest.approx(time.time(), abs=1) and wall.run != run


def test_timesyncd_says_when_the_clock_is_set(monkeypatch, tmp_path):
    monkeypatch.setattr(clock, "TIMESYNC", tmp_path)
    wall = wallclock.WallClock(time.time, own_clock=False)
    assert not wall.is_set and not wall.changed()
    (tmp_path / "synchronized").touch()
    assert wall.changed() and wall.follow().clock_set


@needs_faketime
@pytest.mark.parametrize("wrong", ["+400d", "-50y"])
def test_a_run_with_a_wrong_clock_stretches_no_report_and_moves_no_label(make_daemon, wrong):
    daemon = start(make_daemon(), wrong)
    daemon.feed("battery")
    daemon.stop()
    daemon.start().feed("grid")
    assert json.loads(daemon.command("report", "--json"))["total"]["unknown_hours"] < 0.1
    Visitor(daemon.config).post("/labels/now", state="grid")
    assert float(daemon.rows("labels")[0]["unix_end"]) == pytest.approx(time.time(), abs=60)
    assert since_s(daemon) == pytest.approx(time.time(), abs=60)


def since_s(daemon):
    return datetime.fromisoformat(daemon.status().since).timestamp()


@needs_faketime
@pytest.mark.parametrize(("off", "at_boot", "ago_s"), [("-3d", "+0", 0), ("-3d", "-3d", 0), ("-300", "+0", 300)])
def test_since_goes_back_past_a_reboot_but_not_past_days_switched_off(make_daemon, off, at_boot, ago_s):
    """With no battery for its clock, a Pi boots at the time when it was shut down."""
    began, daemon = time.time(), start(make_daemon(), off)
    daemon.feed("grid")
    daemon.stop()
    start(daemon, at_boot).feed("grid")
    set_clock(daemon, "+0")
    daemon.feed("grid")
    assert began - 1 < since_s(daemon) + ago_s < time.time()
