"""A model and its file: a line with the format's version, a line of JSON, the float32 weights, and a checksum."""

import math
import re
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from ..drivers.durable import write_durably
from ..drivers.errors import ModelError
from ..drivers.reading import Measures
from .belief import OUTPUTS
from .features import WIDTHS, Site
from .mlp import Network, weight_count
from .training_options import MAX_HIDDEN_LAYERS, MAX_WIDTH, Activation, Inputs

VERSION = 1  # of the layout and of the features, which give the weights their meaning
MAX_BYTES = 4 * 2**20
MAX_HEADER_BYTES = 64 * 2**10
MAX_WEIGHT = 1e6
MAX_GAIN = 1e30  # of the whole network, so that float32 cannot overflow


@dataclass(frozen=True, eq=False)
class Model:
    network: Network
    inputs: Inputs = "history"
    measures: tuple[Measures, ...] = ("net",)  # the sensors that it serves
    reads_as: Measures | None = None  # the sensor that it was trained on, if on one alone
    site: Site | None = None
    perceptron: bool = False  # the output is a step, where an MLP's is a probability
    info: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def id(self) -> str:
        return _encode(self)[-4:].hex()

    def serves(self, measures: str) -> bool:
        return measures in self.measures


class _Header(Struct, forbid_unknown_fields=True):
    sizes: Annotated[
        tuple[Annotated[int, Meta(ge=1, le=MAX_WIDTH)], ...], Meta(min_length=2, max_length=MAX_HIDDEN_LAYERS + 2)
    ]
    activation: Activation
    inputs: Inputs
    measures: Annotated[tuple[Measures, ...], Meta(min_length=1)]
    reads_as: Measures | None
    site: Site | None
    perceptron: bool
    info: dict[str, Any]


def shipped_model() -> Model:
    return starting_model("net")


def starting_model(measures: Measures) -> Model:
    """The weights that training starts from. Those for unsigned sensors are of use only once they have labels."""
    return load_model(starting_path(measures))


def starting_path(measures: Measures) -> Path:
    return Path(__file__).with_name("shipped.model" if measures in ("net", "load") else f"{measures}.model")


def save_model(model: Model, path: Path) -> None:
    data = _encode(model)
    _decode(data)  # never write what could not be read back
    try:
        write_durably(path, data)
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from error


def load_model(path: Path) -> Model:
    try:
        with path.open("rb") as file:
            return _decode(file.read(MAX_BYTES + 1))
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from error
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from error


def _encode(model: Model) -> bytes:
    network = model.network
    header = _Header(
        network.sizes,
        network.activation,
        model.inputs,
        model.measures,
        model.reads_as,
        model.site,
        model.perceptron,
        model.info,
    )
    weights = network.weights.astype("<f4").tobytes()
    body = b"pondpower model %d\n%b\n%b" % (VERSION, msgspec.json.encode(header), weights)
    return body + _checksum(body)


def _decode(data: bytes) -> Model:
    if not (start := re.match(rb"pondpower model ([1-9]\d{0,5})\n", data)):
        raise ModelError("not a pondpower model. `pondpower train` makes one")
    if int(start[1]) > VERSION:
        raise ModelError(f"made by a newer pondpower (model format {int(start[1])}). Upgrade, or train it again")
    if len(data) > MAX_BYTES:
        raise ModelError(f"larger than {MAX_BYTES // 2**20} MiB, which no model is")
    if _checksum(data[:-4]) != data[-4:]:
        raise ModelError("damaged: the checksum does not match")
    line, _, raw = data[start.end() : -4].partition(b"\n")
    if len(line) > MAX_HEADER_BYTES:
        raise ModelError("damaged: the header is too long")
    try:
        header = msgspec.json.decode(line, type=_Header)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise ModelError(f"damaged: {str(error)!r:.200}") from error  # it may quote any bytes of the file
    outputs = OUTPUTS if header.inputs == "history" and not header.perceptron else 1
    if (header.sizes[0], header.sizes[-1], len(raw)) != (
        WIDTHS[header.inputs],
        outputs,
        4 * weight_count(header.sizes),
    ):
        raise ModelError("damaged: the layers do not fit the inputs and weights")
    network = Network(header.sizes, header.activation, np.frombuffer(raw, "<f4").astype(np.float32))
    if not _is_tame(network):
        raise ModelError("damaged: some weights are huge or not numbers")
    if header.site and not header.site.is_plausible():
        raise ModelError("damaged: the site's figures are impossible")
    return Model(network, header.inputs, header.measures, header.reads_as, header.site, header.perceptron, header.info)


def _is_tame(network: Network) -> bool:
    if not (np.isfinite(network.weights).all() and np.abs(network.weights).max() <= MAX_WEIGHT):
        return False
    return math.prod(max(float(np.abs(layer).sum(axis=0).max()), 1) for layer in network.layers) <= MAX_GAIN


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4, "big")
