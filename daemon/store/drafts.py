"""The newest samples, until the next commit.

A commit each minute would write 50 MB a day to the SD card. So the daemon commits every half hour, and in between
saves what it holds to two small files in turn. After a power cut, whoever opens the store next takes them in.
"""

import json
import os
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

from ...drivers.reading import MILLI
from .blocks import pack, unpack
from .checkpoint import Checkpoint, SampleBatch, commit, read_checkpoint
from .database import FILE_NAME, Database, transaction
from .units import to_ms

NAMES = (f"{FILE_NAME}-draft0", f"{FILE_NAME}-draft1")


def save(path: Path, batch: SampleBatch) -> None:
    """In place, which costs the file system least. A torn write fails zlib's checksum, and the other file stands."""
    head = [batch.run, to_ms(batch.gap_s), batch.clock_set, msgspec.to_builtins(batch.checkpoint)]
    data = zlib.compress(json.dumps(head).encode() + b"\n" + pack(batch.samples))
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_DSYNC, 0o644), "wb") as file:
        file.write(data)


def pending(db: Database, data_dir: Path) -> SampleBatch | None:
    """The longest whole draft that goes on from the stored checkpoint."""
    serial, found = read_checkpoint(db).serial, []
    for name in NAMES:
        with suppress(FileNotFoundError, zlib.error):
            head, _, body = zlib.decompress((data_dir / name).read_bytes()).partition(b"\n")
            run, gap_ms, clock_set, state = json.loads(head)
            found.append(SampleBatch(unpack(body), run, gap_ms / MILLI, clock_set, msgspec.convert(state, Checkpoint)))
    following = [batch for batch in found if batch.checkpoint.follows == serial]
    return max(following, key=lambda batch: len(batch.samples), default=None)


def commit_pending(db: Database, data_dir: Path) -> None:
    if any((data_dir / name).exists() for name in NAMES):
        with transaction(db):
            if batch := pending(db, data_dir):
                commit(db, batch)
        discard(data_dir)


def discard(data_dir: Path) -> None:
    for name in NAMES:
        (data_dir / name).unlink(missing_ok=True)
