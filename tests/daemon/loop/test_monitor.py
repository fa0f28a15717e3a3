"""The daemon's status, from a loop that is not running."""

import sqlite3
from datetime import datetime

import pytest
from pond_logs import write_config

from pondpower.daemon.config import load_config
from pondpower.daemon.loop import publisher
from pondpower.daemon.loop.housekeeping import Housekeeping
from pondpower.daemon.loop.sampling import Loop
from pondpower.daemon.loop.writer import LastRun, Writer
from pondpower.daemon.problems import STOPPED
from pondpower.daemon.store.checkpoint import Checkpoint
from pondpower.daemon.store.database import Damaged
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
