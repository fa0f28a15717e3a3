"""The forecast and the alarm for a stopped pump, as the daemon keeps and shows them."""

import copy
import json
import re
from datetime import datetime
from pathlib import Path

import pytest
from brokers import wait_for
from daemons import STATUS, order
from pages import Visitor
from plain_pond import PUMP_AMPS, evening_s, jammed, until, write
from pond_logs import import_file, records
from stores import at, fill

from pondpower.daemon.config import parse_config
from pondpower.daemon.control import DaemonStatus
from pondpower.daemon.labelling.truth import TruthCollector
from pondpower.daemon.loop.outlook import Outlook, SiteHabits
from pondpower.daemon.loop.recall import Recall
from pondpower.daemon.problems import STOPPED
from pondpower.daemon.reports import status
from pondpower.daemon.store.checkpoint import Checkpoint
from pondpower.drivers.reading import Reading, State
from pondpower.models.forecast.to_grid import Forecaster

PLUG = {"mqtt": {}, "truth": {"topic": "plug", "grid_above": 20}}
EVIDENCE = r"the drain stopped at 2\d\.\d+ V; it usually goes to the grid at 2\d\.\d+ V"
REPLAY = 'kind = "replay"\nmeasures = "net"\nfile = "log.csv"\nspeed = 1000000'


def new_outlook(**tables):
    return Outlook(parse_config({"sensor": {"kind": "simulated", "measures": "net"}, **tables}, Path()), Checkpoint())


def feed(outlook, start_s, minutes, amps, state, plug=None):
    """Returns what the plug's messages may be stored as."""
    stored = set()
    for time_s in range(int(start_s), int(start_s) + 60 * minutes, 30):
        outlook.see(reading := Reading(time_s, 25.5, amps), state)
        if plug is not None:
            stored.add(outlook.hear_truth(plug, time_s, reading, state))
    return stored


@pytest.fixture(scope="module")
def after_a_jam():
    outlook, pond = new_outlook(), jammed()
    for *reading, state in zip(
        *(part.tolist() for part in (pond.times, pond.volts, pond.amps, pond.states)), strict=True
    ):
        outlook.see(Reading(*reading), state)
    return outlook


@pytest.fixture
def stopped(after_a_jam):
    return copy.deepcopy(after_a_jam)


def test_a_stop_has_its_evidence_and_no_forecast_until_the_pump_runs(stopped):
    assert re.fullmatch(EVIDENCE, stopped.evidence)
    assert stopped.forecast(State.BATTERY, evening_s() + 600) == (None, False)
    feed(stopped, evening_s() + 600, 5, -PUMP_AMPS, State.BATTERY)
    assert stopped.evidence is None


def test_a_dismissal_holds_until_the_pump_runs(stopped):
    assert stopped.dismiss() and not stopped.dismiss()
    feed(stopped, evening_s() + 600, 60, -0.08, State.GRID)
    assert stopped.dismissed and stopped.evidence is None
    feed(stopped, evening_s() + 4200, 5, -PUMP_AMPS, State.BATTERY)
    assert not stopped.dismissed


def test_word_that_it_runs_on_the_grid_explains_a_stop(stopped):
    stopped.runs_on_grid(evening_s() + 600)
    feed(stopped, evening_s() + 600, 30, -0.08, State.GRID)
    assert stopped.evidence is None


def test_with_a_plug_no_draw_on_either_side_is_a_stop_and_no_label():
    outlook = new_outlook(**PLUG, pump={"watts": [95] * 3 + [180] * 9})
    assert feed(outlook, 6000, 10, -0.05, State.GRID, plug=State.GRID) == {State.GRID}
    assert feed(outlook, 6600, 6, -0.05, State.GRID, plug=State.BATTERY) == {State.UNKNOWN}
    assert "smart plug" in outlook.evidence
    feed(outlook, 6960, 1, -0.05, State.GRID, plug=State.GRID)
    assert outlook.evidence is None
    assert feed(outlook, 7020, 20, -PUMP_AMPS, State.BATTERY, plug=State.BATTERY) == {State.BATTERY}
    assert outlook.evidence is None


@pytest.mark.parametrize("winter_watts", [180, 0])
def test_months_with_the_pump_off_do_not_make_standby_look_like_the_pump(winter_watts):
    outlook = new_outlook(**PLUG, pump={"watts": [winter_watts] * 3 + [180] * 9})
    feed(outlook, 6000, 10, -0.4, State.GRID, plug=State.GRID)
    assert feed(outlook, 6600, 6, -0.4, State.GRID, plug=State.BATTERY) == {State.UNKNOWN}
    assert "smart plug" in outlook.evidence


