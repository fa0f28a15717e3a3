"""Training: what it gains, what it refuses, and what it tells the owner."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from pondpower.drivers.errors import InputError
from pondpower.drivers.recording import Recording
from pondpower.drivers.simulator.plant import POND
from pondpower.drivers.simulator.readings import simulate
from pondpower.models.baselines.comparison import score_model
from pondpower.models.detector import Detector
from pondpower.models.inputs.stream import PLAIN
from pondpower.models.modelfile import WEIGHTS, load_model, save_model, shipped_model
from pondpower.models.options import TrainingOptions
from pondpower.models.train import train
from pondpower.models.training.days import day_of, folds
from pondpower.models.training.sensors import sensor_of
from pondpower.models.training.simulated import examples_of
from pondpower.models.training.site import learn_site

# Readings 30 s apart make a cloud's edge a step, so here there is something to learn.
HARD_POND = replace(POND, seed=11, interval_s=30, cloudiness=0.95, cloud_edge_s=15, panel_ratio=2.6, inrush_ratio=0)
WEEKS = simulate(HARD_POND, 24)
FOUR_DAYS = 4 * 2880
QUICK = TrainingOptions(epochs=1)


def untimed(*rows):
    volts, amps, states = np.array(rows, float).T
    return Recording(np.arange(len(rows), dtype=float), volts, amps, states.astype(np.int8), timed=False)


def labelled_only(recording, rows):
    return replace(recording, states=np.where(rows, recording.states, -1).astype(np.int8))


def test_four_labelled_days_beat_the_shipped_model():
    shares = []
    model, notes = train(WEEKS[:FOUR_DAYS], TrainingOptions(), shares.append)
    tuned, shipped = (score_model(each, "net", WEEKS, FOUR_DAYS) for each in (model, shipped_model()))
    assert tuned.wrong_min_a_day < min(2.5, shipped.wrong_min_a_day)
    assert tuned.false_flips_a_day <= 0.3 and tuned.caught >= 0.95
    assert notes[0].startswith("On held-out days") and model.info["validation"]["days"] == pytest.approx(4, abs=0.01)
    assert shares == sorted(shares) and 0 < shares[0] < shares[-1] <= 1
    assert len(json.dumps(model.info)) < 2000


def test_minutes_around_a_few_flips_in_separate_stretches_beat_it_too():
    first = WEEKS[: 8 * 2880]
    said = Detector(shipped_model()).run(first.times, first.volts, first.amps)[0]
    near = np.convolve(np.diff(said, prepend=said[0]) != 0, np.ones(21), "same") > 0
    sparse = labelled_only(first, near)
    model = train([sparse[:10000], sparse[10000:]], TrainingOptions(measures="net")).model
    tuned, shipped = (score_model(each, "net", WEEKS, len(first)) for each in (model, shipped_model()))
    assert tuned.wrong_min_a_day < shipped.wrong_min_a_day
    assert [kind for kind in ("net", "load", "magnitude") if model.serves(kind)] == ["net"]


@pytest.mark.parametrize(("measures", "sign"), [("magnitude", 1), ("discharge", 1), ("discharge", -1), ("load", -1)])
def test_it_works_out_an_unsigned_sensor_and_then_answers_untold(measures, sign):
    days = simulate(replace(POND, seed=2, interval_s=10, measures=measures), 8)
    days = replace(days, amps=sign * days.amps)
    model = train(days[: len(days) // 2], QUICK).model
    assert model.measures == (measures,)
    assert score_model(model, measures, days, len(days) // 2).wrong_min_a_day < 2.5


def test_a_signed_shunt_is_taken_for_one_even_if_only_the_night_is_labelled():
    night = WEEKS[2200:3300]
    assert night.amps.max() < 1 and set(night.states) == {0, 1}
    assert sensor_of([night]) == "net"


def test_the_seed_fixes_the_model():
    first, again, other = (train(WEEKS[:5000], replace(QUICK, seed=seed)).model for seed in (1, 1, 2))
    assert first.id == again.id
    assert not np.array_equal(first.network.weights, other.network.weights)


def test_the_rebuild_writes_the_same_bytes_whatever_the_threads(tmp_path):
    def rebuilt(threads):
        (folder := tmp_path / threads).mkdir()
        command = [sys.executable, "-m", "pondpower.models.pretrain", "--share", "0.0005", "--out", folder]
        subprocess.run(command, env=os.environ | {"OPENBLAS_NUM_THREADS": threads}, check=True, capture_output=True)
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    assert (files := rebuilt("1")) == rebuilt("4")
    assert set(files) == {path.name for path in WEIGHTS.iterdir()}
    losses = load_model(tmp_path / "1" / "live.model").info["curves"]["training"]
    assert losses[-1] < losses[0] / 2


@pytest.mark.parametrize(
    ("choices", "most_wrong"),
    [
        ({"hidden": ()}, 400),
        ({"hidden": (), "inputs": "history"}, 150),
        ({"hidden": (16,), "inputs": "plain", "activation": "tanh", "optimiser": "sgd"}, 150),
        ({"hidden": (16, 8), "inputs": "plain", "activation": "sigmoid", "optimiser": "rmsprop"}, 150),
        ({"hidden": (32, 16, 8)}, 60),
    ],
)
def test_a_model_from_scratch_survives_its_file_and_runs(tmp_path, choices, most_wrong):
    save_model(train(WEEKS[: 3 * FOUR_DAYS], TrainingOptions(**choices)).model, tmp_path / "m")
    model = load_model(tmp_path / "m")
    assert model.network.sizes[1:-1] == choices["hidden"]
    assert score_model(model, "net", WEEKS, 3 * FOUR_DAYS).wrong_min_a_day < most_wrong


@pytest.mark.parametrize("options", [TrainingOptions(), TrainingOptions(hidden=())])
def test_a_handful_of_untimed_rows_trains_a_plain_model(options):
    rows = [(24.1, 0, 0), (25, 2, 0), (24.6, 0.4, 0), (28.8, 5, 1), (27.9, -6, 1), (26, -8, 1), (29.3, 12, 1)]
    model, notes = train(untimed(*rows), options)
    assert model.inputs == PLAIN and "time column" in notes[0]
    for time_s in (0, 40000):
        assert [Detector(model).step(time_s, volts, amps)[0] for volts, amps, _ in rows] == [row[2] for row in rows]


def test_the_site_is_learned_from_switches_even_with_an_outage_among_them():
    pond = simulate(replace(POND, interval_s=5), 5)
    on, off = (np.flatnonzero(np.diff(pond.states) == step) for step in (1, -1))
    pond.states[1000:1200], pond.amps[1000:1200] = 1, -8
    site = learn_site([pond], "net")
    assert site.step_watts == pytest.approx(POND.pump_watts, rel=0.05)
    assert site.on_volts == pytest.approx(np.median(pond.volts[on]), abs=0.1) and site.on_volts_scatter < 0.15
    assert site.off_volts == pytest.approx(np.median(pond.volts[off]), abs=0.05)
    assert learn_site([pond[:900]], "net") is None


def test_validation_holds_out_each_whole_day_once():
    groups = folds([WEEKS])
    assert sorted(np.concatenate(groups)) == sorted(set(day_of(WEEKS.times)))
    assert not folds([WEEKS[:2880]])


COIN_TOSSES = np.random.default_rng(0).integers(2, size=3000).astype(np.int8)


@pytest.mark.parametrize(
    ("recordings", "advice"),
    [
        ([], "no reading has a label"),
        (labelled_only(WEEKS, False), "no reading has a label"),
        (labelled_only(WEEKS, WEEKS.states == 0), "every label says grid. Label some battery too, such as an evening"),
        (labelled_only(WEEKS, WEEKS.states == 1), "every label says battery. Label some grid too"),
        (replace(WEEKS[:3000], states=COIN_TOSSES), "contradict each other.* at 2026-06-01T00.*Label again"),
        (untimed((25, 1, 0), (28, -5, 1), (25, 1, 1), (28, -5, 0)), "25 V, 1 A is both battery and grid"),
    ],
)
def test_labels_that_teach_nothing_get_advice(recordings, advice):
    with pytest.raises(InputError, match=advice):
        train(recordings, replace(QUICK, self_teaching=False))


def test_it_says_when_labels_are_too_few_to_tell():
    assert "too few to tell" in train(WEEKS[:2880], QUICK).notes[0]


def test_it_says_when_labels_look_swapped():
    swapped = replace(WEEKS[:6000], states=1 - WEEKS.states[:6000])
    assert "not swapped" in train(swapped, TrainingOptions(inputs="plain", epochs=1)).notes[0]


def test_it_says_when_the_model_overfits():
    days = WEEKS[: 2 * 2880 : 8]
    days = replace(days, states=np.where(np.arange(len(days)) < 200, 1 - days.states, days.states).astype(np.int8))
    notes = train(days, TrainingOptions(hidden=(64, 64), inputs="plain", epochs=200)).notes
    assert any("overfits" in note for note in notes)


def test_the_rows_that_are_kept_do_not_give_the_switches_away():
    days, names = WEEKS[:FOUR_DAYS], shipped_model().inputs
    kept = examples_of(days, names, "net", None)
    blind = examples_of(replace(days, states=np.zeros_like(days.states)), names, "net", None)
    assert kept.size < len(days) / 2
    assert np.array_equal(kept.inputs, blind.inputs) and np.array_equal(kept.weights, blind.weights)
