"""The Model page says what is true now, however the last retrain ended."""

import errno
import sys
from dataclasses import replace

import pytest
from brokers import wait_for
from pages import Visitor, write_config
from project import ROOT

from pondpower.daemon.learning import attempts, model_history, registry
from pondpower.models.modelfile import load_model

WON = "Now using a new model: it was far better"


@pytest.fixture
def owner(tmp_path):
    """After two retrains that each made a model."""
    model = load_model(ROOT / "tests" / "fixtures" / "format-2.model")
    with registry.changing(tmp_path) as held:
        registry.promote(tmp_path, held, replace(model, threshold=0.77), "Now using the first", [])
        registry.promote(tmp_path, held, model, WON, [])
        held.promoted[0].time_s = 1_780_315_200
        held.outcome = model_history.Outcome(held.promoted[1].time_s, True, WON)
    return Visitor(write_config(tmp_path))


def retrain(owner):
    owner.post("/model/retrain")
    return wait_for(lambda: "Retraining" not in (page := owner.get("/model")) and page, 120, "the retrain")


def test_after_a_rollback_it_says_which_model_is_in_use_and_since_when(owner, tmp_path):
    assert owner.get("/model").count("far better") == 1
    for _ in range(2):  # a double tap
        owner.post("/model/rollback", seen=2)
    page = Visitor(owner.config_path).get("/model")
    assert "Using your own model of Mon 1 Jun 2026" in page and "when you rolled back to it" in page
    assert "a model that you rolled back" in page and "far better" not in page
    assert "has changed" in Visitor(owner.config_path).post("/model/rollback", 400, seen=2)
    assert "Using the shipped model" in owner.post("/model/rollback", seen=1)
    page = owner.post("/model/undo-rollback", seen=0)
    assert "model of Mon 1 Jun 2026</h1>" in page and "on Mon 1 Jun 2026" not in page


def test_a_retrain_that_was_killed_is_owned_up_to_until_one_ends(owner, tmp_path):
    attempts.begin(tmp_path)
    with registry.holding(tmp_path):
        assert "Retraining" in owner.get("/model") and "Last retrain" not in owner.get("/model")
    for _ in range(2):
        assert "stopped before it finished" in (page := owner.get("/model")) and "far better" not in page
    assert "too few new readings" in retrain(owner)
    assert Visitor(owner.config_path).get("/model").count("Kept the current model") == 1


def test_a_retrain_that_cannot_start_says_why_at_every_reload(owner, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/nonexistent")
    owner = Visitor(owner.config_path)
    assert "could not start" in retrain(owner) and "could not start" in owner.get("/model")


def test_a_rollback_on_a_full_card_says_why_it_failed(owner, monkeypatch):
    def write(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(model_history, "write_durably", write)
    page = owner.post("/model/rollback", 503, back="/model?")
    assert "SD card: No space left" in page and 'href="/model">Go back' in page


def test_the_last_words_of_a_killed_retrain_are_not_given_as_its_reason(owner, tmp_path, monkeypatch):
    (python := tmp_path / "python").write_text("#!/bin/sh\necho '  warnings.warn(' >&2\nkill -9 $$")
    python.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(python))
    assert "stopped before it finished" in retrain(Visitor(owner.config_path))
