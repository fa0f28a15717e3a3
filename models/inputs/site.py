"""What labels say of a site."""

from msgspec import Struct
from msgspec.structs import astuple


class Site(Struct, frozen=True, forbid_unknown_fields=True):
    """Where a site's labelled switches happened: the middle of each cue, and its scatter."""

    step_watts: float
    on_volts: float
    on_volts_scatter: float
    on_charge_wh: float
    on_charge_wh_scatter: float
    off_volts: float
    off_volts_scatter: float

    def is_plausible(self) -> bool:
        scatters = self.on_volts_scatter, self.on_charge_wh_scatter, self.off_volts_scatter
        return self.step_watts >= 1 and min(scatters) >= 0 and all(abs(value) < 1e12 for value in astuple(self))
