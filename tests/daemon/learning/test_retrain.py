from dataclasses import replace

import numpy as np
import pytest
from brokers import wait_for
from stores import at, fill

from pondpower.daemon.config import parse_config
from pondpower.daemon.learning import dataset, holdout, promotion, registry
from pondpower.daemon.loop.tracker import Tracker
from pondpower.daemon.store import labels, samples
from pondpower.daemon.store.blocks import Samples
from pondpower.daemon.store.checkpoint import Checkpoint
from pondpower.daemon.store.database import transaction
from pondpower.drivers.reading import Reading, State
from pondpower.drivers.simulator.plant import POND
from pondpower.drivers.simulator.readings import simulate
from pondpower.models.detector import Detector
from pondpower.models.modelfile import load_model, save_model, shipped_model
from pondpower.models.train import TrainingResult

SPELLS = [(day * 24 + 6, day * 24 + 18) for day in range(4)]


def config_for(folder, measures="net"):
    return parse_config({"data_dir": ".", "sensor": {"kind": "simulated", "measures": measures}}, folder)


def label_switches(db, spells):
    for hour, state in [(hour, state) for spell in spells for hour, state in zip(spell, (1, 0), strict=True)]:
        labels.append(db, "cli", "right", [(at(hour - 1), at(hour), 1 - state), (at(hour), at(hour + 1), state)])


@pytest.fixture(scope="module")
def contrary(tmp_path_factory, pondpower):
    """A model that says battery when the battery is idle."""

    folder = tmp_path_factory.mktemp("contrary")
    rows = [f"{25 + row % 7 / 3},{row % 5 / 20 - 8 * (row % 2)},{1 - row % 2}" for row in range(400)]
    (folder / "rows.csv").write_text("\n".join(["Voltage,Amperage,Circuit Status", *rows]))
    pondpower("train", folder / "rows.csv", "--out", folder / "model")
    return load_model(folder / "model")


def test_with_too_little_evidence_it_keeps_the_model_and_says_what_to_label(db, tmp_path):
    fill(db, 96, battery=SPELLS)
    for start, end in SPELLS:
        labels.append(db, "cli", "stretch", [(at(start), at(end), 1)])
    outcome = promotion.retrain(config_for(tmp_path))
    assert not outcome.promoted and "labels on grid" in outcome.reason
    assert registry.in_use(tmp_path)[0].id == shipped_model().id


def test_the_test_is_on_labels_that_neither_model_saw(db):
    fill(db, 96, battery=SPELLS)
    label_switches(db, SPELLS)
    seen = [(at(0), at(48))]
    training, testing = holdout.split(dataset.read_dataset(db), seen)
    assert len(testing) >= 2 and len(training) + len(testing) == 8
    assert all(start >= at(48) for start, _ in testing) and not set(training) & set(testing)


def test_a_worse_candidate_is_not_promoted(db, tmp_path, monkeypatch, contrary):
    fill(db, 96, battery=SPELLS)
    label_switches(db, SPELLS)
    monkeypatch.setattr(promotion, "train", lambda *_: TrainingResult(contrary, []))
    outcome = promotion.retrain(config_for(tmp_path))
    assert not outcome.promoted and outcome.candidate.wrong_minutes > outcome.current.wrong_minutes
    assert not registry.history(tmp_path).promoted


def test_labels_teach_a_sensor_that_the_shipped_model_cannot_read(db, tmp_path):
    pond = simulate(replace(POND, measures="magnitude", interval_s=10), 8)
    config = config_for(tmp_path, "magnitude")
    known, later = pond[: len(pond) * 5 // 8], pond[len(pond) * 5 // 8 :]
    with transaction(db):
        samples.add(db, Samples.of(known.times, known.volts, known.amps, known.states * 0 - 1, known.times * 0), 1, 50)
    starts = [0, *(np.flatnonzero(np.diff(known.states)) + 1)]
    ends_s = [*known.times[starts[1:]], known.times[-1]]
    for row, end_s in zip(starts, ends_s, strict=True):
        labels.append(db, "web", "stretch", [(known.times[row], end_s, known.states[row])])
    assert promotion.retrain(config).promoted
    said, _ = Detector(registry.in_use(tmp_path)[0], "magnitude").run(pond.times, pond.volts, pond.amps)
    assert (said[len(known) :] == later.states).mean() > 0.95
    registry.roll_back(tmp_path)
    assert "no label has changed" in promotion.retrain(config).reason  # or the timer would undo the rollback
    assert registry.in_use(tmp_path)[0].id == shipped_model().id
    with registry.changing(tmp_path) as held:
        held.outcome.started_from = ""  # as the last release left it
    assert promotion.retrain(config).promoted


def test_a_new_model_that_disagrees_is_marked_as_the_cause(contrary):
    tracker = Tracker(shipped_model(), "net", Checkpoint(), 1)
    assert not any(tracker.step(Reading(1e9 + second, 26, 0), second == 0) for second in range(20))
    tracker.swap(contrary)
    flip = tracker.step(Reading(1e9 + 20, 26, 0), False)
    assert (flip.state, flip.cause, flip.model) == (State.BATTERY, "model", contrary.id)


def test_the_daemon_swaps_rolls_back_and_outlives_a_corrupt_model(make_daemon, tmp_path):
    daemon = make_daemon().start()
    daemon.feed("grid")
    daemon.switch(1)
    other = replace(shipped_model(), info={"note": "another"})
    save_model(other, tmp_path / "other.model")
    for words, model in ((["models", "--use", tmp_path / "other.model"], other), (["rollback"], shipped_model())) * 2:
        daemon.command(*words)
        wait_for(lambda: daemon.status().model == model.id)  # noqa: B023
        daemon.feed("battery")
    assert "none before it" in daemon.command("rollback", ok=False)
    daemon.command("models", "--use", tmp_path / "other.model")
    daemon.stop()
    registry.model_path(daemon.data_dir, other.id).write_bytes(b"ruined")
    daemon.start().feed("battery")
    daemon.feed("grid")
    assert "An earlier model is in use" in daemon.status().problems["model"]
    assert [row["cause"] for row in daemon.rows("flips")] == ["switch", "switch"]


def test_lead_ins_do_not_crowd_out_older_answers(db, monkeypatch):
    fill(db, 96, battery=SPELLS, interval_s=1)
    label_switches(db, SPELLS)
    monkeypatch.setattr(dataset, "MAX_ROWS", 8 * 15_000)
    assert sum((recording.states >= 0).sum() for recording in dataset.read_dataset(db)) == 8 * 2 * 3600
