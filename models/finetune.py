"""Fit a pretrained model to one site.

Copies are tuned with different days held out, each stopping when its own held-out days stop improving, and their
weights are averaged. Every label is thus learned from, and every label checks a copy that did not learn from it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat

import numpy as np

from ..drivers.reading import Measures
from ..drivers.recording import Recording
from .curriculum import rehearsal_examples
from .days import folds
from .fitting import Batch, Curve, Descent, Fitted, fit
from .modelfile import Model, starting_model
from .sequences import Sequences, site_examples
from .site import learn_site
from .training_options import TrainingOptions

RATE = 0.002
EPOCHS = 10
STEPS = 30  # of each kind, in an epoch
BLUR = 1.0
MIX = 1


def placed_model(recordings: Sequence[Recording], measures: Measures) -> Model:
    """The pretrained weights, told where this site's switches happen."""
    site = learn_site(recordings, measures)
    return replace(starting_model(measures), site=site, reads_as=measures, measures=(measures,))


def fine_tune(
    recordings: Sequence[Recording], measures: Measures, options: TrainingOptions, progress: Callable[[float], object]
) -> Fitted:
    rng = np.random.default_rng(options.seed)
    start = placed_model(recordings, measures)
    examples = site_examples(recordings, measures, start.site)
    volts = float(np.median([np.median(part.volts) for part in recordings]))
    rehearsal = Sequences(rehearsal_examples(measures, volts, start.site, rng), runs=4 * MIX)
    rehearsal.refresh(start.network)
    groups = folds(recordings)

    def tuned(index: int) -> tuple[Model, Curve]:
        network = start.network.with_weights(start.network.weights.copy())
        held = np.isin(examples.days, groups[index] if groups else [])
        site, check = Sequences(examples.only(~held), runs=4, blur=BLUR), Sequences(examples.only(held))
        site.odds = check.odds  # so that each validation also brings the runs' starting odds up to date
        descent, course = Descent(network, options.optimiser), _ByTurns(site, rehearsal)
        curve = fit(
            network,
            lambda share: descent.epoch(course, share * (options.rate or RATE), rng),
            (lambda: check.refresh(network)) if groups else None,
            options.epochs or EPOCHS,
            lambda share: progress((index + share) / (len(groups) or 1)),
        )
        return replace(start, network=network), curve

    copies, curves = zip(*map(tuned, range(len(groups) or 1)), strict=True)
    average = start.network.with_weights(np.mean([copy.network.weights for copy in copies], axis=0))
    return Fitted(replace(start, network=average), Curve.mean(curves), list(zip(copies, groups, strict=False)))


class _ByTurns:
    """The site's examples and simulated ones. A few days show few kinds of switch, and the rest must not fade."""

    def __init__(self, *courses: Sequences) -> None:
        self._courses = courses

    def batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        endless = [chain.from_iterable(map(course.batches, repeat(rng))) for course in self._courses]
        for _ in range(STEPS):
            yield from map(next, endless)
