"""Which column holds what, from the words in its name."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..errors import InputError
from .options import NO_COLUMN, ReadOptions

Words = frozenset[str]


def _set(text: str) -> Words:
    return frozenset(text.split())


VOLTAGE = _set("voltage volts volt v u mv vbat vbatt vbus ubat vdc spannung spanning tension tensión voltaje")
CURRENT = _set("current amperage amps amp ampere amperes a i ma ibat ibatt idc strom stroom courant corriente")
MILLIS = _set("mv ma mw ms millis milliseconds")
BATTERY = _set("battery batt bat batterie vbat vbatt ubat ibat ibatt")
CHARGE = _set("charge charging chg")
DISCHARGE = _set("discharge discharging dischg dsg")
# The same within a name whose words run together, as `pDisCharge`.
CHARGE_PART, DISCHARGE_PART = re.compile("charge|charging|chg"), re.compile("dis(charge|charging|chg)|dsg")
POWER = _set("power watts w kw")
# Some other voltage or current, or another quantity.
FOREIGN = _set("pv solar panel array grid mains ac input output cell starter mid min max limit w kw ah mah va")
GROUPS = FOREIGN | CHARGE | DISCHARGE | {"load"}  # above a name, these change what it means
TIME = _set("timestamp datetime time ts t epoch unix unixtime date when millis changed created zeit zeitstempel datum")
DATE = _set("date day datum")
STATE = _set("state status label source")
STATE_EXTRAS = _set("circuit power pump true")
SOURCES = _set("battery batt grid mains")
UNITS = MILLIS | _set("s sec seconds v volts vdc a amps adc w kw utc gmt")
NOMINAL_VOLTS = re.compile(r"(?<![\d.])(12|24|36|48) ?v(dc)?(?![a-z])", re.IGNORECASE)
NEXT_ROW = " / "  # joins the parts of a name that takes several rows


class Column(NamedTuple):
    position: int
    name: str

    @property
    def words(self) -> Words:
        return words_in(self.name)

    @property
    def scale(self) -> float:
        """From the unit in its name to volts, amps, watts or seconds."""
        return 0.001 if self.words & MILLIS else 1000 if "kw" in self.words else 1


class Layout(NamedTuple):
    voltage: Column
    current: Column  # or the power, with --power-column
    discharge: Column | None
    state: Column | None


def words_in(name: str) -> Words:
    spaced = re.sub(r"(?i)(power|voltage|current|batt?)(kw|m[vaw])(?![a-z])", r"\1 \2", name)  # PowerkW, but not PeakW
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", spaced).lower()  # busVoltage, but not mV
    spaced = re.sub(r"(?:(k)ilo|(m)illi)[-_ ]?(?=watt|volt|amp)(.)[a-z]*", r" \1\2\3", spaced)
    spaced = re.sub(r"(?=voltage|current)", " ", re.sub(r"(?<![a-z])m[ _](?=[va]\b)", "m", spaced))
    return frozenset(re.findall(r"[^\W\d_]+", spaced))


def find_layout(names: Sequence[str], options: ReadOptions) -> Layout:
    if not (options.current_column or options.discharge_column):
        names = _without_nominal_volts(names)
    voltage = _required(names, "voltage", options.voltage_column, _voltage_rank)
    if options.power_column and options.current_column:
        raise InputError("give --current-column or --power-column, but not both")
    # Charge and discharge columns count only as a pair, and only where no column is clearly the whole current.
    given = options.current_column or options.power_column
    whole = given or any(_current_rank(words_in(name)) > 1 for name in names)
    split = options.discharge_column or (not whole and _best(names, _charge_rank))
    discharge = _choose(names, "discharge", options.discharge_column, _discharge_rank) if split else None
    role = "power" if options.power_column else "current"
    current = _required(names, role, given, _charge_rank if discharge else _current_rank)
    if given and not options.discharge_column:
        discharge = _other_half(names, current, role)
    # Beside a probability, as in the flips export, a state is a model's guess and must not become a label.
    guessed = find_exact(names, "probability") and not find_exact(names, "detected")
    given = options.state_column or (NO_COLUMN if guessed else None)
    is_plain = given or any(_state_rank(words_in(name)) > 1 for name in names)
    state = _choose(names if is_plain else [*map(_without_legend, names)], "state", given, _state_rank)
    return Layout(voltage, current, discharge, state and Column(state.position, names[state.position]))


def _without_nominal_volts(names: Sequence[str]) -> list[str]:
    """In `24V battery current` the volts only say which battery. Beside a plain `current`, that is another one."""
    rival = max(map(_amps_rank, map(words_in, names)), default=0)

    def is_wanted(name: str) -> bool:
        return bool(re.search("(?i)current|amp", name) and rival < (2 if words_in(name) & BATTERY else 1))

    return [NOMINAL_VOLTS.sub("", name).strip() if is_wanted(name) else name for name in names]


def _without_legend(name: str) -> str:
    """`State (battery/grid)` and `Label (1=battery)` explain their values. `Status (battery)` is something else."""
    title, *rest = re.split(rf"[(\[]|{NEXT_ROW}", name, maxsplit=1)
    sources = words_in("".join(rest)) & SOURCES
    return title if len(sources) > 1 or (sources and re.search("[=:01]", rest[0])) else name


def _other_half(names: Sequence[str], charge: Column, role: str) -> Column | None:
    """The discharge column that goes with a charge column. Without it the battery would never seem to drain."""
    if not CHARGE_PART.search(_plain(charge.name)) or DISCHARGE_PART.search(_plain(charge.name)):
        return None
    drains = [Column(k, name) for k, name in enumerate(names) if DISCHARGE_PART.search(_plain(name))]
    rest = CHARGE_PART.sub("", _plain(charge.name))
    twins = [column for column in drains if DISCHARGE_PART.sub("", _plain(column.name)) == rest]
    if len(twins) == 1:
        return twins[0]
    if alike := twins or [column for column in drains if column.words & (POWER if role == "power" else CURRENT)]:
        raise InputError(
            f"`{charge.name}` seems to be only the charge, beside `{alike[0].name}`. "
            "Name the discharge with --discharge-column, or give --discharge-column none"
        )
    return None


def find_time(names: Sequence[str], given: str | None) -> list[Column]:
    """The time column, or a date column and a time-of-day column, or nothing."""
    if given:
        parts = [given] if find_exact(names, given) else given.split("+", 1)
        return [column for part in parts if (column := _choose(names, "time", part, _time_rank))]
    found = _best(names, _time_rank)[:1]
    dates = _best(names, lambda words: bool(words & DATE) and not words & (TIME - DATE))[:1]
    return dates + found if dates != found else found


def find_exact(names: Sequence[str], name: str) -> Column | None:
    return next(iter(_named(names, name)), None)


def _named(names: Sequence[str], name: str) -> list[Column]:
    """Those with that name, or with it in one of their rows, whatever its case and punctuation."""
    columns = [Column(k, own) for k, own in enumerate(names) if _plain(name)]
    return (
        [column for column in columns if column.name == name]
        or [column for column in columns if _plain(column.name) == _plain(name)]
        or [column for column in columns if _plain(name) in map(_plain, column.name.split(NEXT_ROW))]
    )


def _plain(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())


def _required(names: Sequence[str], role: str, given: str | None, rank: Callable[[Words], int]) -> Column:
    if column := _choose(names, role, given, rank):
        return column
    if all(map(str.isdecimal, names)):
        raise InputError(
            "no row of column names, such as `timestamp,voltage,current`. "
            "Add one, or give their numbers: --voltage-column 2 --current-column 3"
        )
    raise InputError(f"no {role} column among {_listed(names)}. Name it with {_option(role)}")


def _choose(names: Sequence[str], role: str, given: str | None, rank: Callable[[Words], int]) -> Column | None:
    if given == NO_COLUMN:
        return None
    if given and given not in names and given in map(str, range(1, len(names) + 1)):
        return Column(int(given) - 1, names[int(given) - 1])
    found = _named(names, given) if given else _best(names, rank)
    if given and not found:
        raise InputError(f"--{role}-column `{given}` is not among {_listed(names)}")
    if len(found) > 1:
        choices = ", ".join(f"`{column.name[:60]}` (column {column.position + 1})" for column in found[:20])
        raise InputError(f"{choices} could each be the {role}. Choose with {_option(role)}")
    return found[0] if found else None


def _option(role: str) -> str:
    return f"--{role}-column" + (", or name the battery's power with --power-column" if role == "current" else "")


def _best(names: Sequence[str], rank: Callable[[Words], int]) -> list[Column]:
    ranks = [rank(words_in(name)) for name in names]
    top = max(ranks, default=0)
    return [Column(k, name) for k, name in enumerate(names) if ranks[k] == top > 0]


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f"`{name[:60]}`" for name in names[:40])


def _rank(words: Words, quantity: Words, foreign: Words) -> int:
    """The battery's own comes first, then a bare name, then any other. 0 rules it out."""
    if not words & quantity or words & foreign:
        return 0
    if words & BATTERY:
        return 3 if words & FOREIGN else 4
    return 0 if words & FOREIGN else 2 if words <= quantity else 1


def _voltage_rank(words: Words) -> int:
    drop_over_shunt = "shunt" in words and "mv" in words
    return 0 if drop_over_shunt else _rank(words, VOLTAGE, CURRENT - {"a", "i"})


def _amps_rank(words: Words) -> int:
    return _rank(words, CURRENT, VOLTAGE - {"u"})


def _current_rank(words: Words) -> int:
    return _amps_rank(words) if bool(words & CHARGE) == bool(words & DISCHARGE) else 0


def _charge_rank(words: Words) -> int:
    return (_amps_rank(words) or words <= CHARGE) if words & CHARGE else 0


def _discharge_rank(words: Words) -> int:
    return (_amps_rank(words) or words <= DISCHARGE) if words & DISCHARGE else 0


def _state_rank(words: Words) -> int:
    if not words & STATE or not words <= STATE | STATE_EXTRAS:
        return 0
    return 1 if words in ({"status"}, {"source"}) else 2


def _time_rank(words: Words) -> int:
    if not words & TIME or words & _set("zone go remaining elapsed"):
        return 0
    if words & DATE and not words & (TIME - DATE):
        return 2
    return 4 if words & _set("timestamp datetime unix epoch") else 1 if words == {"t"} else 3
