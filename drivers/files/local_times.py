"""From times by a local clock to Unix milliseconds. Where the clock repeats itself, the order of the rows decides."""

from datetime import datetime, timedelta, tzinfo
from typing import TypeAlias

import numpy as np
import pandas as pd

from ..durations import DAY_MS, HOUR_MS
from ..errors import InputError
from ..reading import MILLI
from ..recording import Floats
from .table import Table

EPOCH = datetime(1970, 1, 1)
QUARTER_HOUR_MS = HOUR_MS // 4  # every zone changes its clocks on one
LEAST_WRAP_MS = 6 * HOUR_MS  # as from 11:00 to 5:00 on a 12-hour clock
PACE_ROWS = 60  # enough for a log whose rows share their minutes
RowNumbers: TypeAlias = "pd.Index[int]"


class LocalTimes:
    """Give it the blocks of one table in order."""

    def __init__(self, table: Table, zone: tzinfo | None) -> None:
        self._table, self._zone = table, zone
        self._previous_ms: float | None = None
        self._direction = 1
        self._step_ms = 0.0  # the usual time between rows
        self._has_24_hours = False

    @property
    def assumed_zone(self) -> bool:
        return self._zone is None and self._previous_ms is not None

    def to_unix_ms(self, wall_ms: Floats, rows: RowNumbers) -> Floats:
        """NaN for a row that is skipped."""
        self._direction = int(np.sign(np.sign(np.diff(wall_ms)).sum())) or self._direction
        self._check_has_24_hours(wall_ms, rows)
        codes, quarters = pd.factorize(wall_ms // QUARTER_HOUR_MS * QUARTER_HOUR_MS)
        walls = [(EPOCH + timedelta(milliseconds=ms)).replace(tzinfo=self._zone) for ms in quarters.tolist()]
        first_ms, last_ms = (
            np.array([wall.replace(fold=fold).timestamp() * MILLI for wall in walls])[codes] + wall_ms % QUARTER_HOUR_MS
            for fold in (0, 1)
        )
        if (skipped := first_ms > last_ms).any():
            reason = "the clocks went forward over that time. If the logger ignores summer time, give --zone +01:00"
            self._table.reject(rows[skipped][0], f"{reason}, or whatever its offset is")
        # When the clocks go back an hour comes twice: a row is in the one that carries on from the row above.
        times_ms, twice = first_ms.copy(), first_ms < last_ms
        if twice.any() and len(wall_ms) > 1:
            self._step_ms = np.sort(np.abs(np.diff(wall_ms)))[(len(wall_ms) - 1) // 2]
        if self._are_mixed(wall_ms[twice], wall_ms[~twice]):
            reason = "the clocks went back, and the rows of the hour that came twice are mixed, as sorting leaves them"
            fix = "Use the file in the order that it was logged, or give --skip-bad-rows to leave those rows out"
            self._table.reject(rows[twice][0], f"{reason}. {fix}")
            skipped |= twice
        for k in np.flatnonzero(twice).tolist():
            sooner_ms, later_ms = (first_ms[k], last_ms[k])[:: self._direction]
            previous_ms = times_ms[k - 1] if k else self._previous_ms
            # Rows of a fast log can share a time. Those of an hourly log cannot.
            shift_ms = last_ms[k] - first_ms[k]
            least_ms = shift_ms / 2 if self._step_ms > 0.9 * shift_ms else 0
            passed = previous_ms is not None and (sooner_ms - previous_ms) * self._direction < least_ms
            times_ms[k] = later_ms if passed else sooner_ms
        self._previous_ms = times_ms[-1]
        return np.where(skipped, np.nan, times_ms)

    def _are_mixed(self, repeated_ms: Floats, others_ms: Floats) -> bool:
        """Whether the rows of the repeated hour never go back, and come at twice the usual pace."""
        rows = min(len(repeated_ms) // 2, len(others_ms) // 8, PACE_ROWS)
        if rows < 2 or (np.diff(repeated_ms) * self._direction < 0).any():
            return False
        own_ms, usual_ms = (np.median(np.abs(part[rows:] - part[:-rows])) for part in (repeated_ms, others_ms))
        return bool(own_ms < 0.6 * usual_ms)

    def _check_has_24_hours(self, wall_ms: Floats, rows: RowNumbers) -> None:
        if self._has_24_hours:
            return
        days, into_day_ms = np.divmod(wall_ms, DAY_MS)
        self._has_24_hours = bool(into_day_ms.min() < HOUR_MS or into_day_ms.max() >= 13 * HOUR_MS)
        back_ms = -np.diff(wall_ms) * self._direction
        wraps = (back_ms >= LEAST_WRAP_MS) & (np.diff(days) == 0)
        if not self._has_24_hours and wraps.sum() > (back_ms > 0).sum() / 2:  # or else the rows are in no order
            raise InputError(
                f"row {rows[1:][wraps][0]}: the hours start again within a day and never pass 12, so the times seem "
                "to have lost their AM or PM. Save them with it, or with 24 hours"
            )
