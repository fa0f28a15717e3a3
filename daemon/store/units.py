"""Between the program's seconds and the database's whole milliseconds."""

from ...drivers.reading import MILLI

TICK_S = 1 / MILLI  # no two stored times are closer
MAX_INTEGER = 2**62  # beyond any time or id, and within what SQLite takes


def to_ms(time_s: float) -> int:
    """An infinite time stands for an open end."""
    return round(min(max(float(time_s) * MILLI, -MAX_INTEGER), MAX_INTEGER))


def just_after(time_s: float) -> float:
    """Where a range ends that includes `time_s`."""
    return (to_ms(time_s) + 1) / MILLI
