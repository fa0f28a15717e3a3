"""Hindsight: the source as it looks afterwards."""

import tracemalloc
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pondpower.drivers.reading import MAX_AMPS, MAX_VOLTS
from pondpower.drivers.recording import Recording
from pondpower.drivers.simulator.plant import POND, START_S
from pondpower.drivers.simulator.readings import simulate, simulate_days
from pondpower.drivers.simulator.sites import random_plant
from pondpower.models import hindsight
from pondpower.models.detector import Detector
from pondpower.models.evaluation import pooled, score
from pondpower.models.hindsight import settle
from pondpower.models.modelfile import shipped_model
from pondpower.models.training.teaching import periods_with_hindsight

SLOW_POND = replace(POND, seed=6, interval_s=20)


def settled(parts, measures="net"):
    pieces = list(settle(parts, measures))
    assert np.array_equal(Recording.join(piece.readings for piece in pieces).times, Recording.join(parts).times)
    return np.concatenate([[piece.states, piece.probabilities] for piece in pieces], axis=1)


def test_it_beats_the_live_answer_on_plants_that_neither_saw():
    logs = [simulate(replace(random_plant(10**7 + seed), interval_s=30), 6) for seed in range(30)]
    live = pooled(
        [score(log.times, log.states, Detector(shipped_model()).run(log.times, log.volts, log.amps)[0]) for log in logs]
    )
    later = pooled([score(log.times, log.states, settled([log])[0].astype(np.int8)) for log in logs])
    assert later.wrong_min_a_day < 0.8 * live.wrong_min_a_day


def test_the_evenings_drain_settles_what_a_full_battery_hid_at_noon():
    log = simulate(replace(SLOW_POND, start_charge=1, cloudiness=0.01), 2, START_S + 12 * 3600)
    assert np.abs(log.amps[:200]).max() < 1
    assert settled([log])[1][:200].min() > 0.8


@pytest.mark.parametrize(("measures", "sign"), [("net", 1), ("load", -1), ("magnitude", 1), ("discharge", -1)])
def test_it_serves_every_kind_of_sensor(measures, sign):
    log = simulate(replace(SLOW_POND, measures=measures), 6)
    said = settled([replace(log, amps=sign * log.amps)], measures)[0].astype(np.int8)
    assert score(log.times, log.states, said).wrong_min_a_day < 3


def test_the_answers_do_not_depend_on_how_the_readings_were_divided():
    log, edges = simulate(SLOW_POND, 5), [0, 1, 1, 700, 4320, 4321, 20000, None]
    assert np.array_equal(settled([log]), settled([log[first:last] for first, last in pairwise(edges)]))


def test_memory_does_not_grow_with_the_log():
    def peak_bytes(days):
        tracemalloc.start()
        assert sum(len(piece.states) for piece in settle(simulate_days(SLOW_POND, days), "net")) == days * 4320
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak_bytes(40) < 1.2 * peak_bytes(8)


def test_a_spell_on_the_grid_in_which_the_battery_drains_is_in_doubt_and_is_not_taught(monkeypatch):
    pond = simulate(replace(POND, interval_s=60), 3)
    unlabelled = replace(pond, states=np.full(len(pond), -1, np.int8))
    assert 0.5 not in settled([pond])[1]
    monkeypatch.setattr(hindsight, "_decide", lambda probabilities, *_: np.zeros(len(probabilities), np.int8))
    assert set(settled([pond])[1]) == {0.5}
    assert set(periods_with_hindsight([unlabelled], "net")[0].readings.states) == {-1}


def test_no_readings_give_no_answers():
    assert not list(settle([], "net"))


@given(st.lists(st.tuples(st.floats(0, 4e9), st.floats(-1, MAX_VOLTS), st.floats(-MAX_AMPS, MAX_AMPS)), min_size=1))
@pytest.mark.filterwarnings("error")
def test_any_valid_readings_give_a_state_and_a_probability(rows):
    states, probabilities = settled([Recording(*np.array(sorted(rows)).T, np.full(len(rows), -1, np.int8))])
    assert set(states) <= {0, 1} and ((probabilities >= 0) & (probabilities <= 1)).all()
