"""Model files: they round-trip, old ones keep working, and no damaged one gets as far as the detector."""

import json
import pickle
import zlib
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from project import FIXTURES

from pondpower.drivers.errors import ModelError
from pondpower.drivers.simulator.plant import POND
from pondpower.drivers.simulator.readings import simulate
from pondpower.models.detector import Detector
from pondpower.models.modelfile import MAX_BYTES, load_model, pretrained_path, save_model, shipped_model

GOOD = (FIXTURES / "format-1.model").read_bytes()
FIRST_LINE, HEADER, WEIGHTS = GOOD[:-4].split(b"\n", 2)


def sealed(first_line=FIRST_LINE, header=HEADER, weights=WEIGHTS, **changes):
    """A file with a right checksum, so that the checks behind it are reached."""
    if changes:
        header = json.dumps(json.loads(header) | changes).encode()
    body = b"\n".join([first_line, header, weights])
    return body + zlib.crc32(body).to_bytes(4, "big")


def load(folder, data):
    (folder / "m").write_bytes(data)
    return load_model(folder / "m")


@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_a_stored_model_gives_the_answers_that_it_gave_when_it_was_made(name):
    times, volts, amps, states, beliefs = np.loadtxt(FIXTURES / f"{name}.answers.csv", delimiter=",", skiprows=1).T
    said = Detector(load_model(FIXTURES / f"{name}.model")).run(times, volts, amps)
    assert np.array_equal(said[0], states) and 0 < states.mean() < 1
    assert said[1] == pytest.approx(beliefs, abs=2e-3)


def test_a_model_finds_its_inputs_by_name(tmp_path):
    """So neither their order, nor any that it does not list, can matter."""
    model, day = shipped_model(), simulate(replace(POND, interval_s=60), 1)
    turned = model.network.with_weights(model.network.weights.copy())
    turned.layers[0][:-1] = turned.layers[0][-2::-1].copy()
    save_model(replace(model, network=turned, inputs=model.inputs[::-1]), tmp_path / "m")
    before, after = (Detector(each).run(day.times, day.volts, day.amps) for each in (model, load_model(tmp_path / "m")))
    assert after[1] == pytest.approx(before[1], abs=1e-3)


@pytest.mark.parametrize(
    ("listed", "reads_as", "served"),
    [
        (["net"], "net", ("net",)),
        (["load", "net"], "load", ("load",)),
        (["magnitude", "discharge", "load", "net"], "magnitude", ("magnitude", "discharge", "load")),
        (["net", "load"], None, ("net", "load")),
    ],
)
def test_a_model_of_format_1_serves_net_only_if_it_was_trained_for_it(tmp_path, listed, reads_as, served):
    assert load(tmp_path, sealed(measures=listed, reads_as=reads_as)).measures == served


def test_saving_and_loading_changes_nothing(tmp_path):
    model = load(tmp_path, GOOD)
    save_model(model, tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == GOOD
    assert model.id == load_model(tmp_path / "copy").id != shipped_model().id
    assert model.id != replace(model, network=model.network.with_weights(model.network.weights / 2)).id


def test_the_shipped_model_serves_signed_and_load_shunts_only():
    served = [kind for kind in ("net", "load", "magnitude", "discharge") if shipped_model().serves(kind)]
    assert served == ["net", "load"]


SITE = json.loads(HEADER)["site"]
NEWER = json.loads(HEADER) | {"inputs": ["level.pumps", "tide.height"], "threshold": 0.9}
NEWER_HEADER = json.dumps({name: value for name, value in NEWER.items() if name != "reads_as"}).encode()
BAD = {
    "empty": (b"", "not a pondpower model"),
    "pickle": (pickle.dumps([1]), "not a pondpower model"),
    "cut short": (GOOD[:-100], "checksum"),
    "one bit": (GOOD[:5000] + bytes([GOOD[5000] ^ 1]) + GOOD[5001:], "checksum"),
    "newer": (b"pondpower model 3\nanything", "newer pondpower"),
    "oversized": (sealed(weights=bytes(MAX_BYTES)), "larger than"),
    "nan": (sealed(weights=np.float32("nan").tobytes() + WEIGHTS[4:]), "not numbers"),
    "signalling nan": (sealed(weights=b"\x01\x00\x80\x7f" + WEIGHTS[4:]), "not numbers"),
    "overflows": (sealed(weights=np.full(len(WEIGHTS) // 4, 9e5, "<f4").tobytes()), "huge"),
    "too few weights": (sealed(weights=WEIGHTS[:-1]), "do not fit"),
    "other inputs": (sealed(inputs="plain"), "do not fit"),
    "an input from the future": (sealed(b"pondpower model 2", NEWER_HEADER), "needs the input 'tide.height'"),
    "hindsight": (pretrained_path("hindsight", "net").read_bytes(), "cannot answer live"),
    "wide": (sealed(sizes=[4, 10**9, 1]), "damaged"),
    "serves nothing": (sealed(measures=[]), "damaged"),
    "nested": (sealed(header=HEADER[:-2] + b',"x":' + b"[" * 60000 + b"}}"), "damaged"),
    "not utf-8": (sealed(header=HEADER.replace(b"relu", b"\xff\xfe")), "damaged"),
    "line break in a key": (sealed(**{"a\nb": 1}), "damaged"),
    "no pump": (sealed(site=SITE | {"step_watts": 0}), "impossible"),
    "negative scatter": (sealed(site=SITE | {"on_volts_scatter": -1}), "impossible"),
    "far away": (sealed(site=SITE | {"on_volts": 1e300}), "impossible"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_refused_in_one_line(tmp_path, name):
    data, cause = BAD[name]
    with pytest.raises(ModelError, match=cause) as refusal:
        load(tmp_path, data)
    assert str(tmp_path) in str(refusal.value) and "\n" not in str(refusal.value)


def test_a_missing_file_or_folder_is_named(tmp_path):
    with pytest.raises(ModelError, match="absent: No such file"):
        load_model(tmp_path / "absent")
    with pytest.raises(ModelError, match="absent/m: No such file"):
        save_model(shipped_model(), tmp_path / "absent" / "m")


def test_broken_weights_are_never_written(tmp_path):
    model = replace(shipped_model(), info={})
    model.network.weights[3] = np.inf
    with pytest.raises(ModelError):
        save_model(model, tmp_path / "m")
    assert not list(tmp_path.iterdir())


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, len(HEADER) + 400), st.binary(max_size=6) | st.sampled_from([b"-", b"e99", b"0"]), st.booleans())
@pytest.mark.filterwarnings("error")
def test_a_mutated_file_is_refused_or_runs(tmp_path, at, junk, overwrite):
    body = HEADER + b"\n" + WEIGHTS
    header, _, weights = (body[:at] + junk + body[at + overwrite * len(junk) :]).partition(b"\n")
    try:
        model = load(tmp_path, sealed(header=header, weights=weights))
    except ModelError:
        return
    assert 0 <= Detector(model).step(0, 25, -8)[1] <= 1
