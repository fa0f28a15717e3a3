"""`pondpower report`: hours, energy and money by month."""

import json
from dataclasses import asdict
from datetime import date
from pathlib import Path

import click

from ..access import open_store
from ..clock import daemon_time_s, horizon_s
from ..reports import savings
from ..times import parse_range
from .options import config_option, read_config


@click.command()
@config_option
@click.option("--since", metavar="TIME", help="Such as 2027-01-01 or '30d ago'.")
@click.option("--until", metavar="TIME")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, not a table.")
def report(config_path: Path, since: str | None, until: str | None, as_json: bool) -> None:
    """Show hours, energy and money saved, by month.

    It follows hindsight and your corrections. Energy and money need the pump's watts and your tariff, from the
    Savings page or the config's [pump] table.
    """
    config = read_config(config_path)
    now_s = daemon_time_s(config.data_dir)
    since_s, until_s = parse_range(since, until, now_s)
    with open_store(config.data_dir) as db:
        savings.follow_config(db, config)
        found = savings.report(db, config.pump, since_s, until_s, horizon_s(config, db))
    if as_json:
        click.echo(json.dumps(asdict(found), indent=2, default=str))
        return
    titles = {"battery_hours": "Battery h", "grid_hours": "Grid h", "unknown_hours": "Unknown h"}
    titles |= {"battery_kwh": "Battery kWh", "grid_kwh": "Grid kWh", "saved": f"Saved {config.pump.currency}"}
    titles |= {"stopped_hours": "Stopped h"} if found.total.stopped_hours else {}
    shown = [key for key in titles if getattr(found.total, key) is not None]
    click.echo(f"{'Month':<8}" + "".join(f"{titles[key]:>13}" for key in shown))
    for usage in (*found.months, found.total):
        name = f"{usage.month:%Y-%m}" if usage.month else "Total"
        click.echo(f"{name:<8}" + "".join(f"{getattr(usage, key):>13.2f}" for key in shown))
    if words := found.break_even_words(date.fromtimestamp(now_s)):
        click.echo(f"The system {words}")
    if found.total.saved is None:
        click.echo("For energy and money, set `watts` and `tariff` on the Savings page or under [pump]", err=True)
