"""Where `train`, `evaluate` and `plot` get their readings: a file, or else the store."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import click
import numpy as np

from ...drivers.errors import InputError
from ...drivers.files.options import ReadOptions
from ...drivers.reading import Measures, State
from ...drivers.recording import Recording
from ..config import Config
from ..learning.excerpt import Excerpt, read_excerpt
from ..learning.model_history import Range
from ..privileges import become_owner
from ..times import spoken

Result = TypeVar("Result")

since_option = click.option("--since", metavar="TIME", help="Such as 2026-06-21, 'yesterday 23:00' or '2h ago'.")
until_option = click.option("--until", metavar="TIME", help="Up to but not including this time.")


def as_owner(read: Callable[..., Result], config: Config, *more: Any) -> Result:
    """Read the store in a child process, since this one must stay the caller to use the caller's files."""
    with ProcessPoolExecutor(1) as child:
        return child.submit(_read_as_owner, read, config, *more).result()


def _read_as_owner(read: Callable[..., Result], config: Config, *more: Any) -> Result:
    """By now the child has imported all that it needs, which the owner may have no right to read."""
    become_owner(config)
    return read(config, *more)


def from_file(file: Path, reading: ReadOptions, said: Measures | None, must_be_net: bool) -> Recording:
    from ...drivers.files.sign import read_checked  # it loads pandas, which is large, and the store needs none

    return read_checked(file, reading, said, must_be_net)


def from_store(config: Config, range_s: Range | None, only_labelled: bool, reading: ReadOptions) -> Excerpt:
    if reading != ReadOptions():
        raise click.UsageError("the options that say how to read a file need a FILE")
    excerpt = as_owner(read_excerpt, config, range_s, only_labelled)
    if excerpt.cut_short:
        click.echo(
            f"That is too much to read at once, so this begins at {spoken(excerpt.since_s)}. "
            "For earlier times, give --until.",
            err=True,
        )
    return excerpt


def within(file: Path, recording: Recording, range_s: Range | None) -> Recording:
    """Rows before the range stay as history, with no labels."""
    if not range_s:
        return recording
    if not recording.timed:
        raise InputError(f"{file} has no dates to choose its rows by")
    first, end = np.searchsorted(recording.times, range_s)
    if first == end:
        raise InputError(
            f"{file} has no readings then. It runs from {spoken(recording.times[0])} to {spoken(recording.times[-1])}"
        )
    states = recording.states[:end].copy()
    states[:first] = State.UNKNOWN
    return replace(recording[:end], states=states)
