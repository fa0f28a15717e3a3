"""`train`, `evaluate` and `plot`. Most run in this process, where they share the libraries and the rehearsed plants."""

import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from pond_logs import records, write_config
from project import ROOT
from recordings import read_recording
from stores import at, fill

from pondpower.daemon.access import open_store
from pondpower.daemon.cli import source
from pondpower.daemon.cli.main import cli
from pondpower.daemon.learning import registry
from pondpower.daemon.store import labels
from pondpower.drivers.errors import PondpowerError
from pondpower.drivers.simulator.plant import POND
from pondpower.drivers.simulator.readings import simulate
from pondpower.models.baselines.comparison import LADDER, score_model
from pondpower.models.modelfile import load_model, shipped_model
from pondpower.models.options import TrainingOptions
from pondpower.models.train import train

UNTIMED = "Voltage,Amperage,Circuit Status\n24.1,0,0\n25,2,0\n28.8,5,1\n27.9,-6,1\n26,-8,1\n"
COLUMNS = {"fmt": "%d,%.3f,%.2f,%d", "header": "timestamp,voltage,current,state", "comments": ""}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Returns all that a command printed or, with `ok=False`, its error."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(source, "as_owner", lambda read, *given: read(*given))

    def invoke(*words, ok=True):
        done = CliRunner().invoke(cli, list(map(str, words)))
        assert (done.exit_code == 0) == ok, (done.output, done.exception)
        if isinstance(done.exception, PondpowerError):
            assert not done.stdout
            return str(done.exception)
        assert ok or done.exit_code == 2, done.exception
        return done.output

    return invoke


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    pond = simulate(replace(POND, seed=5, interval_s=20, cloudiness=0.9), 6)
    path = tmp_path_factory.mktemp("days") / "days.csv"
    np.savetxt(path, np.column_stack([pond.times, pond.volts, pond.amps, pond.states]), **COLUMNS)
    return path


def rows_right(output):
    return {name: int(count) for name, count in re.findall(r"(?m)^(\S.*?)  +(\d+) of ", output)}


def test_a_trained_model_classifies_and_is_compared_and_drawn(run, days, tmp_path):
    model = tmp_path / "pond.model"
    trained = CliRunner().invoke(
        cli, ["train", str(days), "--out", str(model), "--epochs", "2"], catch_exceptions=False
    )
    assert not trained.stdout and "On held-out days" in trained.stderr and load_model(model).id in trained.stderr
    assert {"battery", "grid"} == set(re.findall("[a-z]{4,}", run("classify", days, "--model", model)[30:]))
    compared = run("evaluate", days, "--model", model)
    assert re.search(r"pond\.model +[01]\.\d +0\.0 +\d+% +0 +\d+\n", compared)
    assert "flatters" in compared
    run("plot", days, "--model", model, "--day", "2026-06-03", "--out", "p.svg")
    picture = (tmp_path / "p.svg").read_text()
    assert "2026-06-03: 2 flips" in picture and "held-out days" in picture
    assert "model says" not in picture  # a history model has no boundary


def test_the_ladder_shows_that_depth_and_history_matter(run, days, monkeypatch):
    for name in "3 layers, history", "fine-tuned":
        monkeypatch.setitem(LADDER, name, replace(LADDER[name], epochs=1))
    output = run("evaluate", days, "--ladder", "--train-days", 4)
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
        np.savetxt(days.with_name(name), rows, **COLUMNS)
    return days.parent


@pytest.mark.parametrize("command", ["classify", "train --out m", "evaluate", "plot --out p.png", "import"])
def test_every_command_stops_at_a_reversed_current(run, misread, tmp_path, monkeypatch, command):
    monkeypatch.setenv("PONDPOWER_CONFIG", str(write_config(tmp_path)))
    assert "--invert-current" in run(*command.split(), misread / "reversed", ok=False)


