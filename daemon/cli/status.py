"""`pondpower status`: how things stand."""

import json
from pathlib import Path

import click
import msgspec

from ..learning import registry
from ..problems import STOPPED, title_of
from ..reports.status import UNREACHABLE, read_status
from ..times import at_on, parse_time
from .options import config_option, read_config

EARLIER = 5  # problems shown; --json has them all


@click.command()
@config_option
@click.option("--json", "as_json", is_flag=True, help="Print what /api/status gives.")
def status(config_path: Path, as_json: bool) -> None:
    """Show what feeds the pump, and how the daemon is doing."""
    config = read_config(config_path)
    found = read_status(config)
    if as_json:
        click.echo(json.dumps(msgspec.to_builtins(found), indent=2))
        return
    flip, unsent = found.last_flip, found.flips_unsent
    sure = f" since {_plainly(found.since)}, {found.confidence}% sure" if found.since else ""
    day = found.today
    share = f", {day.capacity_percent}% of what it first gave" if day and day.capacity_percent else ""
    counts = "" if found.sensor == UNREACHABLE else f" ({found.samples} readings, {found.dropped} dropped)"
    lines = {
        "Daemon": "running" if found.running else "not running",
        "Source": found.source + sure,
        "Forecast": found.forecast(),
        "Battery": found.voltage is not None and f"{found.voltage:.2f} V, {found.current:+.2f} A",
        "Today": day and f"{day.battery_hours:.1f} h on the battery and {day.grid_hours:.1f} h on the grid",
        "Capacity": day and day.capacity_ah and f"{day.capacity_ah} Ah usable{share}",
        "Sensor": found.running and found.sensor + counts,
        "Broker": found.broker + (f", {unsent} flip{'s' * (unsent > 1)} waiting" if unsent else ""),
        "Truth": found.truth,
        "Model": registry.name_in_use(config.data_dir),
        "Accuracy": found.self_check and found.self_check.sentence(),
        "Switched": flip and f"to {flip.state} at {at_on(flip.unix_time)}",
        "To review": found.awaiting_review and f"{found.awaiting_review}: `sudo pondpower review`",
        "Database": found.database_bytes and f"{found.database_bytes / 1e6:.1f} MB",
    }
    problems = [("Problem", f"{title_of(key)}: {why}") for key, why in found.problems.items()]
    if STOPPED in found.problems:
        problems.append(("", "If the pump is running, or you stopped it yourself: `sudo pondpower dismiss`"))
    earlier = [past for past in found.recent_problems if past.cleared or past.name not in found.problems]
    for past in earlier[:EARLIER]:
        problems.append(("Earlier", f"{_plainly(past.raised)}, {title_of(past.name)}: {past.evidence}"))
    for name, text in [*lines.items(), *problems]:
        if text:
            click.echo(f"{name:<11}{text}")


def _plainly(timestamp: str) -> str:
    return at_on(parse_time(timestamp))