def test_a_clock_that_steps_back_does_not_silence_the_alarm():
    outlook, ahead_s = new_outlook(**PLUG), 10**8
    feed(outlook, ahead_s, 2, -0.05, State.GRID, plug=State.GRID)
    outlook.start_recall()
    feed(outlook, 6000, 2, -0.05, State.GRID)
    outlook.take_up(SiteHabits("net"))
    feed(outlook, 6120, 6, -0.05, State.GRID, plug=State.BATTERY)
    assert outlook.evidence and outlook.on_grid_s == 6000


def test_a_fault_in_the_forecast_stops_neither_the_sampling_nor_the_writer(db, monkeypatch, caplog):
    monkeypatch.setattr(Forecaster, "update", lambda *_, **__: 1 / 0)
    feed(new_outlook(), 6000, 2, -PUMP_AMPS, State.BATTERY)
    fill(db, 1, [(0, 1)])
    recalled = []
    Recall("net", at(1), lambda _: True, recalled.append)(db)
    assert recalled[0] and caplog.text.count("The forecast failed") == 2


def test_a_plugs_label_ends_where_the_pump_stopped():
    truth = TruthCollector(600)
    for time_s in range(1000, 1900, 100):
        truth.hear(State.BATTERY, time_s)
    truth.take_back(1400)
    assert [(part.start_s, part.end_s, part.state) for part in truth.take(1900, True)] == [(1000, 1400, State.BATTERY)]


def test_imported_history_gives_the_daemon_a_forecast_at_once(tmp_path, make_daemon, broker, subscriber):
    pond, daemon = until(evening_s()), make_daemon(broker.port, sensor=REPLAY)
    import_file(daemon.data_dir, write(tmp_path / "past.csv", pond[:-60]))
    write(tmp_path / "log.csv", pond[-60:])
    assert daemon.start().process.wait(60) == 0
    said = wait_for(lambda: [found["to_grid_at"] for found in subscriber.objects(STATUS) if found["to_grid_at"]])
    assert len(said) <= 4  # in half an hour
    assert datetime.fromisoformat(said[-1]).timestamp() == pytest.approx(evening_s() + 5400, abs=600)


def test_classify_adds_the_forecast(tmp_path, pondpower):
    path = write(tmp_path / "log.csv", until(evening_s()))
    first, *_, last = records(pondpower("classify", path, "--forecast").stdout)
    assert first["to_grid_at"] == ""
    assert datetime.fromisoformat(last["to_grid_at"]).timestamp() == pytest.approx(evening_s() + 5400, abs=600)


def test_a_stop_outlives_a_restart_and_so_does_its_dismissal(tmp_path, make_daemon, broker, subscriber):
    pond, daemon = jammed(12), make_daemon(broker.port, sensor=REPLAY)
    import_file(daemon.data_dir, write(tmp_path / "past.csv", pond[:-60]))
    write(tmp_path / "log.csv", pond[-60:])
    assert daemon.start().process.wait(60) == 0
    daemon.config.write_text(
        daemon.config.read_text().replace(REPLAY, 'kind = "lines"\nmeasures = "net"\nport = "tty"')
    )
    daemon.start().feed("grid")
    assert re.fullmatch(EVIDENCE, daemon.status().problems[STOPPED])
    owner = Visitor(daemon.config)
    assert "Pump may be stopped" in owner.get("/")
    assert "Pump may be stopped" not in owner.post("/now/dismiss")
    assert "no warning" in order(subscriber, action="dismiss")["message"]
    daemon.stop()
    daemon.start().feed("grid")
    assert STOPPED not in daemon.status().problems
    assert "no warning" in daemon.command("dismiss")


def test_the_forecast_is_on_the_page_and_in_the_metrics(tmp_path, make_daemon, monkeypatch):
    due = datetime(2026, 6, 6, 22, 41).astimezone()
    found = DaemonStatus(
        now=due.timestamp() - 3600,
        source="battery",
        since="2026-06-06T09:00:00+00:00",
        to_grid_at=due.isoformat(),
        model="m",
        sensor="ok",
        broker="not configured",
    )
    monkeypatch.setattr(status, "ask_daemon", lambda *_: found)
    owner = Visitor(make_daemon().config)
    assert "On battery until about 22:40" in owner.get("/")
    assert json.loads(owner.get("/api/status"))["to_grid_at"] == due.isoformat()
    metrics = owner.client.get("/metrics").text
    assert float(re.search(r"(?m)^\w+to_grid_timestamp_seconds\S* (.+)", metrics)[1]) == due.timestamp()
    found.to_grid_at, found.lasts_the_night = None, True
    assert "should last the night" in owner.get("/")
