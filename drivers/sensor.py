"""What a driver fills in: its settings, and a sensor that they open."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, NamedTuple, Protocol

from msgspec import Meta, Struct

from .reading import Measures, Reading


class Measured(NamedTuple):
    """Volts and amps as a device gave them. The sampler adds the time and the calibration."""

    voltage: float
    current: float


class Dropped(NamedTuple):
    """Frames that could not be used."""

    reason: str
    frames: int = 1


# Only a sensor with its own clock gives a Reading.
Frame = Measured | Reading | Dropped


class Sensor(Protocol):
    def read(self) -> Sequence[Frame]:
        """Return what has arrived, waiting under two seconds.

        Raise SensorError to be closed and opened again, or EOFError at the end of a recording.
        """

    def close(self) -> None: ...


class SensorSettings(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """The `[sensor]` table. Each driver subclasses it as `Settings` and adds its own keys."""

    kind: str
    measures: Measures
    voltage_gain: float = 1.0
    voltage_offset: float = 0.0
    current_gain: float = 1.0
    current_offset: float = 0.0
    invert_current: bool = False
    silent_after_s: Annotated[float, Meta(ge=1)] | None = None  # by default, several of its usual intervals

    own_clock: ClassVar[bool] = False  # True where times come from a recording or a simulation
    can_stall: ClassVar[bool] = False  # True where the link may go silent with no error, until it is opened again

    def __post_init__(self) -> None:
        for key in ("voltage_gain", "current_gain"):
            if not getattr(self, key) > 0:
                raise ValueError(f"`{key}` must be above 0; to turn the current's sign, set `invert_current`")

    @property
    def polled(self) -> bool:
        """Whether the sampler asks once a second. Otherwise the device sets the pace."""
        return False

    def open(self) -> Sensor:
        """Raise SensorError if a later try may work, and ConfigError if it cannot."""
        raise NotImplementedError
