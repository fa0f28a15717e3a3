"""Fit a pretrained model to one site.

Copies are tuned with different days held out, each stopping when its own held-out days stop improving, and their
weights are averaged. If tuning helped on those days, a last gentle pass over all of them follows.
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
from .mlp import Network
from .modelfile import Model, starting_model
from .sequences import Sequences, site_examples
from .site import learn_site
from .training_options import TrainingOptions

MIN_RATE, MAX_RATE = 0.0007, 0.014
POOR_LOSS = 0.5  # of the pretrained weights on the labels, which earns the highest rate
EPOCHS = 8
ROUNDS = 3
STEPS = 20  # of each kind, in an epoch
UNCHECKED = 0.5  # share of the rate, for a pass that no held-out day can stop


def placed_model(recordings: Sequence[Recording], measures: Measures) -> Model:
    """The pretrained weights, told where this site's switches happen."""
    site = learn_site(recordings, measures)
    return replace(starting_model(measures), site=site, reads_as=measures, measures=(measures,))


def fine_tune(
    recordings: Sequence[Recording], measures: Measures, options: TrainingOptions, progress: Callable[[float], object]
) -> Fitted:
    rng = np.random.default_rng(options.seed)
    start = placed_model(recordings, measures)
    volts = float(np.median([np.median(part.volts) for part in recordings]))
    rehearsal = Sequences(rehearsal_examples(measures, volts, start.site, rng), runs=4)
    rehearsal.refresh(start.network)
    examples = site_examples(recordings, measures, start.site)

    def tuned(origin: Network, held_out: Days | None, rate: float, epochs: int, stage: int) -> tuple[Model, Curve]:
        network = origin.with_weights(origin.weights.copy())
        held = np.isin(examples.days, [] if held_out is None else held_out)
        site, check = Sequences(examples.only(~held), runs=4, blur=True), Sequences(examples.only(held))
        site.odds = check.odds  # so that each validation also brings the runs' starting odds up to date
        descent, course = Descent(network, options.optimiser), _ByTurns(site, rehearsal)
        curve = fit(
            network,
            lambda share: descent.epoch(course, share * rate, rng),
            None if held_out is None else lambda: check.refresh(network) / max(float(held.mean()), 1e-9),
            epochs,
            lambda share: progress((stage + share) / (len(turns) + 1)),
        )
        return replace(start, network=network), curve

    # The better the pretrained weights already fit, the less there is to gain and the more to lose by moving them.
    misfit = Sequences(examples).refresh(start.network) / POOR_LOSS
    rate, epochs = options.rate or float(np.clip(MAX_RATE * misfit**2, MIN_RATE, MAX_RATE)), options.epochs or EPOCHS
    groups = folds(recordings)
    turns = groups * (ROUNDS if misfit > 0.3 else 1)  # copies that move far differ more, so more are averaged
    if not groups:
        return Fitted(*tuned(start.network, None, rate * UNCHECKED, epochs, 0), [])
    copies, curves = zip(*(tuned(start.network, days, rate, epochs, n) for n, days in enumerate(turns)), strict=True)
    curve = Curve.mean(curves)
    model = _average(copies)
    if curve.best_epoch:
        last, _ = tuned(model.network, None, rate * UNCHECKED, curve.best_epoch, len(turns))
        model = _average([model, last])
    return Fitted(model, curve, list(zip(copies, groups, strict=False)))


def _average(models: Sequence[Model]) -> Model:
    weights = np.mean([model.network.weights for model in models], axis=0)
    return replace(models[0], network=models[0].network.with_weights(weights))


class _ByTurns:
    """The site's examples and simulated ones. A few days show few kinds of switch, and the rest must not fade."""

    def __init__(self, *courses: Sequences) -> None:
        self._courses = courses

    def batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        endless = [chain.from_iterable(map(course.batches, repeat(rng))) for course in self._courses]
        for _ in range(STEPS):
            yield from map(next, endless)
