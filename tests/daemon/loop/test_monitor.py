"""The daemon's status, from a loop that is not running."""

import sqlite3
from datetime import datetime

import pytest
from pond_logs import write_config

from pondpower.daemon.config import load_config
from pondpower.daemon.loop import publisher
from pondpower.daemon.loop.housekeeping import Housekeeping
from pondpower.daemon.loop.sampling import Loop
from pondpower.daemon.loop.state import LiveState
from pondpower.daemon.loop.writer import LastRun, Writer
from pondpower.daemon.problems import STOPPED
from pondpower.daemon.store.checkpoint import Checkpoint, commit
from pondpower.daemon.store.database import Damaged
from pondpower.daemon.store.timeline import detected
from pondpower.drivers.reading import Reading, State
from pondpower.models.modelfile import shipped_model

NOON_S = datetime(2027, 3, 1, 12).timestamp()


@pytest.fixture
def loop(tmp_path, monkeypatch):
    checkpoint = Checkpoint(since_s=NOON_S, problems={STOPPED: "the drain stopped"})
    monkeypatch.setattr(Writer, "start", lambda _: LastRun(checkpoint))
    config, silent = load_config(write_config(tmp_path)), publisher.Publisher(None)
    return Loop(config, shipped_model(), Writer(tmp_path, None, Housekeeping(config, silent, lambda: None)), silent)


@pytest.mark.parametrize("error", [sqlite3.OperationalError("disk I/O error"), Damaged("malformed")])
def test_writes_are_failing_for_just_as_long_as_they_do_whatever_the_cause(loop, error):
    connection = loop._writer._connection
    with connection.guarded():
        raise error
    loop.monitor.check()
    assert loop.monitor.status().writes_failing
    connection.wrote()
    loop.monitor.check()
    assert "storage" in loop.monitor.status().problems and not loop.monitor.status().writes_failing
    connection.close()


def test_the_status_tells_a_dismissal_from_a_pump_that_runs(loop):
    assert loop.feedback.dismiss_stop() and loop.monitor.status().stop_dismissed
    loop._live.outlook.runs_on_grid(NOON_S)
    assert not loop.monitor.status().stop_dismissed


def test_times_in_the_status_line_are_written_for_people(loop, monkeypatch):
    said = []
    monkeypatch.setattr(publisher, "notify", said.append)
    loop._live.tracker.state, loop._live.latest = State.GRID, Reading(NOON_S + 60, 26, 0)
    loop.sampler.failures = 1
    loop.monitor.check()
    assert said[0].startswith(
        "STATUS=grid since Mon 01 Mar 2027, 12:00:00; sensor: no reading since Mon 01 Mar 2027, 12:01:00: "
    )


@pytest.mark.parametrize("name", ["sensor_silent", "sensor_wiring"])
def test_a_sensors_problem_is_not_cleared_while_no_reading_comes(loop, monkeypatch, name):
    loop._live.alerts.problems, loop.sampler.silence_s = {name: "before the restart"}, 600
    for now_s in (0, 100):
        monkeypatch.setattr(loop.sampler, "now", lambda now_s=now_s: now_s)
        loop.monitor.check()
    assert loop.monitor.status().problems[name] == "before the restart"


def test_a_sensor_that_quickens_keeps_its_earlier_hours_but_not_its_gaps(loop, db):
    loop._writer.submit = lambda entry: commit(db, entry.batch)
    for loop.sampler.silence_s, times_s in ((35, [*range(0, 700, 7), *range(800, 1500, 7)]), (5, [1494, 1495])):
        for time_s in times_s:
            loop._take(Reading(NOON_S + time_s, 26, 0))
    loop.recorder.flush()
    assert detected(db).known_s(NOON_S, NOON_S + 2000) == 693 + 695


def test_a_silence_that_is_no_longer_set_is_not_taken_for_the_sensors_pace(tmp_path):
    config = load_config(write_config(tmp_path))
    for was_set, silence_s in ((True, 30), (False, 3600)):
        last_run = LastRun(Checkpoint(silence_s=3600, silence_was_set=was_set))
        assert LiveState(config, shipped_model(), last_run).sampler.silence_s == silence_s
