"""What to train. It imports nothing heavy, so that the command line can show its choices."""

from dataclasses import dataclass
from typing import Literal

from ..drivers.reading import Measures

Inputs = Literal["history", "plain"]
Activation = Literal["relu", "tanh", "sigmoid"]
Method = Literal["adam", "rmsprop", "sgd"]

MAX_HIDDEN_LAYERS = 8
MAX_WIDTH = 256


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """By default, fine-tune the shipped model. `hidden`, `inputs` or `activation` starts from scratch instead."""

    seed: int = 0
    measures: Measures | None = None  # by default, worked out from the readings and their labels
    hidden: tuple[int, ...] | None = None  # the layers' widths; with none at all, a single perceptron
    inputs: Inputs | None = None
    activation: Activation | None = None
    optimiser: Method = "adam"
    epochs: int | None = None  # at most
    rate: float | None = None
    self_teaching: bool = True  # also learn from hindsight, where there is no label

    @property
    def from_scratch(self) -> bool:
        return (self.hidden, self.inputs, self.activation) != (None, None, None)
