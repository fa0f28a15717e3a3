"""The loop's parts that need no process: alerts, the backlog and the truth topic."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from pondpower.daemon import config
from pondpower.daemon.control import LatestReading
from pondpower.daemon.labelling.truth import TruthCollector, TruthInterval, read_truth
from pondpower.daemon.loop import backlog, publisher
from pondpower.daemon.loop.alerts import Alerts
from pondpower.daemon.store.blocks import Samples
from pondpower.daemon.store.checkpoint import Checkpoint, SampleBatch
from pondpower.daemon.store.flips import Flip
from pondpower.drivers.reading import Reading, State


def watch(alerts, seconds, volts, state=State.BATTERY, flips_every_s=0, start_s=0, **evidence):
    changes = []
    for now_s in range(start_s, start_s + seconds, 10):
        alerts.see(Reading(now_s, volts(now_s), -3), state, 10, bool(flips_every_s and now_s % flips_every_s == 0))
        changes += alerts.update(now_s, 23.0, **evidence).items()
    return changes


def test_a_voltage_hovering_at_the_limit_raises_one_alert_with_its_evidence():
    alerts = Alerts(config.Alerts(), Checkpoint())
    assert not watch(alerts, 3000, lambda now_s: 22.5 if now_s % 600 < 200 else 24)
    changes = watch(alerts, 9000, lambda now_s: 22.9 if now_s % 1000 < 500 else 23.1, start_s=3000)
    assert changes == [("battery_low", "22.90 V, under 23.00 V for 5 min")]
    assert watch(alerts, 400, lambda _: 25, start_s=12000) == [("battery_low", None)]


def test_rapid_switching_is_raised_once_and_cleared():
    alerts = Alerts(config.Alerts(), Checkpoint())
    assert watch(alerts, 9000, lambda _: 25, flips_every_s=300) == [("rapid_switching", "10 switches within an hour")]
    assert watch(alerts, 3600, lambda _: 25, start_s=9000) == [("rapid_switching", None)]


def test_days_on_the_grid_and_a_frozen_reading_count_across_a_restart():
    settings = config.Alerts(no_battery_days=1, frozen_hours=20)
    alerts = Alerts(settings, Checkpoint())
    assert dict(watch(alerts, 80000, lambda _: 25, State.GRID)) == {"sensor_frozen": "exactly 25 V and -3 A for 20 h"}
    again = Alerts(settings, Checkpoint(problems=alerts.problems, grid_s=alerts.grid_s, frozen_s=alerts.frozen_s))
    assert list(dict(watch(again, 8000, lambda _: 25, State.GRID))) == ["no_battery_time"]


def test_rapid_switching_outlasts_a_restart_and_one_low_reading_before_a_silence_is_no_low_battery():
    alerts = Alerts(config.Alerts(), Checkpoint(problems={"rapid_switching": "10 switches within an hour"}))
    assert not watch(alerts, 3600, lambda _: 25)
    assert watch(alerts, 20, lambda _: 25, start_s=3600) == [("rapid_switching", None)]
    assert dict(watch(alerts, 900, lambda _: 22, start_s=4000, sensor_silent="gone")) == {"sensor_silent": "gone"}


def test_a_brief_silence_raises_nothing():
    alerts = Alerts(config.Alerts(), Checkpoint())
    assert not watch(alerts, 20, lambda _: 25, sensor_silent="gone")
    assert not watch(alerts, 20, lambda _: 25, start_s=20, sensor_silent=None)
    assert watch(alerts, 90, lambda _: 25, start_s=40, sensor_silent="gone") == [("sensor_silent", "gone")]


def test_a_full_backlog_sheds_samples_before_flips():
    waiting = backlog.Backlog()
    minute = backlog.Entry(SampleBatch(Samples(np.zeros((5, 60), np.int64)), 1, 5, True, Checkpoint()))
    for number in range(1, 5001):
        waiting.add(replace(minute, flip=number if number % 100 == 0 else None))
    assert waiting.weight <= backlog.MAX_WEIGHT and waiting.flips() == list(range(100, 5001, 100))
    with pytest.raises(OSError), waiting.taking():
        raise OSError
    with waiting.taking() as entries:
        assert sum(len(entry.batch.samples) for entry in entries) + waiting.samples_lost == 5000 * 60
    assert not waiting.weight


@pytest.mark.parametrize(
    ("settings", "payload", "state"),
    [
        ({}, b" Battery\n", State.BATTERY),
        ({"battery": ("OFF",), "grid": ("ON",)}, b"on", State.GRID),
        ({"json_key": "mode", "battery": ("1",)}, b'{"mode": 1}', State.BATTERY),
        ({"grid_above": 20}, b"180.5", State.GRID),
        ({"grid_above": 20}, b"unavailable", State.UNKNOWN),
        ({}, b"\xff", State.UNKNOWN),
    ],
)
def test_truth_payloads(settings, payload, state):
    assert read_truth(config.Truth(topic="t", **settings), payload) == state


def test_the_truth_labels_only_while_it_is_fresh():
    collector = TruthCollector(fresh_s=60)
    collector.hear(State.GRID, 0)
    collector.hear(State.GRID, 50)
    assert not collector.take(100, everything=False)
    collector.hear(State.BATTERY, 500)
    assert collector.take(500, everything=False) == [TruthInterval(0, 50, 110, State.GRID, State.UNKNOWN)]


def test_rapid_flips_do_not_starve_the_watchdog(monkeypatch):
    said, now_s = [], [0]
    monkeypatch.setattr(publisher, "notify", said.append)
    monkeypatch.setattr(publisher, "time", SimpleNamespace(monotonic=lambda: now_s[0]))
    speaker = publisher.Publisher(None)
    for now_s[0] in range(0, 60, 5):
        state = State(now_s[0] % 2)
        speaker.source(state)
        speaker.flipped(Flip(1, 0, state, 26, 0, 1, "m", "switch", 26, 0, 1), LatestReading())
        speaker.heartbeat_due()
    assert said.count("WATCHDOG=1") == 6
