"""The simulated plant obeys its physics, and the `simulated` sensor plays it."""

import math
from dataclasses import replace

import numpy as np
import pytest

from pondpower.drivers.recording import Recording
from pondpower.drivers.sampler import Sampler
from pondpower.drivers.simulator import sensor as simulated
from pondpower.drivers.simulator.plant import POND, START_S
from pondpower.drivers.simulator.readings import simulate, simulate_days
from pondpower.drivers.simulator.sites import random_plant

SLOW_POND = replace(POND, interval_s=10)


def columns(recording):
    return np.array([recording.times, recording.volts, recording.amps, recording.states])


def switches(recording, to):
    return np.flatnonzero((np.diff(recording.states) != 0) & (recording.states[1:] == to)) + 1


def test_a_seed_fixes_every_reading_whole_or_in_pieces():
    whole = simulate(SLOW_POND, 2.5, START_S + 1000)
    pieces = list(simulate_days(SLOW_POND, 2.5, START_S + 1000))
    assert len(pieces) == 3
    assert np.array_equal(columns(whole), columns(Recording.join(pieces)))
    assert (whole.times[0], len(whole)) == (START_S + 1000, 2.5 * 8640)
    assert not np.array_equal(whole.amps, simulate(replace(SLOW_POND, seed=1), 2.5, START_S + 1000).amps)


def test_the_pond_switches_at_its_set_voltages_by_one_pumps_power():
    pond = simulate(replace(POND, interval_s=2, cloudiness=0.01), 4)
    on, off = switches(pond, 1), switches(pond, 0)
    assert len(on) == len(off) == 4
    assert np.ptp(pond.volts[on - 1]) < 0.1 and np.ptp(pond.volts[off - 1]) < 0.1
    assert 24 < pond.volts[off - 1].mean() < pond.volts[on - 1].mean() - 1 < 29
    watts = pond.volts * pond.amps
    assert watts[on + 5] - watts[on - 1] == pytest.approx([-POND.pump_watts] * 4, rel=0.06)
    assert watts[off] - watts[off - 1] == pytest.approx([POND.pump_watts] * 4, rel=0.06)


def test_charge_is_conserved_from_one_cut_off_to_the_next():
    pond = simulate(SLOW_POND, 6)
    first, *_, last = switches(pond, 0)
    amps = pond.amps[first:last]
    assert abs(amps.sum()) < 0.02 * np.abs(amps).sum()


def test_each_kind_of_sensor_sees_the_same_plant_its_own_way():
    net, load, magnitude, discharge = (
        simulate(replace(SLOW_POND, measures=kind), 2) for kind in ("net", "load", "magnitude", "discharge")
    )
    assert np.array_equal(magnitude.amps, np.abs(net.amps))
    assert np.array_equal(discharge.amps, np.minimum(net.amps, 0))
    assert np.array_equal(load.amps < -3, net.states == 1)


@pytest.mark.parametrize("seed", range(24))
def test_random_plants_give_possible_readings(seed):
    plant = replace(random_plant(seed), glitches_a_day=0)
    recording = simulate(plant, 2)
    assert (np.diff(recording.times) > 0).all()
    assert np.median(np.diff(recording.times)) == pytest.approx(plant.interval_s, rel=0.05)
    assert 6 < recording.volts.min() < recording.volts.max() < 62
    assert np.abs(recording.amps).max() < 1000


def sampled(**settings):
    """Everything that the sensor gives through the real sampler, with the problems that it met."""
    settings = simulated.Settings(kind="simulated", measures="net", start=START_S, interval_s=10, speed=0, **settings)
    sampler, readings, problems = Sampler(settings, sleep=lambda seconds: None), [], set()
    while not sampler.finished:
        readings += sampler.read()
        problems.add(sampler.problem)
    return np.array(readings), " ".join(filter(None, problems))


def test_the_sensor_plays_the_plant_and_ends():
    readings, problems = sampled(days=1, seed=3)
    assert np.array_equal(readings.T, columns(simulate(replace(SLOW_POND, seed=3), 1))[:3])
    assert not problems


@pytest.mark.parametrize(
    ("fault", "sign"), [("corrupt", "corrupt"), ("nan", "nan A"), ("spike", "65535 V"), ("unplug", "unplugged")]
)
def test_a_fault_is_reported_and_the_pond_goes_on(fault, sign):
    readings, problems = sampled(days=1, faults=(fault,))
    assert sign in problems
    assert np.isfinite(readings).all() and readings[:, 1].max() < 30
    assert len(readings) > 8600 and np.diff(readings[:, 0]).min() == 10


def test_a_gap_loses_readings():
    assert np.diff(sampled(days=1, faults=("gap",))[0][:, 0]).max() > 600


def test_speed_sets_the_pace(monkeypatch):
    now_s = [0.0]
    monkeypatch.setattr(simulated.time, "monotonic", lambda: now_s[0])
    monkeypatch.setattr(simulated.time, "sleep", lambda seconds: now_s.append(now_s.pop() + seconds))
    for speed in (2, 5000):
        sensor = simulated.Settings(kind="simulated", measures="net", start=START_S, interval_s=10, speed=speed).open()
        began_s = now_s[0]
        readings = [reading for _ in range(500) for reading in sensor.read()]
        assert math.isclose(readings[-1].time_s - START_S, (now_s[0] - began_s) * speed, rel_tol=0.02)
