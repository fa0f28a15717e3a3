"""Train a model from labelled readings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..drivers.errors import InputError
from ..drivers.reading import Measures, State
from ..drivers.recording import Recording
from .modelfile import Model, shipped_model
from .site import learn_site


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    seed: int = 0
    measures: Measures | None = None


class TrainingResult(NamedTuple):
    model: Model
    notes: list[str]


def train(
    recordings: Recording | Sequence[Recording],
    options: TrainingOptions,
    progress: Callable[[float], object] | None = None,
) -> TrainingResult:
    """`progress` is called with the share of the work that is done."""
    stretches = [part for part in ([recordings] if isinstance(recordings, Recording) else recordings) if len(part)]
    for state in (State.BATTERY, State.GRID):
        if not any((part.states == state).any() for part in stretches):
            raise InputError(f"nothing is labelled {state.word}: label a stretch when the pump was on {state.word}")
    measures = options.measures or "net"
    info = {"labelled_rows": sum(int((part.states >= 0).sum()) for part in stretches)}
    site = learn_site(stretches, measures)
    model = replace(shipped_model(), site=site, reads_as=measures, measures=(measures, "net"), info=info)
    if progress:
        progress(1.0)
    return TrainingResult(model, [])
