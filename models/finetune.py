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
from .days import Days, folds
from .fitting import Batch, Curve, Descent, Fitted, fit
from .modelfile import Model, starting_model
from .sequences import Examples, Sequences, site_examples
from .site import learn_site
from .training_options import TrainingOptions

RATE = 0.001
EPOCHS = 10
STEPS = 20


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
    rehearsal = Sequences(rehearsal_examples(measures, volts, start.site, rng), runs=4)
    rehearsal.refresh(start.network)
    groups = folds(recordings)
    copies: list[tuple[Model, Days]] = []
    curves: list[Curve] = []
    for index, days in enumerate(groups):
        copy, curve = _tuned(
            start, examples, days, rehearsal, options, rng, lambda share: progress((index + share) / len(groups))
        )
        copies.append((copy, days))
        curves.append(curve)
    if not copies:
        return Fitted(start, Curve([], []), [])
    weights = np.mean([copy.network.weights for copy, _ in copies], axis=0)
    return Fitted(replace(start, network=start.network.with_weights(weights)), curves[0], copies)


def _tuned(
    start: Model,
    examples: Examples,
    held_out: Days,
    rehearsal: Sequences,
    options: TrainingOptions,
    rng: np.random.Generator,
    progress: Callable[[float], object],
) -> tuple[Model, Curve]:
    network = start.network.with_weights(start.network.weights.copy())
    held = np.isin(examples.days, held_out)
    site, check = Sequences(examples.only(~held), runs=4), Sequences(examples.only(held))
    site.odds = check.odds
    descent, course = Descent(network, options.optimiser), _ByTurns(site, rehearsal)
    curve = fit(
        network,
        lambda share: descent.epoch(course, share * (options.rate or RATE), rng),
        lambda: check.refresh(network),
        options.epochs or EPOCHS,
        progress,
    )
    return replace(start, network=network), curve


class _ByTurns:
    """The site's examples and simulated ones. A few days show few kinds of switch, and the rest must not fade."""

    def __init__(self, *courses: Sequences) -> None:
        self._courses = courses

    def batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        endless = [chain.from_iterable(map(course.batches, repeat(rng))) for course in self._courses]
        for _ in range(STEPS):
            yield next(endless[0])
            yield next(endless[1])
