"""`run`, `status` and `forget`."""

import json
from contextlib import suppress
from pathlib import Path

import click

from ...drivers.errors import ConfigError, PondpowerError
from .options import config_option, read_config


@click.command()
@config_option
def run(config_path: Path) -> None:
    """Run the daemon: sample, decide, log and publish.

    It stops on SIGTERM or Ctrl-C, or at the end of a replayed file.
    """
    config = read_config(config_path)
    from ..loop.service import Service
    from ..web.token import read_token

    with suppress(PondpowerError):  # the page reports it; sampling needs no token
        read_token(config.data_dir)
    Service(config, config_path.absolute()).run()


@click.command()
@config_option
@click.option("--json", "as_json", is_flag=True, help="Print what /api/status gives.")
def status(config_path: Path, as_json: bool) -> None:
    """Show what feeds the pump, and how the daemon is doing."""
    from ..store import status as store

    found = store.status(read_config(config_path))
    if as_json:
        click.echo(json.dumps(found, indent=2))
        return
    flip = found["last_flip"]
    sure = f" since {found['since']}, {found['confidence']}% sure" if found["since"] else ""
    lines = {
        "Daemon": "running" if found["running"] else "not running",
        "Source": found["source"] + sure,
        "Battery": found["voltage"] is not None and f"{found['voltage']:.2f} V, {found['current']:+.2f} A",
        "Sensor": found["running"] and f"{found['sensor']} ({found['samples']} readings, {found['dropped']} dropped)",
        "Broker": found["broker"] + (f", {found['flips_unsent']} flips waiting" if found["flips_unsent"] else ""),
        "Model": found["model"],
        "Last flip": flip and f"to {flip['state']} at {flip['timestamp']} (id {flip['id']})",
        "To review": found["awaiting_review"] and f"{found['awaiting_review']} flips: `pondpower review`",
        "Database": found["database_bytes"] and f"{found['database_bytes'] / 1e6:.1f} MB",
    }
    for name, text in [*lines.items(), *(("Problem", f"{key}: {why}") for key, why in found["problems"].items())]:
        if text:
            click.echo(f"{name:<11}{text}")


@click.command()
@config_option
def forget(config_path: Path) -> None:
    """Remove this device from the broker and Home Assistant.

    The stored data stays. Stop the daemon first, or it announces itself again.
    """
    from ..mqtt.forget import forget_device
    from ..mqtt.topics import Topics
    from ..store.live import ask_daemon

    config = read_config(config_path)
    if not config.mqtt:
        raise ConfigError(f"{config_path} has no [mqtt] table")
    if ask_daemon(config.data_dir):
        raise PondpowerError("the daemon is running. Stop it first: sudo systemctl stop pondpower")
    forget_device(config.mqtt, Topics.of(config))
    click.echo(f"Removed {config.name}", err=True)
