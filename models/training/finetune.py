"""Fit a pretrained model to one site.

Copies are tuned with different days held out, and their weights are averaged, so the result depends little on the seed
or on any one day. Each also rehearses simulated plants, on which it is to go on answering as it did.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...drivers.reading import Measures
from ...drivers.recording import Recording
from ..inputs.site import Site
from ..modelfile import Model, pretrained
from ..options import TrainingOptions
from .dataset import MOST_BOOST, site_examples
from .days import Days, folds
from .fitting import Curve, Fitted, fit
from .optimisers import Optimiser, RoundRobin
from .rehearsal import rehearsal_examples
from .sequences import Sequences, beliefs
from .site import learn_site, site_of_late
from .teaching import TrainingPeriod

RATE = 0.003
EPOCHS = 6
STEPS = 20  # of each kind, in an epoch
COPIES = 8  # at least
RUNS = 6  # in a batch
SHIFT = 0.15  # of the inputs, at random for each run, since a few days are soon learned by heart
EXACT = "labelled_switches."  # not shifted: a switch is told from a cloud by just these details
THRESHOLD = 0.6  # a model that knows its site has little doubt to ride out
ENOUGH = 0.98  # labels have their slips, so none is a reason to be surer than this
SHARE = 0.8  # of the way from the pretrained weights to the tuned ones. The rest of the way fits only those days
ANSWER_BOOST = 3  # an answer to a flip is often a guess, so it outweighs hindsight by less than a file's label does
NO_DAYS: Days = np.empty(0, np.int64)


def pretrained_for_labels(recordings: Sequence[Recording], measures: Measures) -> Model:
    """The pretrained weights, told where this site's switches happen."""
    return _pretrained_for_site(learn_site(recordings, measures), measures)


def _pretrained_for_site(site: Site | None, measures: Measures) -> Model:
    return replace(pretrained("live", measures), site=site, measures=(measures,), threshold=THRESHOLD)


def fine_tune(
    periods: Sequence[TrainingPeriod], measures: Measures, options: TrainingOptions, progress: Callable[[float], object]
) -> Fitted:
    recordings = [period.readings for period in periods]
    groups = folds(recordings)
    turns = groups * -(-COPIES // len(groups)) if groups else [NO_DAYS] * COPIES
    model, curve, copies = _tune(pretrained_for_labels(recordings, measures), periods, turns, options, progress)
    return Fitted(model, curve, list(zip(copies, groups, strict=False)))


def tune_to_recent_days(
    periods: Sequence[TrainingPeriod], measures: Measures, copies: int, progress: Callable[[float], object]
) -> Model:
    """With no day held out. The site is learned from its last days, so that a new pump or battery is soon followed."""
    recordings = [period.readings for period in periods]
    newest = recordings[-1]
    start = _pretrained_for_site(site_of_late(newest, measures) or learn_site(recordings, measures), measures)
    model, _, _ = _tune(start, periods, [NO_DAYS] * copies, TrainingOptions(), progress, ANSWER_BOOST)
    ends_s = {"first_label_s": float(newest.times[0]), "last_label_s": float(newest.times[-1])}
    return replace(model, info={"trained": "retrained", **ends_s})


def _tune(
    start: Model,
    periods: Sequence[TrainingPeriod],
    turns: list[Days],
    options: TrainingOptions,
    progress: Callable[[float], object],
    most_boost: float = MOST_BOOST,
) -> tuple[Model, Curve, Sequence[Model]]:
    """The mean of the copies, and the copies. Each turn tunes one, with those days held out."""
    rng, measures = np.random.default_rng(options.seed), start.measures[0]
    examples = site_examples(periods, start.inputs, measures, start.site, most_boost)
    own = beliefs(examples, start.network)
    as_labelled = [np.maximum(own, ENOUGH), np.minimum(own, 1 - ENOUGH)]
    targets = np.select([examples.targets == 1, examples.targets == 0], as_labelled, examples.targets)
    examples = examples._replace(targets=targets)
    rehearsal = rehearsal_examples(start, float(np.median([np.median(part.readings.volts) for part in periods])))
    shifts = np.array([SHIFT * (not name.startswith(EXACT)) for name in start.inputs], np.float32)

    def tuned(turn: int, held_out: Days) -> tuple[Model, Curve]:
        network = start.network.with_weights(start.network.weights.copy())
        held = np.isin(examples.days, held_out)
        site, check = Sequences(examples.only(~held), RUNS, shifts), Sequences(examples.only(held))
        site.odds = check.odds  # so that each validation also brings the runs' starting odds up to date
        optimiser, batches = (
            Optimiser(network, options.optimiser),
            RoundRobin([site, Sequences(rehearsal, RUNS)], STEPS),
        )
        curve = fit(
            network,
            lambda share: optimiser.epoch(batches, share * (options.rate or RATE), rng),
            (lambda: check.refresh(network) / float(held.mean())) if held.any() else None,
            options.epochs or EPOCHS,
            lambda share: progress((turn + share) / len(turns)),
            early_stopping=False,
        )
        network.weights += (1 - SHARE) * (start.network.weights - network.weights)
        return replace(start, network=network), curve

    copies, curves = zip(*(tuned(*turn) for turn in enumerate(turns)), strict=True)
    weights = np.mean([copy.network.weights for copy in copies], axis=0)
    return replace(start, network=start.network.with_weights(weights)), Curve.mean(curves), copies