def test_inverting_gives_the_states_of_the_right_file(run, days, misread, caplog):
    right, inverted = run("classify", days), run("classify", misread / "reversed", "--invert-current")
    assert [row["state"] for row in records(inverted)] == [row["state"] for row in records(right)]
    assert not caplog.records


def test_import_must_be_told_what_an_unsigned_current_is(run, misread, tmp_path):
    words = "import", misread / "unsigned", "--config", write_config(tmp_path)
    assert "--measures" in run(*words, ok=False)
    assert "Added 25," in run(*words, "--measures", "magnitude")


def test_the_walk_through_runs_as_written(run, tmp_path):
    page = (ROOT / "docs/teaching.md").read_text()
    subprocess.run(re.search(r"(?s)```sh\n(printf.*?)```", page)[1], shell=True, check=True)
    commands = re.findall(r"(?m)^pondpower (\w+ notes.csv.*)", page)
    trained, _, _, ladder, _, own = (run(*command.replace("four.png", "four.svg").split()) for command in commands)
    right, promised = rows_right(ladder), rows_right(page)
    assert right.keys() == promised.keys() and all(abs(right[name] - promised[name]) <= 1 for name in right)
    assert right["perceptron"] < right["1 hidden layer"] <= right["3 hidden layers"] == 34
    assert (
        f"gets {right['perceptron']} of 34 rows right" in trained and "26.1 V and 6.3 A (labelled battery)" in trained
    )
    assert rows_right(own)["line.model"] == right["perceptron"] and load_model(tmp_path / "line.model").perceptron
    mistakes = load_model(tmp_path / "line.model").info["curves"]["training"]
    assert mistakes[0] > mistakes[-1] == pytest.approx(1 - right["perceptron"] / 34, abs=1e-4)
    assert (tmp_path / "line.png").read_bytes().startswith(b"\x89PNG")
    drawn = re.findall(r"(\d+) of 34 rows right", (tmp_path / "four.svg").read_text())
    assert list(map(int, drawn)) == list(right.values())[1:]


@pytest.mark.parametrize("times", ["2026-06-0{} 14:30", "{}:30", "1{}"], ids=["dates", "clock", "hours"])
def test_noted_rows_are_scored_in_rows_whatever_their_times(run, tmp_path, times):
    header, *rows = UNTIMED.splitlines()
    lines = [f"time,{header}", *(f"{times.format(k)},{row}" for k, row in zip((3, 1, 4, 2, 5), rows, strict=True))]
    (tmp_path / "rows.csv").write_text("\n".join(lines))
    assert "gets 5 of 5 rows right" in run("train", "rows.csv", "--hidden", 4, "--epochs", 200, "--out", "m")
    right = rows_right(run("evaluate", "rows.csv", "--model", "m"))
    assert (right["always battery"], right["m"], "shipped" in right) == (3, 5, times.startswith("2026"))


def test_a_table_is_taken_to_be_from_the_sensor_of_its_model(run, tmp_path):
    (tmp_path / "rows.csv").write_text(UNTIMED)
    (tmp_path / "sunny.csv").write_text("time,V,A,state\n2026-06-01 12:00,28.8,5,1\n2026-06-02 12:00,28.9,4,1\n")
    run("train", "rows.csv", "--perceptron", "--epochs", 20, "--out", "m")
    assert rows_right(run("evaluate", "sunny.csv", "--model", "m"))["m"] == 2


@pytest.fixture
def config(tmp_path):
    """Of a store with two days, on each of which the pump is on the battery from 06:00 to 18:00."""
    with open_store(tmp_path / "data") as db:
        fill(db, 48, battery=[(6, 18), (30, 42)], interval_s=30)
    return write_config(tmp_path)


