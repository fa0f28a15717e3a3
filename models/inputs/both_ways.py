"""Hindsight's inputs: the groups run forwards and backwards in time, with what later days show of the site."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ...drivers.durations import DAY_S
from ...drivers.reading import Measures
from ...drivers.recording import Recording
from .scales import Scales
from .stream import LATER, InputStream, Knowledge, Matrix, Names

MAX_PIECE_ROWS = 100_000  # a piece is a day, unless the readings are faster than one a second
PIECES_AHEAD = 2
NEAR_ROWS, FAR_ROWS = 200, 700  # of the next piece, to run backwards from: the first in full, and the rest in outline


class Piece(NamedTuple):
    readings: Recording
    units: Scales  # as they are known `PIECES_AHEAD` later
    blocks: Iterator[Matrix]  # the inputs for runs of rows. They must be used before the next piece


def pieces_both_ways(recordings: Iterable[Recording], names: Names, measures: Measures) -> Iterator[Piece]:
    """In `names`, those that look backwards come first."""
    forwards = InputStream([name for name in names if not name.startswith(LATER)], measures)
    later = [name.removeprefix(LATER) for name in names if name.startswith(LATER)]
    for piece, following, knowledge in _looking_ahead(_pieces(recordings), measures):
        backwards = InputStream(later, measures)
        forwards.given = backwards.given = knowledge
        yield Piece(piece, knowledge[0], _joined(piece, forwards, _backwards(piece, following, backwards)))


def _joined(piece: Recording, forwards: InputStream, later: Matrix) -> Iterator[Matrix]:
    for rows, inputs in forwards.blocks(piece.times, piece.volts, piece.amps):
        yield np.concatenate([inputs.T, later[:, rows]]).T


def _backwards(piece: Recording, following: Recording, stream: InputStream) -> Matrix:
    """A row for each input."""
    lead_in = Recording.join([following[:NEAR_ROWS], following[NEAR_ROWS :: len(following) // FAR_ROWS + 1]])
    mirrored = Recording.join([piece, lead_in])[::-1]
    inputs = np.empty((len(stream.names), len(mirrored)), np.float32)
    for rows, block in stream.blocks(-mirrored.times, mirrored.volts, mirrored.amps):
        inputs[:, ::-1][:, rows] = block.T
    return inputs[:, : len(piece)]


def _looking_ahead(pieces: Iterator[Recording], measures: Measures) -> Iterator[tuple[Recording, Recording, Knowledge]]:
    """Each piece, the next, and what is known of the site `PIECES_AHEAD` later."""
    reader = InputStream((), measures)
    waiting: deque[Recording] = deque()
    for piece in pieces:
        knowledge = reader.knowledge(piece.times, piece.volts, piece.amps)
        waiting.append(piece)
        if len(waiting) > PIECES_AHEAD:
            yield waiting.popleft(), waiting[0], knowledge
    while waiting:
        yield waiting.popleft(), waiting[0] if waiting else Recording.join([]), knowledge


def _pieces(recordings: Iterable[Recording]) -> Iterator[Recording]:
    """The same pieces, however the readings were divided."""
    rest = Recording.join([])
    for recording in recordings:
        rest = Recording.join([rest, recording]) if len(rest) else recording
        while len(rest):
            count = int(np.searchsorted(rest.times[:MAX_PIECE_ROWS], rest.times[0] + DAY_S))
            if count == len(rest):
                break
            yield rest[:count]
            rest = rest[count:]
    if len(rest):
        yield rest
