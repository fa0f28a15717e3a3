"""The Savings page, and the forms that set the watts, the tariff, the cost and the install date."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, timedelta

from flask import Blueprint, current_app, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from ...drivers.errors import ConfigError, InputError
from ...drivers.reading import MILLI
from ..clock import daemon_time_s, horizon_s
from ..config import load_config
from ..reports.dates import day_after, midnight_s, parse_day
from ..reports.savings import follow_config, report
from ..store import prices
from ..store.database import Database
from ..store.prices import KINDS, Kind, Prices, Value
from ..store.units import just_after
from .context import config, store, whole_number

routes = Blueprint("savings", __name__, url_prefix="/savings")

MAX_AHEAD = timedelta(days=366)  # a tariff is often announced before it begins
MAX_VALUE = 1e12
MONTHS = 12


@routes.get("")
def page() -> str:
    pump = config().pump
    with store() as db:
        _follow_config(db)
        found, known = report(db, pump, horizon_s=horizon_s(config(), db)), prices.read(db, pump)
    saved = request.args.get("saved")
    return render_template(
        "savings.html", report=found, prices=known, currency=pump.currency, today=_today(), saved=saved
    )


@routes.post("/<any(watts, tariff):kind>")
def rate(kind: Kind) -> ResponseReturnValue:
    """A form names its rate by the time that it began, so that a double tap does the same thing twice."""
    form = request.form
    latest = _today() + MAX_AHEAD
    if "day" in form:
        day = parse_day(form["day"], latest)
        since_s, until_s = midnight_s(day), midnight_s(day_after(day))
    else:
        since_s = whole_number(form.get("since_ms", "")) / MILLI
        until_s = just_after(since_s)
        if since_s > midnight_s(latest) and "remove" not in form:
            raise InputError(f"a value cannot begin after {latest}")
    value = None if "remove" in form else _value(kind, form.get("value", ""))
    with _changing() as changed:
        changed.remove(kind, since_s, until_s)
        if value:
            changed.set(kind, since_s, value)
    return redirect(url_for(".page", saved=kind), 303)


@routes.post("/first")
def first() -> ResponseReturnValue:
    """The first watts and tariff are in one form, since an owner types both before pressing anything."""
    values = {kind: _value(kind, text) for kind in KINDS if (text := request.form.get(kind, "").strip())}
    if not values:
        raise InputError("give the watts, the tariff or both")
    with _changing() as changed:
        for kind, value in values.items():
            changed.set(kind, 0, value)
    return redirect(url_for(".page", saved="both" if len(values) > 1 else next(iter(values))), 303)


@routes.post("/system")
def system() -> ResponseReturnValue:
    cost, installed = (request.form.get(name, "").strip() for name in ("system_cost", "installed"))
    with _changing() as changed:
        changed.system_cost = _number("the cost", cost) if cost else None
        changed.installed = parse_day(installed, _today()) if installed else None
    return redirect(url_for(".page", saved="system"), 303)


@contextmanager
def _changing() -> Iterator[Prices]:
    with store() as db:
        _follow_config(db)
        with prices.changing(db, config().pump) as changed:
            yield changed


def _follow_config(db: Database) -> None:
    """The file as it is now, which the daemon may have read since this server did."""
    with suppress(ConfigError):
        follow_config(db, load_config(current_app.config["CONFIG_PATH"]))


def _value(kind: Kind, text: str) -> Value:
    if kind == "tariff":
        return _number("the tariff", text, has_thousands=False)
    text = re.sub(r"(?i) ?w(atts?)?\b", "", text)
    for separator in (r"[,;]?\s+|;", r"[,;\s]+"):  # a comma between two digits is a decimal one if it can be
        words = re.split(separator, text.strip(" ,;"))
        if len(words) == MONTHS:
            return [_number("a month's watts", word, zero_allowed=True) for word in words]
    if len(words) > 2 or " " in text.strip():
        raise InputError(f"the watts must be one number, or twelve for January to December, not {len(words)}")
    return _number("the watts", text)


def _number(name: str, text: str, zero_allowed: bool = False, has_thousands: bool = True) -> float:
    """With a decimal point or comma. Something that `has_thousands` could be written 1.200 with either meaning."""
    bare = text.strip("$€£ ")
    if re.fullmatch(rf"[1-9]\d{{0,2}}{'[.,]' if has_thousands else ','}\d{{3}}([.,]\d*)*", bare):
        raise InputError(f"{name}, {text[:40]!r}, could be read in two ways. Leave out any mark for the thousands")
    with suppress(ValueError):
        if 0 <= (value := float(bare.replace(",", "."))) < MAX_VALUE and (value or zero_allowed):
            return value
    raise InputError(f"{name} must be a number {'from' if zero_allowed else 'above'} zero, not {text[:40]!r}")


def _today() -> date:
    return date.fromtimestamp(daemon_time_s(config().data_dir))
