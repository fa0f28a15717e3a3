"""`pondpower doctor`: what is wrong, and how to put it right."""

from collections.abc import Iterator
from pathlib import Path

import click

from ...drivers.errors import PondpowerError
from ..config import Config, load_config
from ..setup import checks
from ..setup.checks import Finding
from ..setup.wiring import check_wiring
from .options import config_option, read_config


@click.command()
@config_option
@click.option("--wiring", is_flag=True, help="Instead, check the wiring and calibrate, at the pond with a multimeter.")
def doctor(config_path: Path, wiring: bool) -> None:
    """Check the config, sensor, broker, clock and disk.

    Each failure comes with its fix. Under sudo, the checks are made as the service's own user.

    With --wiring, it shows live readings, compares them with a multimeter, and has you switch the pump over and back.
    That finds the sign, the zero and the pump's draw, and stores the first two labels. Stop the service first.
    """
    if wiring:
        check_wiring(load_config(config_path), config_path)
        return
    failures = 0
    for finding in _findings(read_config(config_path), config_path):
        click.echo(finding.line())
        failures += finding.level == "FAIL"
    if failures:
        raise PondpowerError(f"{failures} of the checks failed")
    click.echo("Nothing failed. On a new installation, go on with --wiring.", err=True)


def _findings(config: Config, path: Path) -> Iterator[Finding]:
    yield checks.check_config_file(path)
    yield from checks.check_sensor(config)
    for broker in {config.mqtt, getattr(config.sensor, "broker", None)}:
        yield from checks.check_password_file(broker) if broker else ()
    if config.mqtt:
        yield checks.check_broker(config.mqtt, config.name)
    else:
        yield checks.Finding(
            "warn", "broker", "none, so flips are only logged. `pondpower setup --broker HOST` adds one"
        )
    yield checks.check_clock()
    yield checks.check_disk(config)
