"""`pondpower doctor --wiring`: the owner at the pond, with a multimeter and a hand on the transfer switch."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from queue import SimpleQueue

import click

from ...drivers.errors import InputError, PondpowerError, SensorError
from ...drivers.reading import UNSIGNED, Measures, Reading, State
from ...drivers.sampler import Sampler
from ..access import open_store
from ..clock import clock_is_set
from ..config import Config
from ..datadir import make_data_dir, sole_use
from ..privileges import become_owner
from ..store import labels, samples
from ..store.blocks import Samples
from ..store.database import transaction
from ..store.timeline import Stretch
from ..store.units import just_after
from . import calibration, config_file, saved_prices
from .calibration import Correction, Hold
from .checks import Finding, Level, describe, judge_reading
from .readings import readings

HOLD_S, HOLD_READINGS = 8.0, 3  # at least both
RUN = 0  # the daemon's runs are above it, and imports below
SWITCHES = (
    (State.GRID, "Put the pump on the grid"),
    (State.BATTERY, "Switch the pump to the battery"),
    (State.GRID, "Switch it back to the grid"),
)


class BackgroundReader:
    """Reads on while the owner is at a prompt, so that no stale bytes pile up and the switches are recorded too."""

    def __init__(self, sampler: Sampler) -> None:
        self.sampler = sampler
        self.taken: list[Reading] = []
        self._arrivals: SimpleQueue[Reading | Exception] = SimpleQueue()

    @contextmanager
    def running(self) -> Iterator["BackgroundReader"]:
        stop = threading.Event()
        thread = threading.Thread(target=self._read, args=[stop], daemon=True)
        thread.start()
        try:
            yield self
        finally:
            stop.set()
            thread.join()

    def hold(self) -> Hold:
        """Show and return the next few seconds."""
        since_s = shown_s = self.sampler.now()
        hold: list[Reading] = []
        while len(hold) < HOLD_READINGS or hold[-1].time_s - since_s < HOLD_S:
            if isinstance(reading := self._arrivals.get(), Exception):
                raise reading
            self.taken.append(reading)
            if reading.time_s > since_s:
                hold.append(reading)
            if reading.time_s > shown_s:
                click.echo("      " + describe(self.sampler.settings, reading.voltage, reading.current))
                shown_s = reading.time_s + 0.9
        return hold

    def _read(self, stop: threading.Event) -> None:
        try:
            for reading in readings(self.sampler, stop):
                self._arrivals.put(reading)
        except Exception as error:
            self._arrivals.put(error)


def check_wiring(config: Config, path: Path) -> None:
    if config.sensor.own_clock:
        raise InputError(f"a sensor of kind {config.sensor.kind} has no wiring to check")
    make_data_dir(config.data_dir)
    with sole_use(config.data_dir, "the daemon has the sensor. Stop it first: sudo systemctl stop pondpower"):
        try:
            _check(config, path)
            click.echo("Done.")
        finally:
            click.echo("Start the service again: sudo systemctl start pondpower")


def _check(config: Config, path: Path) -> None:
    with (
        closing(Sampler(config.sensor, quiet=True, keep_sign=True)) as sampler,
        BackgroundReader(sampler).running() as reader,
    ):
        correction = _meter_and_zero(reader)
        holds = _switch_over_and_back(reader)
    changes: config_file.Keys = {}
    if holds:
        given_watts = saved_prices.in_use(config).watts
        correction, watts = _judge_switches(config.sensor.measures, correction, holds, given_watts)
        if watts and given_watts is None:
            changes["pump.watts"] = watts
    needed = {f"sensor.{key}": value for key, value in correction.changes(config.sensor).items()}
    if not _save(path, needed | changes) and needed:
        raise PondpowerError("the calibration was not saved, so no labels were stored either")
    if holds:
        become_owner(config)
        _store(config, reader, holds, correction)


def _meter_and_zero(reader: BackgroundReader) -> Correction:
    settings = reader.sampler.settings
    hold = reader.hold()
    finding = judge_reading(settings, calibration.volts(hold), calibration.amps(hold))
    if finding.level == "FAIL":
        raise SensorError(finding.text)
    if len({reading[1:] for reading in hold}) == 1:
        _report("sensor", "not a digit has moved. That can be a steady battery; switching the pump will tell", "warn")
    factor, zero = 1.0, 0.0
    question = "Volts across the battery on a multimeter (Enter skips)"
    if (meter_v := click.prompt(question, "", value_proc=_volts_typed, show_default=False)) is not None:
        factor = calibration.voltage_factor(reader.hold(), meter_v)
        _report("voltage", f"off by {1 / factor - 1:+.1%}" if factor != 1 else "agrees with the multimeter")
    question = "Can you stop all current through the shunt for a moment (panel covered or dark, inverter off)?"
    if settings.measures not in UNSIGNED and click.confirm(question):
        _wait_for_owner("Stop the current")
        zero = calibration.zero_amps(reader.hold())
        _report("zero", f"reads {zero:+.3f} A with no current. Turn everything on again")
    return Correction(factor, zero)


def _volts_typed(text: str) -> float | None:
    try:
        return float(text.strip().rstrip("Vv").replace(",", ".")) if text.strip() else None
    except ValueError:
        raise click.BadParameter("type a number, such as 26.4") from None


def _switch_over_and_back(reader: BackgroundReader) -> list[Hold]:
    if not click.confirm("Can you switch the running pump between grid and battery?", default=True):
        _report("sign", "not checked. The current must read positive while the battery charges", "warn")
        return []
    holds = []
    for _, request in SWITCHES:
        _wait_for_owner(f"{request} and let it settle")
        dropped = reader.sampler.dropped
        holds.append(reader.hold())
        if reader.sampler.dropped - dropped > len(holds[-1]) / 4:  # such as clipping, at the top of each ripple
            raise SensorError(f"many frames were bad while the pump ran: {reader.sampler.last_drop}")
    return holds


def _judge_switches(
    measures: Measures, correction: Correction, holds: list[Hold], given_watts: float | list[float] | None
) -> tuple[Correction, int | None]:
    """Returns the pump's watts too, unless the sensor may have hidden part of them."""
    grid, battery, grid_again = holds
    step = calibration.pump_step_amps(grid, battery, grid_again, measures)
    if measures in UNSIGNED:
        _report("pump", f"moves the current by {abs(step):.2f} A")
        return correction, None
    if step > 0:
        _report("sign", "the pump's drain reads as charging: the shunt is reversed, or the sensor has no sign", "warn")
    else:
        _report("sign", "the pump's drain reads negative, as it should")
    # The grid feeds the pump with no inverter, so the inverter's loss is no saving.
    drawn = abs(step) * calibration.volts(battery) * correction.voltage_factor
    watts = round(drawn * calibration.INVERTER_EFFICIENCY)
    own = (
        f"Less an inverter's usual loss of {1 - calibration.INVERTER_EFFICIENCY:.0%}, its own power is about {watts} W"
    )
    _report("pump", f"takes {abs(step):.2f} A, or {drawn:.0f} W, from the battery. {own}")
    if isinstance(given_watts, float) and given_watts > (watts + drawn) / 2:
        doubt = f"its power is set to {given_watts:g} W, which may count that loss and overstate the savings"
        _report("pump", f"{doubt}. A plug-in meter gives the true figure", "warn")
    return correction._replace(reverse=step > 0), watts


