"""One site's training periods as examples, of a size that a small machine can train on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...drivers.reading import Measures
from ..inputs.site import Site
from ..inputs.stream import InputStream, Names
from .examples import Examples, thin
from .teaching import TrainingPeriod

MAX_ROWS = 40_000
LEAST_BOOST, MOST_BOOST = 2, 50  # the weight of a row that the owner labelled, against one that hindsight did


class _Part(NamedTuple):
    examples: Examples
    by_owner: NDArray[np.bool_]


def site_examples(
    periods: Sequence[TrainingPeriod],
    names: Names,
    measures: Measures,
    site: Site | None,
    most_boost: float = MOST_BOOST,
) -> Examples:
    """If there are too many, the owner's labels are kept first, and then the newest."""
    kept: list[_Part] = []
    for readings, labels, hindsight in sorted(periods, key=lambda period: period.readings.times[0]):
        blocks = InputStream(names, measures, site).blocks(readings.times, readings.volts, readings.amps)
        for rows, examples in thin(readings, (inputs for _, inputs in blocks), names, measures, labels):
            if hindsight is not None:  # so that the model learns its doubts too
                np.copyto(examples.targets, hindsight[rows].clip(1e-4, 1 - 1e-4), where=labels[rows] < 0)
            if examples.size:
                kept.append(_Part(examples, labels[rows] >= 0))
            while sum(part.examples.size for part in kept) > MAX_ROWS:
                dropped = min(range(len(kept)), key=lambda index: bool(kept[index].by_owner.any()))
                del kept[dropped]
                if dropped < len(kept):
                    kept[dropped].examples.starts[0] = True
    return _balanced(
        Examples.join(part.examples for part in kept), np.concatenate([part.by_owner for part in kept]), most_boost
    )


def _balanced(examples: Examples, by_owner: NDArray[np.bool_], most_boost: float) -> Examples:
    """The same weight in all, with as near to half of it on the owner's labels as the boost allows."""
    owners, others = float(examples.weights[by_owner].sum()), float(examples.weights[~by_owner].sum())
    if not (owners and others):
        return examples
    boost = float(np.clip(others / owners, LEAST_BOOST, most_boost))
    return examples.only(np.where(by_owner, boost, 1) * (owners + others) / (boost * owners + others))
