"""The detector's promises: blocks equal steps, nothing peeks ahead, and memory carries over."""

import json
import subprocess
import sys
import zlib
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pondpower.drivers.reading import MAX_AMPS, MAX_VOLTS, State
from pondpower.drivers.simulator.plant import POND, START_S
from pondpower.drivers.simulator.readings import simulate
from pondpower.drivers.simulator.sites import random_plant
from pondpower.models.detector import Detector
from pondpower.models.evaluation import score
from pondpower.models.mlp import Network
from pondpower.models.modelfile import Model, shipped_model
from pondpower.models.options import TrainingOptions
from pondpower.models.train import train

SHIPPED = shipped_model()
DAYS = simulate(replace(POND, interval_s=10, seed=4, gaps_a_day=1), 4)


@pytest.fixture(scope="module")
def models():
    return {
        "shipped": SHIPPED,
        "tuned": train(DAYS, TrainingOptions()).model,
        "plain": train(DAYS, TrainingOptions(inputs="plain", activation="tanh", epochs=5)).model,
        "perceptron": train(DAYS, TrainingOptions(hidden=(), epochs=2)).model,
    }


def run(detector, recording):
    return detector.run(recording.times, recording.volts, recording.amps)


def steps(detector, recording):
    rows = zip(recording.times.tolist(), recording.volts.tolist(), recording.amps.tolist(), strict=True)
    return np.array([detector.step(*row) for row in rows]).T


@pytest.mark.parametrize("name", ["shipped", "tuned", "plain", "perceptron"])
def test_steps_and_blocks_can_be_mixed(models, name):
    states, beliefs = run(Detector(models[name]), DAYS)
    detector, edges = Detector(models[name]), [0, 3, 4, 5000, 5001, 5001 + 70, 9000, 23000, len(DAYS)]
    parts = [(steps, run)[i % 2](detector, DAYS[edges[i] : edges[i + 1]]) for i in range(len(edges) - 1)]
    mixed = np.concatenate(parts, axis=1)
    assert np.array_equal(mixed[0], states)
    assert mixed[1] == pytest.approx(beliefs, abs=1e-3)


def test_no_answer_depends_on_a_later_reading():
    states, beliefs = run(Detector(SHIPPED), DAYS)
    for cut in [0, 1, *np.flatnonzero(np.diff(DAYS.states))[:4] + 1]:
        early_states, early_beliefs = run(Detector(SHIPPED), DAYS[:cut])
        assert np.array_equal(early_states, states[:cut])
        assert early_beliefs == pytest.approx(beliefs[:cut], abs=1e-4)


@pytest.mark.parametrize("interval_s", [0.001, 1, 10, 300])
@pytest.mark.parametrize(("volts", "amps"), [(11.8, 7.6), (13.4, 14), (24, 4), (26.5, 8), (29.5, 7), (48, 4), (56, 9)])
@pytest.mark.parametrize("first", [State.GRID, State.BATTERY])
def test_it_settles_in_five_readings_and_follows_a_step_in_three(interval_s, volts, amps, first):
    for sag in (0, 0.02):
        detector, time_s = Detector(SHIPPED), START_S
        for turn, length in enumerate([8, 6, 5, 40, 5, 400, 400, 5]):
            state = (first + turn) % 2
            times = time_s + interval_s * np.arange(1, length + 1)
            said = detector.run(times, np.full(length, volts * (1 - sag * state)), np.full(length, -amps * state))[0]
            assert (said[2 if turn else 4 :] == state).all(), (sag, turn)
            time_s = times[-1]


@pytest.mark.parametrize("name", ["shipped", "tuned"])
@pytest.mark.parametrize("volts", [24.5, 26.5, 29])
def test_an_owner_can_try_it_out_after_days_of_running(models, name, volts):
    detector = Detector(models[name])
    run(detector, DAYS)
    for turn in range(6):
        state = 1 - turn % 2
        said = [
            detector.step(DAYS.times[-1] + 8 * turn + i + 1, volts - 0.3 * state, -7.5 * state)[0] for i in range(8)
        ]
        assert said[2:] == [state] * 6


@pytest.mark.parametrize("sign", [1, -1])
def test_a_load_shunt_works_either_way_round(sign):
    load = simulate(replace(POND, interval_s=10, measures="load"), 3)
    said, _ = Detector(SHIPPED, "load").run(load.times, load.volts, sign * load.amps)
    assert score(load.times, load.states, said)[:3] == pytest.approx((0, 0, 1), abs=0.3)


