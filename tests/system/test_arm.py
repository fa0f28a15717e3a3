"""32-bit ARM, as on many Pis, under qemu-user. There numpy's default integers overflow without a word."""

import csv
import io
import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from rig_cache import DEPENDENCIES, PROJECT, rig

from pondpower.drivers.reading import State
from pondpower.drivers.simulator.plant import POND
from pondpower.drivers.simulator.readings import simulate

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ("mmdebstrap", "qemu-arm-static", "arm-linux-gnueabihf-gcc"))),
    reason="needs mmdebstrap, qemu-user-static and gcc-arm-linux-gnueabihf",
)

# Debian's hypothesis is too old for the tests, and the newest has a compiled part.
TOOLS = ["hypothesis==6.130.*", "pytest", "pytest-timeout"]
# For each file, the tests to run. Emulated arithmetic is some fifty times slower, so slow fuzzing, long simulations and
# long training are left out. So are slow tests to which 32 bits, numpy and pandas make no difference.
CHOSEN = {
    "drivers/files/test_reader.py": "not memory and not hypothesis",
    "drivers/files/test_workbook.py": "not memory and not hypothesis",
    "drivers/files/test_writer.py": "not memory and not hypothesis",
    "daemon/store/test_store.py": "test_",
    "daemon/store/test_store_formats.py": "not wherever_the_process_dies",
    "daemon/store/test_recovery.py": "only_in_its_log",
    "daemon/labelling/test_answers.py": "test_",
    "models/test_model_file.py": "test_",
    "models/test_network.py": "test_",
    "models/test_evaluation.py": "test_",
    "models/test_detector.py": "restart_changes or any_valid or memory or clock_jumps and not (3600 or 7200)",
}
# The command, with every step of fine-tuning but fewer repeats of each.
BRIEFLY = """
from pondpower.daemon.cli.main import main
from pondpower.models.training import finetune, rehearsal
rehearsal.PLANTS, rehearsal.ATTENDED_PLANTS, rehearsal.DRILLS, finetune.COPIES, finetune.STEPS = 2, 1, 2, 2, 4
main()
"""


@pytest.fixture(scope="module")
def on_arm():
    programs = rig("arm", requirements=[*DEPENDENCIES, *TOOLS]) / "bin"
    # Bytecode is the same on every processor, and slow to make under emulation.
    sources = [PROJECT / name for name in ("daemon", "drivers", "models")]
    subprocess.run(["/usr/bin/python3.11", "-m", "compileall", "-q", *sources], check=True)

    def run(program, *words):
        command = [programs / program, *map(str, words)]
        environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
        done = subprocess.run(command, cwd=PROJECT, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def days(tmp_path):
    """Two, since with one there is none to hold out, and nothing is tuned."""
    found = simulate(replace(POND, interval_s=120), 2)
    rows = zip(found.times, found.volts, found.amps, (State(state).word for state in found.states), strict=True)
    with (tmp_path / "days.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("timestamp", "voltage", "current", "state"), *rows])
    return tmp_path / "days.csv"


def states(text):
    return [row["state"] for row in csv.DictReader(io.StringIO(text))]


def test_integers_there_do_overflow(on_arm):
    assert int(on_arm("python", "-c", "import numpy; print(numpy.full(86400, 50000).sum())")) == 86400 * 50000 % 2**32


def test_pandas_there_is_the_oldest_that_is_supported(on_arm):
    version = on_arm("python", "-c", "import pandas; print(pandas.__version__)").strip()
    assert f"pandas>={version}" in DEPENDENCIES


def test_suite(on_arm, tmp_path):
    """In one run, since an emulated start is slow."""
    chosen = " or ".join(f"{Path(file).name} and ({tests})" for file, tests in CHOSEN.items())
    options = ["-q", "--tb=short", "--durations=10", "-pno:cacheprovider", "--basetemp", tmp_path]
    print(on_arm("python", "-m", "pytest", *options, "-k", chosen, *(f"tests/{file}" for file in CHOSEN)))


def test_the_shipped_model_decides_as_it_does_here(on_arm, pondpower, days):
    there = states(on_arm("pondpower", "classify", days))
    assert there == states(pondpower("classify", days).stdout) and {"battery", "grid"} <= set(there)


@pytest.mark.parametrize(
    "options", [("--epochs", 1), ("--inputs", "plain", "--epochs", 30)], ids=["fine-tuned", "from scratch"]
)
def test_a_model_trains_there_and_works_here(on_arm, pondpower, days, options):
    model = days.with_suffix(".model")
    on_arm("python", "-c", BRIEFLY, "train", days, "--out", model, *options)
    said, truth = states(pondpower("classify", days, "--model", model).stdout), states(days.read_text())
    assert sum(ours == theirs for ours, theirs in zip(said, truth, strict=True)) > 0.7 * len(truth)
