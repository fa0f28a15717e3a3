"""The daemon teaches itself, with no command and no systemd."""

import json
import time
from dataclasses import replace

import numpy as np
import pytest
from brokers import wait_for
from daemons import order
from stores import fill

from pondpower.daemon.access import open_store
from pondpower.daemon.learning import registry
from pondpower.daemon.learning.settling import settle_history
from pondpower.daemon.reports.imports import import_days
from pondpower.drivers.simulator.plant import POND
from pondpower.drivers.simulator.readings import simulate
from pondpower.models.detector import Detector


def test_an_unsigned_sensor_says_that_it_is_learning_and_then_works(make_daemon, tmp_path):
    daemon = make_daemon(sensor='kind = "lines"\nmeasures = "magnitude"\nport = "tty"')
    pond = simulate(replace(POND, measures="magnitude", interval_s=10), 6, (time.time() // 86400 - 3) * 86400)
    past = pond[: 5 * 4320]
    import_days(daemon.data_dir, tmp_path / "log", iter([replace(past, states=past.states * 0 - 1)]), "magnitude")
    daemon.start().feed("grid")
    assert "learning" in wait_for(lambda: daemon.status().problems.get("model"))
    wait_for(lambda: "Now using a new model" in daemon.log, 240, "a model of its own")
    wait_for(lambda: "model" not in daemon.status().problems)
    daemon.feed("grid")
    assert daemon.status().source != "unknown"
    hours = json.loads(daemon.command("report", "--json"))["total"]["battery_hours"]
    assert hours == pytest.approx(past.states.sum() / 360, abs=0.5)
    said, _ = Detector(registry.in_use(daemon.data_dir)[0]).run(pond.times, pond.volts, pond.amps)
    assert np.mean((said == pond.states)[len(past) :]) > 0.97


def test_a_doubted_flip_is_put_to_the_phone_once(make_daemon, broker, subscriber):
    daemon, topic = make_daemon(broker.port), "pondpower/pond/question"
    with open_store(daemon.data_dir) as db:
        fill(db, 48, battery=[(6, 18), (30, 42)], detected=[(6, 18), (31, 42)], interval_s=60)
        settle_history(db, "net", time.time())
    daemon.start()
    wait_for(lambda: daemon.status().broker == "connected")
    daemon.command("review", "--list")
    [question] = wait_for(lambda: subscriber.objects(topic))
    assert (question["id"], question["no"]) == (3, "already") and "60 min earlier" in question["why"]
    assert order(subscriber, action="answer", id=1, verdict="right")["ok"]
    assert "Accuracy   Over 2 recent days" in daemon.command("status")
    assert len(subscriber.objects(topic)) == 1