@pytest.mark.parametrize("measures", ["magnitude", "discharge"])
def test_a_sensor_that_the_model_does_not_serve_is_unknown(measures):
    detector = Detector(SHIPPED, measures, memory=after(DAYS[:100]).memory())
    assert detector.step(0, 25, -8)[0] is State.UNKNOWN
    assert (run(detector, DAYS[:50])[0] == State.UNKNOWN).all()


def test_the_shipped_model_follows_ponds_that_it_never_saw():
    ponds = [simulate(replace(random_plant(10**7 + n, kind="pond"), interval_s=10), 5) for n in range(40)]
    scores = [score(pond.times, pond.states, run(Detector(SHIPPED), pond)[0])[:3] for pond in ponds]
    wrong, false, caught = np.median(scores, axis=0)
    assert wrong < 15 and false < 1.5 and caught > 0.85


def after(recording, model=SHIPPED):
    detector = Detector(model)
    run(detector, recording)
    return detector


def test_restarts_and_model_swaps_cause_no_false_flip(models):
    memory, said = after(DAYS[:10000]).memory(), []
    for turn, first in enumerate(range(10000, len(DAYS), 311)):
        text = json.dumps(memory)
        assert len(zlib.compress(text.encode())) <= 1400  # it is written to the card every minute
        detector = Detector(models[("shipped", "tuned")[turn % 2]], memory=json.loads(text))
        said += run(detector, DAYS[first : first + 311])[0].tolist()
        memory = detector.memory()
    assert score(DAYS.times[10000:], DAYS.states[10000:], np.array(said))[1:4] == (0, 1, 0)


def test_a_restart_changes_no_answer():
    cut = np.flatnonzero((DAYS.states == 1) & (DAYS.amps > 3))[300]  # where one reading alone would say grid
    states, beliefs = run(Detector(SHIPPED, memory=after(DAYS[:cut]).memory()), DAYS[cut:])
    whole = run(Detector(SHIPPED), DAYS)
    assert np.array_equal(states, whole[0][cut:])
    assert beliefs == pytest.approx(whole[1][cut:], abs=1e-3)


def test_unusable_memory_is_ignored():
    good = after(DAYS[:5000]).memory()
    spoiled = [[*good[:i], bad, *good[i + 1 :]] for i in (0, 1, 2, 3) for bad in (-5.0, None, "x", [], 10**400, np.nan)]
    fresh = Detector(SHIPPED).step(0, 26, 3)
    for memory in ["text", 7, {}, [], [None, 1, None], good[:-1], [*good, 1.0], Detector(SHIPPED).memory(), *spoiled]:
        assert Detector(SHIPPED, memory=memory).step(0, 26, 3) == fresh


@given(st.lists(st.tuples(st.floats(0, 1e11), st.floats(-1, MAX_VOLTS), st.floats(-MAX_AMPS, MAX_AMPS)), min_size=1))
@pytest.mark.filterwarnings("error")
def test_any_valid_readings_in_any_order_give_a_probability(rows):
    one, block = Detector(SHIPPED), Detector(SHIPPED)
    assert all(0 <= one.step(*row)[1] <= 1 for row in rows)
    beliefs = block.run(*np.array(rows).T)[1]
    assert ((beliefs >= 0) & (beliefs <= 1)).all()
    assert len(json.dumps(one.memory(), allow_nan=False)) <= 4000


@pytest.mark.parametrize("jump_s", [-400 * 86400, -3600, 7200, 30 * 86400])
def test_it_goes_on_after_the_clock_jumps(jump_s):
    detector, later = after(DAYS[:17000]), DAYS[17000:]
    said = detector.run(later.times + jump_s, later.volts, later.amps)[0]
    assert np.array_equal(said[:1000], later.states[:1000])  # the jump itself flips nothing
    assert score(later.times, later.states, said).caught == 1


def test_doubt_that_lasts_changes_the_state_and_brief_doubt_does_not():
    inputs = SHIPPED.inputs[:2]
    leaning = Model(Network((2, 4), "relu", np.array([0] * 8 + [3, 2, -20, -20], np.float32)), inputs, threshold=0.9)
    detector = Detector(leaning, memory=after(DAYS[:100]).memory())
    minutes = DAYS.times[100] + 60 * np.arange(40)
    states, beliefs = detector.run(minutes, np.full(40, 25.0), np.zeros(40))
    assert beliefs == pytest.approx(np.e / (1 + np.e), abs=1e-3)
    assert states.tolist() == [0] * 17 + [1] * 23  # from 0.9 to 0.6 in 30 minutes, it passes 0.73 in the 17th


def test_the_detector_imports_no_training_code():
    code = "import sys, pondpower.models.detector; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pondpower.models.training.fitting", "pondpower.drivers.simulator", "sklearn", "matplotlib"} & set(
        loaded
    )
