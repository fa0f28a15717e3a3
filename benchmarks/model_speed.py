"""The MLP, the live step and training beside onnxruntime and scikit-learn. All times are CPU time on one thread."""

import itertools
import subprocess
import sys
import time
import timeit
import warnings
from dataclasses import replace
from statistics import median

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from sklearn.neural_network import MLPClassifier

from pondpower.drivers.simulator.plant import POND
from pondpower.drivers.simulator.readings import simulate
from pondpower.models.baselines.rows import Rows, cross_entropy
from pondpower.models.detector import Detector
from pondpower.models.inputs.stream import PLAIN, InputStream
from pondpower.models.mlp import Network
from pondpower.models.modelfile import shipped_model
from pondpower.models.training.optimisers import Optimiser

ROUNDS = 7  # ours and the peer's take turns, so that a busy machine slows both
HIDDEN = (32, 16, 8)
EPOCHS = 10

LARGE_TRAINING = """
import time
import numpy as np
from pondpower.drivers.simulator.plant import POND
from pondpower.drivers.simulator.readings import simulate_days
from pondpower.drivers.recording import Recording
from pondpower.models.options import TrainingOptions
from pondpower.models.train import train
days = Recording.join(simulate_days(POND, 1.5e6 / 86400))
began = time.process_time()
train(days, TrainingOptions(measures="net"))
print(time.process_time() - began, open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def microseconds(*calls, number):
    rounds = [[timeit.timeit(call, timer=time.process_time, number=number) for call in calls] for _ in range(ROUNDS)]
    return np.median(rounds, axis=0) / number * 1e6


def microseconds_after_sleep(*calls):
    def once(call):
        time.sleep(0.1)
        return timeit.timeit(call, timer=time.thread_time, number=1)

    return np.median([[once(call) for call in calls] for _ in range(40)], axis=0) * 1e6


def onnx_session(network):
    nodes, constants, name = [], [], "inputs"
    for depth, layer in enumerate(network.layers):
        if depth:
            nodes.append(helper.make_node("Relu", [name], [name := f"relu{depth}"]))
        constants += [numpy_helper.from_array(layer[:-1], f"w{depth}"), numpy_helper.from_array(layer[-1], f"b{depth}")]
        nodes.append(helper.make_node("Gemm", [name, f"w{depth}", f"b{depth}"], [name := f"sum{depth}"]))
    ends = [
        [helper.make_tensor_value_info(end, TensorProto.FLOAT, [1, size])]
        for end, size in (("inputs", network.sizes[0]), (name, network.sizes[-1]))
    ]
    graph = helper.make_graph(nodes, "mlp", *ends, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


def inputs_of(recording, names):
    blocks = InputStream(names, "net").blocks(recording.times, recording.volts, recording.amps)
    return np.ascontiguousarray(np.concatenate([inputs for _, inputs in blocks]))


def one_sample(day):
    model = shipped_model()
    inputs = inputs_of(day, model.inputs)
    sample = inputs[5000:5001]
    (buffer, run), session = model.network.for_one_sample(), onnx_session(model.network)
    buffer[:], feed = sample[0], {"inputs": sample}
    assert np.allclose(run(), session.run(None, feed)[0], atol=1e-3)
    yield (
        "The MLP on one sample",
        *microseconds(run, lambda: session.run(None, feed), number=20000),
        "µs",
        "onnxruntime",
    )

    peer = MLPClassifier(model.network.sizes[1:-1], max_iter=1).fit(inputs, day.states)
    readings = itertools.cycle(np.column_stack([day.times, day.volts, day.amps]).tolist())
    step = Detector(model).step
    calls = lambda: step(*next(readings)), lambda: peer.predict_proba(sample)
    name = "scikit-learn's `predict_proba` alone"
    yield "A live step, in a tight loop", *microseconds(*calls, number=3000), "µs", name
    yield "A live step, after a sleep", *microseconds_after_sleep(*calls), "µs", name


def training(days):
    """The same rows, network, batch size, optimiser, rate and epochs. The loss is the median over the seeds."""
    inputs = inputs_of(days, PLAIN)
    inputs = (inputs - inputs.mean(axis=0)) / inputs.std(axis=0)

    def ours(seed):
        rng = np.random.default_rng(seed)
        network = Network.random((inputs.shape[1], *HIDDEN, 1), "relu", rng)
        descent, course = Optimiser(network), Rows(inputs, days.states)
        for _ in range(EPOCHS):
            descent.epoch(course, 0.001, rng)
        return lambda: cross_entropy(days.states[:, None], network(inputs))[0]

    def theirs(seed):
        peer = MLPClassifier(HIDDEN, alpha=0, max_iter=EPOCHS, tol=0, random_state=seed).fit(inputs, days.states)
        return lambda: -np.log(peer.predict_proba(inputs)[np.arange(len(inputs)), days.states]).mean()

    results = {ours: [], theirs: []}
    for seed, fit in itertools.product(range(ROUNDS), results):
        began = time.process_time()
        loss = fit(seed)
        results[fit].append((time.process_time() - began, loss()))
    seconds, losses = ([median(row[column] for row in found) for found in results.values()] for column in (0, 1))
    yield f"Training {HIDDEN} on {len(inputs):,} rows, {EPOCHS} epochs", *seconds, "s", "scikit-learn's MLPClassifier"
    yield "Its loss afterwards", *losses, "nats", "scikit-learn's MLPClassifier"


def large_training():
    done = subprocess.run([sys.executable, "-c", LARGE_TRAINING], capture_output=True, text=True, check=True)
    seconds, peak_kib = map(float, done.stdout.split())
    yield "Fine-tuning on 1.5 million labelled rows", seconds, 20, "s", "limit"
    yield "Its peak memory", peak_kib / 1024, 150, "MiB", "limit"


def rows():
    pond = replace(POND, interval_s=5)
    with warnings.catch_warnings(action="ignore"):  # scikit-learn's, that so few epochs did not converge
        return [*one_sample(simulate(pond, 1)), *training(simulate(pond, 4)), *large_training()]
