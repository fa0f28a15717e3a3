"""Units of time."""

from .reading import MILLI

MINUTE_S, HOUR_S, DAY_S = 60, 3600, 86400
HOUR_MS, DAY_MS = HOUR_S * MILLI, DAY_S * MILLI
