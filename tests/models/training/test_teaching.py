"""Training with few labels or none: hindsight fills in, and the owner's word wins."""

from dataclasses import replace

import numpy as np
import pytest

from pondpower.drivers.errors import InputError
from pondpower.drivers.simulator.plant import POND
from pondpower.drivers.simulator.readings import simulate
from pondpower.models.baselines.comparison import score_model
from pondpower.models.detector import Detector
from pondpower.models.modelfile import shipped_model
from pondpower.models.options import TrainingOptions
from pondpower.models.train import train
from pondpower.models.training.dataset import site_examples
from pondpower.models.training.teaching import periods_with_hindsight

# Readings 30 s apart make a cloud's edge a step, so here there is something to learn.
HARD_POND = replace(POND, seed=11, interval_s=30, cloudiness=0.95, cloud_edge_s=15, panel_ratio=2.6, inrush_ratio=0)
WEEKS = simulate(HARD_POND, 24)
DAY = 2880


def labelled(recording, states=-1):
    return replace(recording, states=np.broadcast_to(states, len(recording)).astype(np.int8))


def test_with_no_labels_it_does_better_than_the_shipped_model():
    model, notes = train(labelled(WEEKS[: 6 * DAY]), TrainingOptions())
    taught, shipped = (score_model(each, "net", WEEKS, 6 * DAY) for each in (model, shipped_model()))
    assert taught.wrong_min_a_day < min(3, shipped.wrong_min_a_day) and taught.false_flips_a_day <= 0.3
    assert "hindsight" in notes[0] and "no proof" in notes[1]
    assert (model.info["trained"], model.info["labelled_rows"], model.measures) == ("self-taught", 0, ("net",))
    assert model.info["last_label_s"] - model.info["first_label_s"] > 5 * 86400  # so that `evaluate` can warn


@pytest.mark.parametrize("measures", ["magnitude", "load"])
def test_an_unsigned_sensor_teaches_itself_too(measures):
    days = simulate(replace(POND, seed=2, interval_s=10, measures=measures), 8)
    model = train(labelled(days[: len(days) // 2]), TrainingOptions()).model
    assert model.measures == (measures,)
    assert score_model(model, measures, days, len(days) // 2).wrong_min_a_day < 3


def test_it_asks_about_a_sensor_that_it_cannot_work_out():
    with pytest.raises(InputError, match="--measures"):
        train(labelled(simulate(replace(POND, interval_s=30, measures="discharge"), 3)), TrainingOptions())


def test_a_log_with_no_switch_in_it_is_refused():
    with pytest.raises(InputError, match="no label says battery, and hindsight is nowhere sure of it"):
        train(labelled(WEEKS[:300]), TrainingOptions(measures="net"))


def test_a_label_silences_hindsight_for_the_whole_spell_that_it_contradicts():
    days = WEEKS[: 4 * DAY]
    first, last = np.flatnonzero(np.diff(days.states))[1:3] + 1  # a night on the grid
    rows = np.arange(len(days))
    owners = (rows >= first + 100) & (rows < first + 120)
    [period] = periods_with_hindsight([labelled(days, np.where(owners, 1, -1))], "net")
    assert (period.readings.states[owners] == 1).all()
    assert (period.readings.states[first + 120 : last - 10] == -1).all()
    assert np.mean(period.readings.states[last + DAY :] == days.states[last + DAY :]) > 0.9


def test_a_few_labels_win_over_what_hindsight_makes_of_the_other_days():
    """Every night something else drains the battery for an hour, and the owner labels that hour on three nights."""
    log = simulate(replace(POND, seed=8, interval_s=30, capacity_h=4), 10)
    hours = log.times % 86400 / 3600
    other_load = (hours >= 2) & (hours < 3) & (log.states == 0)
    log = replace(log, amps=log.amps - 4 * other_load, volts=log.volts - 0.15 * other_load)
    known = other_load & (np.arange(len(log)) > DAY) & (np.arange(len(log)) < 4 * DAY)
    model = train(labelled(log, np.where(known, 0, -1))[: 7 * DAY], TrainingOptions()).model
    shipped, taught = (
        Detector(each).run(log.times, log.volts, log.amps)[0][7 * DAY :] for each in (shipped_model(), model)
    )
    assert shipped[other_load[7 * DAY :]].mean() > 0.5 > 0.1 > taught[other_load[7 * DAY :]].mean()
    assert np.mean(taught == log.states[7 * DAY :]) > 0.99


def test_the_result_depends_little_on_the_seed():
    models = (train(labelled(WEEKS[: 4 * DAY]), TrainingOptions(seed=seed)).model for seed in range(3))
    assert np.ptp([score_model(model, "net", WEEKS, 4 * DAY).wrong_min_a_day for model in models]) < 2


def test_scattered_labels_all_reach_training_and_outweigh_their_neighbours():
    days, rows = WEEKS[: 3 * DAY], np.arange(3 * DAY)
    periods = periods_with_hindsight([labelled(days, np.where(rows % 1000 == 503, days.states, -1))], "net")
    weights = site_examples(periods, shipped_model().inputs, "net", None).weights
    assert (weights > 5 * np.median(weights)).sum() == 9


def test_a_long_break_in_the_log_loses_none_of_the_days_before_it():
    days = labelled(WEEKS[: 3 * DAY])
    days = replace(days, times=days.times + 90 * 86400 * (np.arange(len(days)) > len(days) - 50))
    [period] = periods_with_hindsight([days], "net")
    assert np.mean(period.readings.states == WEEKS.states[: 3 * DAY]) > 0.9


def test_one_label_is_no_test_of_a_model():
    days = WEEKS[: 3 * DAY]
    notes = train(labelled(days, np.where(np.arange(len(days)) == 100, 0, -1)), TrainingOptions(epochs=1)).notes
    assert "too few to tell" in notes[0] and "hindsight" in notes[1]
