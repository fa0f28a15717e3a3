"""What the daemon must remember to go on where it stopped, and the samples that are stored with it."""

from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from ...drivers.reading import State
from . import counters, samples
from .blocks import Samples
from .database import Database, read_note, transaction, write_note

NOTE = "checkpoint"


class Held(NamedTuple):
    """A state that the owner has just given, and the current then."""

    state: State
    since_s: float
    amps: float | None


class Overruled(NamedTuple):
    """What the detector would say without a label."""

    label_id: int
    state: State
    probability: float


class OwnerNotes(NamedTuple):
    label_id: int = 0  # the last that set the state
    held: Held | None = None
    overruled: tuple[Overruled, ...] = ()


class Checkpoint(Struct, kw_only=True, frozen=True):
    """The defaults are those of a first start."""

    serial: str | None = None  # names this checkpoint
    follows: str | None = None  # the serial of the one before
    known: State = State.UNKNOWN  # the last state that was battery or grid
    since_s: float | None = None
    model: str | None = None
    memory: Any = None  # the detector's, which checks it
    wiring: Any = None  # the same, for the wiring check
    silence_s: float = 0.0  # a longer wait between readings is a gap
    silence_was_set: bool = False  # by the config, and not learned
    problems: dict[str, str] = {}
    grid_s: float = 0.0  # for how long the pump has been on the grid
    frozen_s: float = 0.0  # for how long the reading has not changed
    owner: OwnerNotes = OwnerNotes()
    stop_dismissed: bool = False  # the owner has dismissed a stopped pump, which has not run since
    on_grid_s: float = 0.0  # when the owner or a truth topic last said that the pump ran on the grid


class SampleBatch(NamedTuple):
    """Samples, with the daemon's state after them."""

    samples: Samples
    run: int
    gap_s: float
    clock_set: bool
    checkpoint: Checkpoint


def read_checkpoint(db: Database) -> Checkpoint:
    return read_note(db, NOTE, Checkpoint) or Checkpoint()


def commit(db: Database, batch: SampleBatch) -> None:
    with transaction(db):
        added = samples.add(db, batch.samples, batch.run, batch.gap_s, batch.clock_set)
        counters.count_battery(db, added, batch.gap_s)
        write_note(db, NOTE, msgspec.to_builtins(batch.checkpoint))
