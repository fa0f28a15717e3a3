"""The mathematics: the network, its gradients, the optimisers and the perceptron."""

import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier

from pondpower.models.baselines.rows import Rows, cross_entropy, perceptron_epoch
from pondpower.models.mlp import Network
from pondpower.models.training.examples import Examples
from pondpower.models.training.fitting import Curve, fit
from pondpower.models.training.optimisers import Muon, Optimiser
from pondpower.models.training.sequences import Sequences

ACTIVATIONS = ["relu", "tanh", "sigmoid"]
XOR_INPUTS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], np.float32)
XOR_STATES = np.array([0, 1, 1, 0], np.int8)


def assert_gradient_is_right(network, inputs, loss_of):
    network = network.with_weights(network.weights.astype(float))
    values, gradient = network.forward(inputs), network.with_weights(np.zeros_like(network.weights))
    network.backward(values, loss_of(values[-1])[1], gradient)
    losses = [
        [loss_of(network.with_weights(network.weights + sign * nudge)(inputs))[0] for sign in (1, -1)]
        for nudge in np.eye(len(network.weights)) * 1e-6
    ]
    assert np.abs(gradient.weights).max() > 1e-3
    assert gradient.weights == pytest.approx([(up - down) / 2e-6 for up, down in losses], rel=1e-4, abs=1e-7)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_gradients_match_finite_differences(activation):
    rng = np.random.default_rng(0)
    network, states = Network.random((3, 6, 5, 1), activation, rng), rng.integers(2, size=(20, 1))
    network.weights += rng.normal(0, 0.1, len(network.weights))
    assert_gradient_is_right(network, rng.normal(size=(20, 3)), lambda outputs: cross_entropy(states, outputs))


@pytest.mark.parametrize("both_ways", [False, True])
def test_gradients_through_the_filter_match_finite_differences(both_ways):
    rng = np.random.default_rng(1)
    inputs, targets = rng.normal(size=(200, 3)), rng.choice([0, 1, 0.3], 200)
    weights, samples = rng.random(200) * (rng.random(200) < 0.7), rng.choice([1.0, 1, 9], 200)
    examples = Examples(inputs, targets, weights, samples, np.arange(200) % 70 == 3, np.zeros(200, np.int64))
    network = Network.random((3, 5, 4), "tanh", rng)
    network.layers[-1][-1] = -3

    def loss_of(outputs):
        return Sequences(examples, both_ways=both_ways).loss(np.arange(200), 100, outputs)

    assert_gradient_is_right(network, inputs, loss_of)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_forward_pass_matches_scikit_learn(activation):
    inputs = np.random.default_rng(2).normal(size=(300, 4)).astype(np.float32)
    peer = MLPClassifier((8, 5), activation.replace("sigmoid", "logistic"), max_iter=20, random_state=0)
    peer.fit(inputs, inputs[:, 0] * inputs[:, 1] > 0)
    layers = [np.vstack(layer).ravel() for layer in zip(peer.coefs_, peer.intercepts_, strict=True)]
    network = Network((4, 8, 5, 1), activation, np.concatenate(layers))
    expected = peer.predict_proba(inputs)[:, 1]
    assert 1 / (1 + np.exp(-network(inputs)[:, 0])) == pytest.approx(expected, abs=1e-5)
    buffer, run = network.for_one_sample()
    for row in (7, 8):
        buffer[:] = inputs[row]
        assert 1 / (1 + np.exp(-run()[0])) == pytest.approx(expected[row], abs=1e-5)


@pytest.mark.parametrize(("point", "label", "line"), [((5, 2), 0, [-3, 1, 4]), ((-3, -2), 1, [-1, 1, 6])])
def test_the_perceptron_rule_moves_the_line_towards_a_misplaced_point(point, label, line):
    weights = np.array([2.0, 3.0, 5.0])
    perceptron_epoch(weights, np.array([point], float), np.array([label]), rate=1)
    assert weights.tolist() == line


def test_a_perceptron_learns_or_but_never_xor():
    def fewest_mistakes(states):
        weights = np.zeros(3)
        return min(perceptron_epoch(weights, XOR_INPUTS, states, 0.1) for _ in range(300))

    assert fewest_mistakes(np.array([0, 1, 1, 1])) == 0
    assert fewest_mistakes(XOR_STATES) > 0


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(("optimiser", "rate"), [("sgd", 0.1), ("rmsprop", 0.02), ("adam", 0.02), ("muon", 0.05)])
def test_an_mlp_learns_xor(activation, optimiser, rate):
    rng = np.random.default_rng(0)
    network = Network.random((2, 12, 1), activation, rng)
    descent = Muon(network) if optimiser == "muon" else Optimiser(network, optimiser)
    for _ in range(500):
        loss = descent.epoch(Rows(XOR_INPUTS, XOR_STATES), rate, rng)
    assert loss < 0.1
    assert (network(XOR_INPUTS)[:, 0] > 0).tolist() == XOR_STATES.tolist()


def test_training_stops_early_and_goes_back_to_the_best_weights():
    network = Network((1, 1), "relu", np.zeros(2, np.float32))

    def epoch(share):
        network.weights += 1
        return 1 / network.weights[0]

    curve = fit(network, epoch, lambda: abs(network.weights[0] - 3), 15, lambda share: None)
    assert network.weights.tolist() == [3, 3]
    assert (curve.best_epoch, len(curve.training), curve.overfits) == (3, 8, True)
    assert not Curve([3, 2, 1], [4, 3, 2, 2.01]).overfits