def test_the_store_is_scored_and_drawn_against_the_labels(pondpower, run, config, tmp_path):
    with open_store(tmp_path / "data") as db:
        for hour in 6, 30:  # half an hour late
            labels.append(db, "web", "stretch", [(at(hour - 1), at(hour + 0.5), 0), (at(hour + 0.5), at(hour + 2), 1)])
    with registry.changing(tmp_path / "data") as held:
        registry.promote(tmp_path / "data", held, replace(shipped_model(), info={}), "", [])
    scored = pondpower("evaluate", "--config", config).stdout
    assert "Scored on 3.0 labelled hours with 1 switch." in scored
    assert re.search(r"in use +240\.7 ", scored)  # 30 minutes of 179.5, since the last reading lasts no time
    run("plot", "--config", config, "--out", "p.svg")
    picture = (tmp_path / "p.svg").read_text()
    assert "the model in use" in picture and "2 flips, and wrong for 30 min of the labelled 180 min" in picture
    run("plot", "--config", config, "--since", f"{at(6):.0f}", "--until", f"{at(7):.0f}", "--out", "p.svg")
    assert "wrong for 30 min of the labelled 60 min" in (tmp_path / "p.svg").read_text()


def test_the_days_to_learn_from_have_both_labels_and_no_switch_is_no_catch(run, config, tmp_path):
    with open_store(tmp_path / "data") as db:
        labels.append(db, "web", "stretch", [(at(1), at(2), 0), (at(32), at(33), 1)])
    scored = run("evaluate", "--config", config)
    assert "No labelled day is left" in scored and re.search(r"shipped +0\.0 +0\.0 +- +0 +-\n", scored)
    assert "Raise --train-days" in run("evaluate", "--config", config, "--ladder", "--train-days", 1, ok=False)


def test_reading_the_store_does_not_load_pandas():
    code = "import sys; from pondpower.daemon.cli import evaluate, plot, train; print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_a_store_with_no_labels_is_drawn_but_not_scored(run, config, tmp_path):
    run("plot", "--config", config, "--out", "p.svg")
    assert "2 flips, and no label" in (tmp_path / "p.svg").read_text()
    assert "pondpower review" in run("evaluate", "--config", config, ok=False)
    assert "pondpower review" in run("plot", "--ladder", "--config", config, "--out", "p.svg", ok=False)
    assert "no readings in that range" in run("evaluate", "--config", config, "--until", "2020-01-01", ok=False)
    assert "need a FILE" in run("evaluate", "--config", config, "--invert-current", ok=False)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("train rows.csv --out m --hidden 8,0", "widths from 1 to"),
        ("train rows.csv --out m --hidden 8 --perceptron", "no --hidden"),
        ("train rows.csv --out m --inputs history", "need a time column"),
        ("train rows.csv --out m --rate nan", "rate"),
        ("train rows.csv --out absent/m", "no such folder"),
        ("train rows.csv --out rows.csv", "overwrite"),
        ("evaluate rows.csv --state-column none", "no reading has a label"),
        ("evaluate rows.csv --since yesterday", "no dates"),
        ("evaluate rows.csv --model rows.csv", "not a pondpower model"),
        ("plot rows.csv --out p.doc", "must end in"),
        ("plot rows.csv --out absent/p.png", "no such folder"),
        ("plot rows.csv --out p.png --ladder --model m", "cannot go with --model"),
        ("plot rows.csv --out p.png --day 2026-06-01 --since yesterday", "not both"),
    ],
)
def test_a_mistake_is_named(run, tmp_path, words, cause):
    (tmp_path / "rows.csv").write_text(UNTIMED)
    assert cause in run(*words.split(), ok=False).splitlines()[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["rows.csv"]


def test_accuracy_on_a_recording_from_another_simulator(shared):
    recording = read_recording(shared / "recordings" / "lead-12v.csv.gz")
    first = int(np.searchsorted(recording.times, recording.times[0] + 4 * 86400))
    model = train(recording[:first], TrainingOptions()).model
    assert score_model(model, "net", recording, first).wrong_min_a_day < 2.5
    assert score_model(shipped_model(), "net", recording, first).wrong_min_a_day < 30
