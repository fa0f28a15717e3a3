from dataclasses import replace

import numpy as np
import pytest
from brokers import wait_for
from msgspec import structs
from stores import at, fill

from pondpower.daemon.config import parse_config
from pondpower.daemon.learning import dataset, disputes, holdout, job, model_history, promotion, registry
from pondpower.daemon.learning.settling import settle_history
from pondpower.daemon.loop.tracker import Tracker
from pondpower.daemon.reports.imports import import_days
from pondpower.daemon.store import labels, timeline, undo
from pondpower.daemon.store.checkpoint import Checkpoint
from pondpower.drivers.errors import InputError
from pondpower.drivers.reading import Reading, State
from pondpower.drivers.simulator.plant import POND
from pondpower.drivers.simulator.readings import simulate
from pondpower.models.detector import Detector
from pondpower.models.modelfile import load_model, save_model, shipped_model
from pondpower.models.training import drills
from pondpower.models.training.site import learn_site

GOOD = replace(shipped_model(), info={"note": "as good as the shipped one"})
SPELLS = [(day * 24 + 6, day * 24 + 18) for day in range(4)]


def config_for(folder, measures="net"):
    return parse_config({"data_dir": ".", "sensor": {"kind": "simulated", "measures": measures}}, folder)


def put_in_use(data_dir, model):
    with registry.changing(data_dir) as held:
        registry.promote(data_dir, held, model, "", [])


@pytest.fixture
def trains(monkeypatch):
    """Has training give a chosen model. Returns the recent period of each training. test_learner.py trains for real."""

    def giving(model):
        seen = []
        monkeypatch.setattr(promotion, "tune_to_recent_days", lambda periods, *_: seen.append(periods[-1]) or model)
        return seen

    return giving


@pytest.fixture(scope="module")
def contrary(tmp_path_factory, pondpower):
    """A model that says battery when the battery is idle."""

    folder = tmp_path_factory.mktemp("contrary")
    rows = [f"{25 + row % 7 / 3},{row % 5 / 20 - 8 * (row % 2)},{1 - row % 2}" for row in range(400)]
    (folder / "rows.csv").write_text("\n".join(["Voltage,Amperage,Circuit Status", *rows]))
    pondpower("train", folder / "rows.csv", "--out", folder / "model")
    return load_model(folder / "model")


def test_with_too_few_readings_it_keeps_the_model_and_says_why(db, tmp_path):
    fill(db, 3, battery=[(1, 2)])
    assert "too few new readings" in job.retrain(config_for(tmp_path)).reason
    assert registry.in_use(tmp_path)[0].id == shipped_model().id


def test_a_model_that_makes_no_mistake_is_kept_without_training(db, tmp_path, trains):
    pond = simulate(replace(POND, interval_s=10, cloudiness=0.01), 3)
    import_days(tmp_path, tmp_path / "log", iter([pond]), "net")
    seen = trains(shipped_model())
    assert "nothing to gain" in job.retrain(config_for(tmp_path)).reason and not seen


def test_each_day_is_tested_by_a_model_that_did_not_learn_it_and_the_winner_learns_all(db, tmp_path, trains, contrary):
    fill(db, 96, battery=SPELLS)
    labels.append(db, "cli", "right", [(at(23), at(25), 0)])  # across midnight
    newest = labels.append(db, "cli", "stretch", [(at(95), at(96), 0)])
    put_in_use(tmp_path, contrary)
    seen = trains(GOOD)
    outcome = job.retrain(config_for(tmp_path))
    assert outcome.promoted and outcome.tested_hours == pytest.approx(96, abs=1)
    hours = np.array([12, 23.5, 24.5, 36, 60, 84, 95.5])
    learned = [(period.readings.states[(hours * 360).astype(int)] >= 0).tolist() for period in seen]
    assert learned == [[0, 0, 0, 1, 0, 1, 1], [1, 1, 1, 0, 1, 0, 0], [1] * 7]
    assert model_history.read_history(tmp_path).promoted[-1].last_label == newest.id
    assert "no reading or label has come" in job.retrain(config_for(tmp_path)).reason


def test_days_that_the_model_in_use_learned_are_no_test_unless_a_label_has_changed_since(db):
    times_s, learned = at(0) + np.arange(0, 6 * 86400, 43200.0), timeline.Timeline.covering([(at(0), at(96))])
    labels.append(db, "cli", "stretch", [(at(1), at(13), 0)])
    undone = labels.append(db, "cli", "stretch", [(at(35), at(37), 0)])
    undo.take_back(db, "cli")
    trials = holdout.trial_of(times_s, [], learned, timeline.relabelled(db, undone.id))
    assert trials[::2].tolist() == [-1, 0, -1, -1, 1, 0]


def test_a_new_pump_replaces_the_model_before_it_errs(db, tmp_path, trains):
    pond = simulate(replace(POND, interval_s=10, cloudiness=0.01), 4)
    import_days(tmp_path, tmp_path / "log", iter([pond]), "net")
    site = learn_site([pond], "net")
    trains(GOOD)
    for watts, promoted in [(site.step_watts * 1.1, False), (site.step_watts * 2, True)]:
        put_in_use(tmp_path, replace(shipped_model(), site=structs.replace(site, step_watts=watts)))
        assert job.retrain(config_for(tmp_path)).promoted == promoted


