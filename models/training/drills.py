"""A check that training has not cost a model the plainest thing: a pump that is switched on and off by hand."""

from dataclasses import replace

import numpy as np

from ..detector import Detector
from ..modelfile import Model, pretrained
from .simulated import cold_drill

DRILLS = 40
SEED = 1  # not the one of the drills that are rehearsed
TOLERANCE = 0.05  # of the readings


def passes_drills(model: Model, volts: float) -> bool:
    """Some drills fool any model, so it is held to what the pretrained weights do at the same site."""
    start = replace(pretrained("live", model.measures[0]), site=model.site, measures=model.measures)
    return _wrong_share(model, volts) <= _wrong_share(start, volts) + TOLERANCE


def _wrong_share(model: Model, volts: float) -> float:
    rng, shares = np.random.default_rng(SEED), []
    for _ in range(DRILLS):
        log = cold_drill(volts, model.site.step_watts if model.site else None, rng)
        said, _ = Detector(model).run(log.times, log.volts, log.amps)
        shares.append(np.mean(said != log.states))
    return float(np.mean(shares))
