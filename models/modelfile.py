"""A model and its file: a line with the format's version, a line of JSON, the float32 weights, and a checksum."""

import math
import re
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from ..drivers.durable import write_durably
from ..drivers.errors import ModelError
from ..drivers.reading import UNSIGNED, Measures
from .belief import OUTPUTS
from .inputs import format1
from .inputs.site import Site
from .inputs.stream import LATER, PLAIN, Names, known_names
from .mlp import Network, weight_count
from .options import MAX_HIDDEN_LAYERS, MAX_WIDTH, Activation, Inputs

VERSION = 2
FORMAT_1_THRESHOLD = 0.6
MAX_BYTES = 4 * 2**20
MAX_HEADER_BYTES = 64 * 2**10
MAX_WEIGHT = 1e6
MAX_GAIN = 1e30  # of the whole network, so that float32 cannot overflow

WEIGHTS = Path(__file__).with_name("weights")

Purpose = Literal["live", "hindsight"]


@dataclass(frozen=True, eq=False)
class Model:
    network: Network
    inputs: Names
    measures: tuple[Measures, ...] = ("net",)  # the sensors that it serves
    site: Site | None = None
    perceptron: bool = False  # the output is a step, where an MLP's is a probability
    threshold: float = 0.6  # how likely the other state must be for the answer to change at once
    info: dict[str, Any] = field(default_factory=dict)
    reads_as: Measures | None = None  # in format 1, the sensor that it takes each of those it serves for
    stored: bytes | None = field(default=None, init=False, repr=False)  # the file that it came from

    @cached_property
    def id(self) -> str:
        return _encode(self)[-4:].hex()

    @property
    def looks_ahead(self) -> bool:
        return any(name.startswith(LATER) for name in self.inputs)

    def serves(self, measures: str) -> bool:
        return measures in self.measures

    def require(self, measures: Measures, name: str | Path) -> None:
        """Refuse a sensor that it was not trained for."""
        if not self.serves(measures):
            raise ModelError(
                f"{name} was trained for a sensor that measures `{self.measures[0]}`, not `{measures}`. "
                f"`pondpower train --measures {measures}` makes one that serves it"
            )


class _Shared(Struct, forbid_unknown_fields=True):
    sizes: Annotated[
        tuple[Annotated[int, Meta(ge=1, le=MAX_WIDTH)], ...], Meta(min_length=2, max_length=MAX_HIDDEN_LAYERS + 2)
    ]
    activation: Activation
    measures: Annotated[tuple[Measures, ...], Meta(min_length=1)]
    site: Site | None
    perceptron: bool
    info: dict[str, Any]


class _Header(_Shared):
    inputs: Annotated[Names, Meta(min_length=2)]
    threshold: Annotated[float, Meta(ge=0.5, lt=1)]

    def model(self, network: Network) -> Model:
        return Model(network, self.inputs, self.measures, self.site, self.perceptron, self.threshold, self.info)


class _Header1(_Shared):
    inputs: Inputs
    reads_as: Measures | None  # the sensor that it was trained on, if on one alone

    def model(self, network: Network) -> Model:
        inputs = PLAIN if self.inputs == "plain" else format1.INPUTS
        # This format also listed `net` for a model that was trained on another sensor.
        served = tuple(kind for kind in self.measures if kind != "net" or self.reads_as in ("net", None))
        served = served or (self.reads_as or "net",)
        return Model(network, inputs, served, self.site, self.perceptron, FORMAT_1_THRESHOLD, self.info, self.reads_as)


def shipped_model() -> Model:
    return pretrained("live", "net")


def pretrained(purpose: Purpose, measures: Measures) -> Model:
    """The live weights for unsigned sensors are only a start for training."""
    return _load(pretrained_path(purpose, measures))


def pretrained_path(purpose: Purpose, measures: Measures) -> Path:
    return WEIGHTS / f"{purpose}{'-unsigned' if measures in UNSIGNED else ''}.model"


def save_model(model: Model, path: Path) -> None:
    data = _encode(model)
    _decode(data)  # never write what could not be read back
    try:
        write_durably(path, data)
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from error


def load_model(path: Path) -> Model:
    model = _load(path)
    if model.looks_ahead:
        raise ModelError(f"{path}: a hindsight model, which cannot answer live. `pondpower train` makes one that can")
    return model


def _load(path: Path) -> Model:
    try:
        with path.open("rb") as file:
            return _decode(file.read(MAX_BYTES + 1))
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from error
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from error


def _encode(model: Model) -> bytes:
    if model.stored:
        return model.stored
    network = model.network
    header = _Header(
        sizes=network.sizes,
        activation=network.activation,
        measures=model.measures,
        site=model.site,
        perceptron=model.perceptron,
        info=model.info,
        inputs=model.inputs,
        threshold=model.threshold,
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
        header = msgspec.json.decode(line, type=_Header1 if start[1] == b"1" else _Header)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise ModelError(f"damaged: {str(error)!r:.200}") from error  # it may quote any bytes of the file
    if len(raw) != 4 * weight_count(header.sizes):
        raise ModelError("damaged: the layers do not fit the weights")
    model: Model = header.model(Network(header.sizes, header.activation, np.frombuffer(raw, "<f4").astype(np.float32)))
    _check(model)
    object.__setattr__(model, "stored", data)  # so that its id stays what the logs and the history call it
    return model


def _check(model: Model) -> None:
    if model.inputs != PLAIN and (unknown := {name.removeprefix(LATER) for name in model.inputs} - set(known_names())):
        raise ModelError(
            f"needs the input {min(unknown)!r:.80}, which this pondpower lacks. Upgrade, or train it again"
        )
    outputs = 1 if model.inputs == PLAIN or model.perceptron else OUTPUTS
    if (model.network.sizes[0], model.network.sizes[-1]) != (len(model.inputs), outputs):
        raise ModelError("damaged: the layers do not fit the inputs")
    if not _cannot_overflow(model.network):
        raise ModelError("damaged: some weights are huge or not numbers")
    if model.site and not model.site.is_plausible():
        raise ModelError("damaged: the site's figures are impossible")


def _cannot_overflow(network: Network) -> bool:
    if not (np.isfinite(network.weights).all() and np.abs(network.weights).max() <= MAX_WEIGHT):
        return False
    return math.prod(max(float(np.abs(layer).sum(axis=0).max()), 1) for layer in network.layers) <= MAX_GAIN


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4, "big")
