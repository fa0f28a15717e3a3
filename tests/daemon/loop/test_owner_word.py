"""What the owner says of the present sets the published state."""

import msgspec
import pytest
from brokers import wait_for
from daemons import SOURCE, flips_heard, order
from pages import Visitor

from pondpower.daemon.labelling.present import PresentLabel
from pondpower.daemon.loop.owner_word import HOLD_S
from pondpower.daemon.loop.tracker import Tracker
from pondpower.daemon.store.checkpoint import Checkpoint
from pondpower.drivers.reading import Reading, State
from pondpower.models.modelfile import shipped_model

GRID, BATTERY = State.GRID, State.BATTERY
IDLE, DRAIN = (26.1, -0.02), (25.8, -7.6)


class Pond:
    """A tracker that is fed a reading every ten seconds. `flips` has the state and cause of each."""

    def __init__(self, measures="net"):
        self.measures, self.now_s, self.flips = measures, 1_780_272_000.0, []
        self.tracker = Tracker(shipped_model(), measures, Checkpoint(), 1)

    def feed(self, level, count=10, after_gap=False):
        for number in range(count):
            self.now_s += 10
            reading = Reading(self.now_s, level[0], level[1] + number % 3 / 100)
            self._note(self.tracker.step(reading, after_gap and not number))
        return self

    def tell(self, word=None, withdrawn=(), sensing=True):
        self._note(self.tracker.follow_owner(withdrawn, word, self.now_s + 1, sensing))
        return self

    def restart(self):
        old = self.tracker
        saved = msgspec.json.encode(Checkpoint(known=old.known, memory=old.memory(), owner=old.owner.notes()))
        self.tracker = Tracker(old.model, self.measures, msgspec.json.decode(saved, type=Checkpoint), 9, self.now_s)
        return self

    def _note(self, flip):
        self.flips += [(flip.state, flip.cause)] if flip else []


@pytest.fixture
def pond():
    """On the battery, after a plain switch."""
    made = Pond().feed(IDLE).feed(DRAIN)
    assert made.flips.pop() == (BATTERY, "switch") and not made.flips
    return made


def test_the_state_is_set_at_once_and_once_and_a_real_step_moves_it(pond):
    pond.tell(PresentLabel(1, BATTERY)).feed(DRAIN).feed(IDLE)
    assert pond.flips == [(GRID, "switch")]
    pond.tell(PresentLabel(2, BATTERY)).tell(PresentLabel(2, BATTERY)).tell(PresentLabel(3, BATTERY))
    assert pond.flips[1:] == [(BATTERY, "owner")] and pond.tracker.since_s == pond.now_s + 1
    pond.tell(PresentLabel(4, GRID)).feed(IDLE, 6).feed(DRAIN, 3)
    assert pond.flips[2:] == [(GRID, "owner"), (BATTERY, "switch")]


def test_it_is_no_lock_and_a_return_with_no_step_is_no_switch(pond):
    pond.tell(PresentLabel(1, GRID)).feed(DRAIN, int(HOLD_S / 10) - 1)
    assert pond.flips == [(GRID, "owner")]
    assert pond.feed(DRAIN, 720).flips[1:] == [(BATTERY, "model")]


def test_the_word_and_its_undo_outlast_a_restart(pond):
    pond.tell(PresentLabel(1, GRID)).restart().feed(DRAIN, after_gap=True).tell(PresentLabel(1, GRID))
    assert pond.flips == [(GRID, "owner")]
    assert pond.tell(withdrawn=[1]).feed(DRAIN).flips[1:] == [(BATTERY, "owner")]


def test_an_undo_does_not_take_back_a_switch_that_came_since(pond):
    pond.tell(PresentLabel(1, GRID)).feed(DRAIN).feed(IDLE).tell(withdrawn=[1]).feed(IDLE)
    assert pond.flips == [(GRID, "owner")] and pond.tracker.state == GRID


def test_a_silent_sensor_takes_the_word_up_with_its_next_reading(pond):
    assert not pond.tell(PresentLabel(1, GRID), sensing=False).flips
    assert pond.feed(DRAIN, 1, after_gap=True).flips == [(GRID, "owner")]


@pytest.mark.parametrize("restarted", [False, True])
def test_a_word_that_agrees_with_a_silent_sensor_does_not_hide_the_next_switch(pond, restarted):
    pond.feed(IDLE)
    if restarted:
        pond.restart()
    pond.tell(PresentLabel(1, GRID), sensing=False).feed(DRAIN, 8, after_gap=True).feed(IDLE)
    assert pond.flips == [(GRID, "switch"), (BATTERY, "gap"), (GRID, "switch")]


def test_nor_does_the_correction_of_a_mistaken_tap(pond):
    pond.feed(IDLE).tell(PresentLabel(1, BATTERY)).tell(PresentLabel(3, GRID), withdrawn=[1], sensing=False)
    assert pond.feed(DRAIN, 8, after_gap=True).tracker.state == BATTERY


def test_with_no_model_for_the_sensor_the_word_lasts_until_the_current_moves():
    pond = Pond("magnitude").feed((26, 4)).tell(PresentLabel(1, GRID)).feed((26, 4))
    assert pond.flips == [(GRID, "owner")] and pond.tracker.state == GRID
    assert pond.feed((26, 9), 1).tracker.state == State.UNKNOWN


def test_every_interface_sets_the_state_and_takes_it_back(make_daemon, broker, subscriber):
    daemon = make_daemon(broker.port).start()
    daemon.feed("grid")
    daemon.feed("battery")
    daemon.command("label", "now", "grid")
    assert daemon.status().source == "grid"
    wait_for(lambda: subscriber.last(SOURCE) == "grid")
    assert "undone" in order(subscriber, action="undo")["message"] and daemon.status().source == "battery"

    daemon.command("label", "flip", "last", "wrong")  # of the model's flip, whose spell is still going on
    assert daemon.status().source == "grid"
    daemon.feed("battery", 2)
    [real, *_] = wait_for(lambda: flips_heard(subscriber))
    assert order(subscriber, action="answer", id=real["id"], verdict="wrong")["ok"] and daemon.status().source == "grid"
    assert order(subscriber, action="answer", id=real["id"], verdict="right")["ok"]
    assert daemon.status().source == "battery"

    for _ in range(2):
        assert order(subscriber, action="label", state="grid")["message"].endswith("The source is now grid")
    assert "On battery</h1>" in Visitor(daemon.config).post("/labels/now", state="battery", back="/")
    wait_for(lambda: len(flips_heard(subscriber)) == 7)
    assert [flip["cause"] for flip in flips_heard(subscriber)[1:]] == ["owner"] * 6
    assert not daemon.status().problems

    daemon.stop()
    daemon.command("label", "now", "grid")
    daemon.start().feed("battery", 2)
    assert daemon.status().source == "grid"
