"""`train`, `evaluate` and `plot`, as a user runs them."""

import os
import re
from dataclasses import replace

import numpy as np
import pytest
from pond_logs import records, write_config

from pondpower.drivers.files.reader import read_recording
from pondpower.drivers.simulator.plant import POND
from pondpower.drivers.simulator.readings import simulate
from pondpower.models.baselines.comparison import score_model
from pondpower.models.modelfile import load_model, shipped_model
from pondpower.models.options import TrainingOptions
from pondpower.models.train import train

UNTIMED = "Voltage,Amperage,Circuit Status\n24.1,0,0\n25,2,0\n28.8,5,1\n27.9,-6,1\n26,-8,1\n"


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    pond = simulate(replace(POND, seed=5, interval_s=20, cloudiness=0.9), 6)
    path = tmp_path_factory.mktemp("days") / "days.csv"
    rows = np.column_stack([pond.times, pond.volts, pond.amps, pond.states])
    np.savetxt(path, rows, "%d,%.3f,%.2f,%d", header="timestamp,voltage,current,state", comments="")
    return path


def test_a_trained_model_classifies_and_is_compared_and_drawn(pondpower, days, tmp_path):
    model = tmp_path / "pond.model"
    trained = pondpower("train", days, "--out", model, "--epochs", 2)
    assert not trained.stdout and "On held-out days" in trained.stderr and load_model(model).id in trained.stderr
    assert {"battery", "grid"} == set(
        re.findall("[a-z]{4,}", pondpower("classify", days, "--model", model).stdout[30:])
    )
    compared = pondpower("evaluate", days, "--model", model)
    assert re.search(r"pond\.model +[01]\.\d +0\.0 +\d+% +0 +\d+\n", compared.stdout)
    assert "flatters" in compared.stderr
    pondpower("plot", days, "--model", model, "--day", "2026-06-03", "--out", tmp_path / "p.svg")
    picture = (tmp_path / "p.svg").read_text()
    assert all(text in picture for text in ("2026-06-03", "5 steady readings", "held-out days"))


def test_the_ladder_shows_that_depth_and_history_matter(pondpower, days):
    output = pondpower("evaluate", days, "--ladder", "--train-days", 4).stdout
    wrong = {name: float(value) for name, value in re.findall(r"^(\S.*?)  +(\d+\.\d) ", output, re.MULTILINE)}
    assert len(wrong) == 8
    assert wrong["fine-tuned"] < min(wrong["hysteresis rule"], wrong["3 hidden layers"])
    assert wrong["3 hidden layers"] < wrong["perceptron"]
    assert re.search(r"3 hidden layers: (voltage|current|time of day) \+\d", output)


@pytest.fixture(scope="module")
def misread(days):
    """The same days with the current reversed, and with no sign."""
    for name, change in ("reversed", np.negative), ("unsigned", np.abs):
        rows = np.loadtxt(days, delimiter=",", skiprows=1)
        rows[:, 2] = change(rows[:, 2])
        rows[:, 0] -= 365 * 86400  # in the past, for `import`
        np.savetxt(days.with_name(name), rows, "%d,%.3f,%.2f,%d", header="timestamp,voltage,current,state", comments="")
    return days.parent


@pytest.mark.parametrize("command", ["classify", "train --out m", "evaluate", "plot --out p.png", "import"])
def test_every_command_stops_at_a_reversed_current(pondpower, misread, tmp_path, command):
    environment = {**os.environ, "PONDPOWER_CONFIG": str(write_config(tmp_path))}
    done = pondpower(*command.split(), misread / "reversed", ok=False, cwd=tmp_path, env=environment)
    assert "--invert-current" in done.stderr and not done.stdout


def test_inverting_gives_the_states_of_the_right_file(pondpower, days, misread):
    right, inverted = pondpower("classify", days), pondpower("classify", misread / "reversed", "--invert-current")
    assert [row["state"] for row in records(inverted.stdout)] == [row["state"] for row in records(right.stdout)]
    assert not inverted.stderr


def test_import_must_be_told_what_an_unsigned_current_is(pondpower, misread, tmp_path):
    words = "import", misread / "unsigned", "--config", write_config(tmp_path)
    assert "--measures" in pondpower(*words, ok=False).stderr
    assert "Added 25," in pondpower(*words, "--measures", "magnitude").stderr


def test_untimed_rows_train_and_plot(pondpower, tmp_path):
    (tmp_path / "rows.csv").write_text(UNTIMED)
    pondpower("train", "rows.csv", "--perceptron", "--out", "m", cwd=tmp_path)
    pondpower("plot", "rows.csv", "--model", "m", "--out", "p.png", cwd=tmp_path)
    assert load_model(tmp_path / "m").perceptron
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("train rows.csv --out m --hidden 8,0", "widths from 1 to"),
        ("train rows.csv --out m --hidden 8 --perceptron", "no --hidden"),
        ("train rows.csv --out m --inputs history", "need a time column"),
        ("train rows.csv --out m --rate nan", "rate"),
        ("train rows.csv --out absent/m", "no such folder"),
        ("train rows.csv --out rows.csv", "overwrite"),
        ("evaluate rows.csv", "no time column"),
        ("evaluate rows.csv --model rows.csv", "not a pondpower model"),
        ("plot rows.csv --out p.doc", "must end in"),
    ],
)
def test_a_mistake_is_named(pondpower, tmp_path, words, cause):
    (tmp_path / "rows.csv").write_text(UNTIMED)
    assert cause in pondpower(*words.split(), ok=False, cwd=tmp_path).stderr.splitlines()[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["rows.csv"]


def test_accuracy_on_a_recording_from_another_simulator(shared):
    recording = read_recording(shared / "recordings" / "lead-12v.csv.gz")
    first = int(np.searchsorted(recording.times, recording.times[0] + 4 * 86400))
    model = train(recording[:first], TrainingOptions()).model
    assert score_model(model, "net", recording, first).wrong_min_a_day < 2.5
    assert score_model(shipped_model(), "net", recording, first).wrong_min_a_day < 30
