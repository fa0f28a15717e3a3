"""Ordinary things that a site does, with no labels."""

from dataclasses import replace

import numpy as np
import pytest

from pondpower.drivers.durations import DAY_S
from pondpower.drivers.simulator.plant import POND, START_S
from pondpower.drivers.simulator.readings import simulate
from pondpower.drivers.simulator.sites import random_plant
from pondpower.models.detector import Detector
from pondpower.models.evaluation import score
from pondpower.models.inputs.stream import InputStream
from pondpower.models.modelfile import shipped_model
from pondpower.models.options import TrainingOptions
from pondpower.models.train import train

SLOW_POND = replace(POND, seed=7, interval_s=10)


def answers(log):
    return Detector(shipped_model()).run(log.times, log.volts, log.amps)


def wrong_minutes(log):
    return score(log.times, log.states, answers(log)[0]).wrong_min_a_day


@pytest.mark.parametrize(
    ("rows", "volts", "amps"),
    [(3, 630, 0), (360, 630, 0), (360, -24, 0), (2, 0, -320), (30, -1.2, -60), (360, -1.2, -60), (360, 1, 80)],
    ids=["a wild moment", "a wild hour", "a dead hour", "wild amps", "a kettle", "a heater", "a charger"],
)
def test_a_bad_hour_moves_no_scale_and_spoils_no_later_day(rows, volts, amps):
    clean = simulate(SLOW_POND, 7)
    spoiled, first = replace(clean, volts=clean.volts.copy(), amps=clean.amps.copy()), 3 * 8640 + 7000
    spoiled.volts[first : first + rows] += volts
    spoiled.amps[first : first + rows] += amps
    before, after = (
        InputStream((), "net").knowledge(part.times, part.volts, part.amps)[0]
        for part in (clean[: 4 * 8640], spoiled[: 4 * 8640])
    )
    assert (after.pump, after.sag) == pytest.approx((before.pump, before.sag), rel=0.1)
    assert (after.low, after.high) == pytest.approx((before.low, before.high), rel=0.02)
    assert np.count_nonzero((answers(spoiled)[0] != answers(clean)[0])[4 * 8640 :]) < 60


def test_ten_readings_a_second_are_as_good_as_one():
    log = simulate(replace(POND, seed=3, interval_s=0.1), 2)
    assert wrong_minutes(log) < wrong_minutes(log[::10]) + 3


def test_a_ten_watt_pump():
    assert wrong_minutes(simulate(replace(SLOW_POND, pump_watts=10, noise_amps=0.003, resolution_amps=0.001), 5)) < 8


def test_a_hand_on_the_switch_in_sunshine_is_followed_within_three_readings():
    states = np.arange(300) // 30 % 2
    noise = np.random.default_rng(0).normal(0, 0.03, 300)
    log = simulate(POND, 300 / DAY_S, START_S + 10 * 3600)
    said = answers(replace(log, volts=26.9 - 0.33 * states + noise / 4, amps=15 - 7.6 * states + noise))[0]
    assert said[33::30].tolist() == states[33::30].tolist()


def test_a_full_battery_at_a_first_start_is_an_open_question():
    full = simulate(replace(POND, start_charge=1, cloudiness=0.01), 0.01, START_S + 12 * 3600)
    assert np.abs(full.amps).max() < 1 and full.states.all()
    assert answers(full)[1].min() > 0.2


@pytest.mark.parametrize(("kind", "most_wrong"), [("bench", 10), ("backup", 20), ("off grid", 50), ("hybrid", 70)])
def test_other_kinds_of_site(kind, most_wrong):
    plants = (replace(random_plant(10**7 + seed, kind=kind), interval_s=30) for seed in range(9))
    assert np.median([wrong_minutes(simulate(plant, 6)) for plant in plants]) < most_wrong


def test_probabilities_mean_what_they_say():
    plants = (random_plant(2 * 10**7 + seed) for seed in range(300))
    logs = [simulate(plant, 5) for plant in plants if plant.interval_s >= 10]
    rows = [np.array([answers(log)[1], log.states])[:, :: len(log) // 700] for log in logs]  # as many from each
    beliefs, truth = np.concatenate(rows, axis=1)
    for low, high in (0, 0.01), (0.01, 0.2), (0.2, 0.8), (0.8, 0.99), (0.99, 1):
        within = (beliefs >= low) & (beliefs <= high)
        assert truth[within].mean() == pytest.approx(beliefs[within].mean(), abs=0.005 + (high - low) / 6)


@pytest.mark.parametrize("trained", [False, True])
def test_hours_held_on_the_grid_are_followed_even_by_a_model_whose_days_had_none(trained):
    pond = replace(POND, seed=9, interval_s=5, capacity_h=14, cloud_edge_s=60)
    model = train(simulate(pond, 4), TrainingOptions()).model if trained else shipped_model()
    log = simulate(replace(pond, holds_a_day=0.7), 16)
    held = (log.states == 0) & (log.volts > 28)
    said = Detector(model).run(log.times, log.volts, log.amps)[0]
    assert held.sum() * 5 > 10 * 3600 and np.mean(said[held] == 0) > 0.75