def _save(path: Path, changes: config_file.Keys) -> bool:
    if not changes:
        return True
    click.echo("".join(f"      {key} = {str(value).lower()}\n" for key, value in changes.items()), nl=False)
    if not click.confirm(f"Save this in {path}?", default=True):
        return False
    copy = config_file.replace_keeping_copy(path, config_file.rewritten(path, config_file.read_keys(path) | changes))
    _report("config", f"saved. The one before is in {copy}")
    return True


def _store(config: Config, reader: BackgroundReader, holds: list[Hold], correction: Correction) -> None:
    """Only the holds are labelled: nobody knows at which sample between them the pump moved."""
    taken = (
        correction.applied(reading, config.sensor.measures)
        for reading in reader.taken
        if reading.time_s >= holds[0][0].time_s
    )
    times, volts, amps = zip(*taken, strict=True)
    unjudged = Samples.of(times, volts, amps, [State.UNKNOWN] * len(times), [0.5] * len(times))
    stretches = [
        Stretch(hold[0].time_s, just_after(hold[-1].time_s), state)
        for hold, (state, _) in zip(holds, SWITCHES, strict=True)
    ]
    with open_store(config.data_dir) as db, transaction(db):
        if correction.reverse and config.sensor.measures == "net" and samples.extent(db):
            _report("sign", "the samples stored before now keep the wrong sign, so do not label them", "warn")
        samples.add(db, unjudged, RUN, reader.sampler.silence_s, clock_is_set())
        for state in (State.GRID, State.BATTERY):
            labels.append(
                db, "doctor", "stretch", [part for part in stretches if part.state == state], note="wiring check"
            )
    _report("labels", f"stored {len(times)} readings, labelled grid and battery")


def _wait_for_owner(request: str) -> None:
    click.prompt(f"{request}, then press Enter", "", show_default=False)


def _report(subject: str, text: str, level: Level = "ok") -> None:
    click.echo(Finding(level, subject, text).line())