@pytest.mark.parametrize("fault", ["tie", "drills"])
def test_a_tie_or_a_failed_drill_promotes_nothing(db, tmp_path, trains, contrary, monkeypatch, fault):
    fill(db, 96, battery=SPELLS)
    put_in_use(tmp_path, contrary)
    trains(contrary if fault == "tie" else GOOD)
    monkeypatch.setattr(promotion, "FALLBACK_SHARE", 2)  # a gain that the shipped model cannot make
    monkeypatch.setattr(promotion, "passes_drills", lambda *_: drills.passes_drills(contrary, 26))
    outcome = job.retrain(config_for(tmp_path))
    assert not outcome.promoted and {"tie": "no clear gain", "drills": "drills"}[fault] in outcome.reason


@pytest.mark.parametrize("corrected", [False, True])
def test_it_goes_back_to_a_far_better_shipped_model_unless_labels_know_better(
    db, tmp_path, trains, contrary, monkeypatch, corrected
):
    fill(db, 96, battery=SPELLS)
    monkeypatch.setattr(disputes, "plain_states", lambda *_: timeline.Timeline.of([]))  # as if it were sunny
    labels.append(db, "truth", "stretch", [(at(8), at(10), 0)] * corrected)
    put_in_use(tmp_path, contrary)
    trains(contrary)
    job.retrain(config_for(tmp_path))
    assert registry.in_use(tmp_path)[0].id == (contrary if corrected else shipped_model()).id


def test_a_missed_switch_and_a_small_gain_are_weighed():
    scores = model_history.Scores
    assert promotion.beats(scores(5, 0, 0), scores(10, 0, 0)) and not promotion.beats(scores(5, 0, 1), scores(10, 0, 0))
    assert not promotion.beats(scores(95, 0, 0), scores(100, 0, 0))
    assert not promotion.beats(scores(0, 0, 0), scores(1, 0, 0))


def test_a_replay_gives_the_answers_that_the_daemon_gave():
    pond = simulate(replace(POND, interval_s=60, cloud_edge_s=5, cloudiness=1), 12)
    tested = pond.times > pond.times[0] + 10 * 86400
    live, _ = Detector(shipped_model(), "net").run(pond.times, pond.volts, pond.amps)
    assert np.array_equal(promotion.HeldOutDays(pond, tested, "net").replay(shipped_model())[tested], live[tested])


def test_a_rollback_stands_until_it_is_undone(db, tmp_path, trains, contrary, monkeypatch):
    fill(db, 96, battery=SPELLS)
    put_in_use(tmp_path, contrary)
    trains(GOOD)
    config = config_for(tmp_path)
    assert job.learn_by_itself(config).promoted
    registry.roll_back(tmp_path)
    fill(db, 300, first_hour=96, battery=[(day * 24 + 6, day * 24 + 18) for day in range(13)])
    assert job.learn_by_itself(config) is None
    monkeypatch.setattr(model_history, "PAUSE_S", 0)
    assert "rolled back" in job.learn_by_itself(config).reason
    assert registry.in_use(tmp_path)[0].id == contrary.id
    assert "is in use again" in registry.undo_rollback(tmp_path) and registry.in_use(tmp_path)[0].id == GOOD.id
    with pytest.raises(InputError, match="no rollback to undo"):
        registry.undo_rollback(tmp_path)


def test_it_retrains_after_a_few_days_then_weekly_and_sooner_if_the_answers_stray(db, tmp_path):
    def due_after(first_day, last_day, strays=False):
        spells = [(day * 24 + 6, day * 24 + 18) for day in range(first_day, last_day)]
        fill(db, last_day * 24, spells, [] if strays else None, interval_s=60, first_hour=first_day * 24)
        return job.learn_by_itself(config_for(tmp_path)) is not None

    assert [due_after(*days) for days in [(0, 2), (2, 3), (3, 9), (9, 10)]] == [False, True, False, True]
    assert [due_after(*days, strays=True) for days in [(10, 11), (11, 12)]] == [False, True]


def test_an_older_label_is_still_learned_from_if_hindsight_does_not_say_as_much(db, tmp_path, monkeypatch):
    fill(db, 240, battery=[(day * 24 + 6, day * 24 + 18) for day in range(10)], interval_s=60)
    labels.append(db, "cli", "stretch", [(at(100), at(101), 0)])
    labels.append(db, "cli", "kept", [(at(12), at(13), 0)])
    monkeypatch.setattr(dataset, "MAX_DAYS", 3)
    settle_history(db, "net", at(240))
    older, recent = dataset.read_periods(db, "net")
    assert older.readings.times[older.labels >= 0][[0, -1]].tolist() == [at(12), at(13) - 60]
    assert recent.readings.times[0] == pytest.approx(at(168), abs=3600)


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
    assert "is in use again" in daemon.command("rollback", "--undo")
    assert registry.in_use(daemon.data_dir)[0].id == other.id
    daemon.command("rollback")
    assert "none before it" in daemon.command("rollback", ok=False)
    daemon.command("models", "--use", tmp_path / "other.model")
    daemon.stop()
    registry.model_path(daemon.data_dir, other.id).write_bytes(b"ruined")
    daemon.start().feed("battery")
    daemon.feed("grid")
    assert "An earlier model is in use" in daemon.status().problems["model"]
    assert [row["cause"] for row in daemon.rows("flips")] == ["switch", "switch"]
