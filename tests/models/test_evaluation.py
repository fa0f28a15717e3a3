"""Scores on cases small enough to work out by hand."""

import numpy as np
import pytest

from pondpower.drivers.recording import Recording
from pondpower.models.baselines.hysteresis import Hysteresis, tune_hysteresis
from pondpower.models.evaluation import pooled, score

MINUTES = np.arange(1441) * 60.0


def battery_during(*spans, unknown=()):
    states = np.zeros(len(MINUTES), np.int8)
    for value, chosen in ((1, spans), (-1, unknown)):
        for first, last in chosen:
            states[first:last] = value
    return states


TRUTH = battery_during((600, 1200))


@pytest.mark.parametrize(
    ("said", "wrong", "false", "caught", "missed", "delay_s"),
    [
        (TRUTH, 0, 0, 1, 0, 0),
        (battery_during((601, 1201)), 2, 0, 1, 0, 60),
        (battery_during((630, 1200)), 30, 0, 0.5, 0, 900),
        (battery_during((560, 1200)), 40, 1, 0.5, 1, 0),
        (battery_during((100, 105), (600, 1200)), 5, 2, 1, 0, 0),
        (battery_during(), 600, 0, 0, 2, 0),
        (battery_during((600, 1200), unknown=[(700, 710)]), 10, 0, 1, 0, 0),
    ],
)
def test_a_day(said, wrong, false, caught, missed, delay_s):
    assert score(MINUTES, TRUTH, said) == pytest.approx((wrong, false, caught, missed, delay_s, 2, 1))


def test_unlabelled_rows_count_for_nothing():
    truth = battery_during((600, 1200), unknown=[(0, 500), (1000, 1220)])
    said = battery_during((100, 200), (600, 1220))
    assert score(MINUTES, truth, said) == pytest.approx((0, 0, 1, 0, 0, 1, 0.5))
    assert score(MINUTES, np.full_like(truth, -1), said).days == score(MINUTES[:0], truth[:0], said[:0]).days == 0


def test_a_gap_counts_as_three_intervals():
    times = MINUTES + 86400 * (np.arange(len(MINUTES)) > 10)
    assert score(times, TRUTH, TRUTH).days == pytest.approx(1442 / 1440)


def test_pooling_weighs_by_days_and_switches():
    both = pooled([score(MINUTES, TRUTH, battery_during()), score(MINUTES, TRUTH, battery_during((601, 1201)))])
    assert both == pytest.approx((301, 0, 0.5, 2, 60, 4, 2))


def test_tuning_finds_the_rule_that_made_the_labels():
    times = np.arange(20000.0)
    volts, amps = 26 + 2 * np.sin(times / 500), np.full(len(times), 1.0)
    truth = Hysteresis(27.3, 24.6, 5, True).run(volts, amps)
    rule = tune_hysteresis(Recording(times, volts, amps, truth), "net")
    assert (rule.on_volts, rule.off_volts) == pytest.approx((27.3, 24.6), abs=0.04)
