"""`pondpower report`: hours, energy and money by month."""

import json
from dataclasses import asdict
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

    It follows hindsight and your corrections. Energy and money need the config's [pump] table.
    """
    config = read_config(config_path)
    since_s, until_s = parse_range(since, until, daemon_time_s(config.data_dir))
    with open_store(config.data_dir) as db:
        found = savings.report(db, config.pump, since_s, until_s, horizon_s(config, db))
    if as_json:
        click.echo(json.dumps(asdict(found), indent=2, default=str))
        return
    titles = ("Battery h", "Grid h", "Unknown h", "Battery kWh", "Grid kWh", f"Saved {config.pump.currency}")
    for usage in (None, *found.months, found.total):
        figures = [value for value in list(asdict(usage or found.total).values())[1:] if value is not None]
        cells = [f"{value:.2f}" for value in figures] if usage else titles[: len(figures)]
        name = "Month" if not usage else f"{usage.month:%Y-%m}" if usage.month else "Total"
        click.echo(f"{name:<8}" + "".join(f"{cell:>13}" for cell in cells))
    if found.break_even:
        click.echo(f"The system pays for itself around {found.break_even:%d %B %Y}")
    if found.total.saved is None:
        click.echo("For energy and money, set `watts` and `tariff` under [pump] in the config", err=True)
