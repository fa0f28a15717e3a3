"""`pondpower doctor`: what is wrong, and how to put it right."""

from pathlib import Path

import click

from ...drivers.errors import PondpowerError
from ..config import load_config
from ..setup import checks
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
    for finding in checks.check_all(read_config(config_path), config_path):
        click.echo(finding.line())
        failures += finding.level == "FAIL"
    if failures:
        raise PondpowerError(f"{failures} of the checks failed")
    click.echo("Nothing failed. On a new installation, go on with --wiring.", err=True)
