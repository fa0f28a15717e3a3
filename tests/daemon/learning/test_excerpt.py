"""How much of the store `evaluate` and `plot` read."""

import numpy as np
import pytest
from stores import at, fill

from pondpower.daemon.config import parse_config
from pondpower.daemon.learning import excerpt
from pondpower.daemon.store import labels
from pondpower.daemon.store.timeline import STOPPED


@pytest.fixture
def config(db, tmp_path):
    fill(db, 200)
    stretches = [(at(10), at(11), 0), (at(150), at(151), STOPPED), (at(190), at(191), 1)]
    labels.append(db, "web", "stretch", stretches)
    return parse_config({"data_dir": ".", "sensor": {"kind": "simulated", "measures": "net"}}, tmp_path)


def test_labelled_hours_are_read_in_full_and_the_days_before_them_in_outline(config):
    readings, _, cut_short, model_path = excerpt.read_excerpt(config, None, only_labelled=True)
    assert np.bincount(readings.states[readings.states >= 0]).tolist() == [360, 360]
    by_hour = np.bincount(((readings.times - at(0)) // 3600).astype(int))
    assert by_hour[[8, 9, 10, 11, 116, 117, 150, 189, 190]].tolist() == [121, 360, 360, 0, 0, 121, 121, 360, 360]
    assert not cut_short and model_path is None and (np.diff(readings.times) > 0).all()


@pytest.mark.parametrize("only_labelled", [True, False])
def test_the_newest_that_fit_are_read(config, monkeypatch, only_labelled):
    monkeypatch.setattr(excerpt, "MAX_ROWS", 11_000)
    readings, since_s, cut_short, _ = excerpt.read_excerpt(config, (0, at(192)), only_labelled)
    assert cut_short and len(readings) < 11_100 and since_s == at(190 if only_labelled else 187)
    assert np.unique(readings.states).tolist() == [-1, 1]
