"""A multilayer perceptron with a linear last layer."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .options import Activation

if TYPE_CHECKING:
    from numpy.random import Generator

Array = NDArray[Any]  # float32, but for the tests of the gradients


def _sigmoid(values: Array, out: Array) -> Array:
    np.tanh(values / 2, out)  # by way of tanh, which cannot overflow
    out += 1
    out /= 2
    return out


LANES = 16  # float32 values in the widest vector register
_ZERO = np.zeros((), np.float32)

# Each function, which writes into its second argument, and its slope in terms of its own output.
ACTIVATIONS: dict[Activation, tuple[Callable[[Array, Array], Array], Callable[[Array], Array]]] = {
    "relu": (lambda values, out: np.maximum(values, _ZERO, out=out), lambda output: output > 0),
    "tanh": (np.tanh, lambda output: 1 - output * output),
    "sigmoid": (_sigmoid, lambda output: output * (1 - output)),
}


def weight_count(sizes: Sequence[int]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))


class Network:
    """All the weights are one vector, so an optimiser's step is a few calls however many layers there are."""

    def __init__(self, sizes: Sequence[int], activation: Activation, weights: Array) -> None:
        self.sizes, self.activation, self.weights = tuple(sizes), activation, weights
        self._activate, self._slope = ACTIVATIONS[activation]
        # Views of `weights`: a row for each input, and a last row of biases.
        self.layers: list[Array] = []
        for inputs, outputs in pairwise(sizes):
            layer, weights = np.split(weights, [(inputs + 1) * outputs])
            self.layers.append(layer.reshape(inputs + 1, outputs))

    @staticmethod
    def random(sizes: Sequence[int], activation: Activation, rng: "Generator") -> "Network":
        network = Network(sizes, activation, np.zeros(weight_count(sizes), np.float32))
        gain = 4 if activation == "sigmoid" else 1  # its slope is a quarter of the others'
        for layer in network.layers:
            layer[:-1] = rng.uniform(-gain, gain, layer[:-1].shape) * np.sqrt(6 / sum(layer.shape))
        return network

    def with_weights(self, weights: Array) -> "Network":
        return Network(self.sizes, self.activation, weights)

    def __call__(self, inputs: Array) -> Array:
        return self.forward(inputs)[-1]

    def forward(self, inputs: Array) -> list[Array]:
        """The values at every layer, from the inputs to the outputs, with a row for each sample."""
        values = [inputs]
        for layer in self.layers:
            if len(values) > 1:
                self._activate(values[-1], values[-1])
            values.append(values[-1] @ layer[:-1])
            values[-1] += layer[-1]
        return values

    def backward(self, values: list[Array], slopes: Array, gradient: "Network") -> None:
        """From the loss's slope at each output, write its slope at each weight into `gradient`."""
        ones = np.ones(len(slopes), slopes.dtype)
        for depth in reversed(range(len(self.layers))):
            np.dot(values[depth].T, slopes, gradient.layers[depth][:-1])
            np.dot(ones, slopes, gradient.layers[depth][-1])
            if depth:
                slopes = slopes.dot(self.layers[depth][:-1].T)
                slopes *= self._slope(values[depth])

    def for_one_sample(self) -> tuple[Array, Callable[[], Array]]:
        """A buffer for the inputs, and a function that gives the outputs for what is in it.

        At this size the cost is the number of numpy calls, so each buffer ends in ones, which add the biases. They
        also fill it to a whole number of vector registers.
        """
        buffers = [np.ones(size + LANES - size % LANES, np.float32) for size in self.sizes]
        steps: list[tuple[Callable[..., object], Array, Array, Callable[..., object]]] = []
        for layer, (source, target) in zip(self.layers, pairwise(buffers), strict=True):
            padded = np.pad(layer, [(0, len(source) - len(layer)), (0, 0)])
            target = target[: layer.shape[1]]
            activate = partial(np.fmax, np.zeros_like(target)) if self.activation == "relu" else self._activate
            steps.append((padded.T.dot, source, target, activate))
        last_dot, last_source, outputs, _ = steps.pop()

        def run() -> Array:
            for dot, source, target, activate in steps:
                activate(dot(source, target), target)
            last_dot(last_source, outputs)
            return outputs

        return buffers[0][: self.sizes[0]], run
