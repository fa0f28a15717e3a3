"""`pondpower doctor`: what is wrong, and how to put it right."""

from itertools import chain
from pathlib import Path

import click

from ...drivers.errors import PondpowerError
from ..config import load_config
from ..setup import checks
from ..setup.notify_checks import check_notify
from ..setup.wiring import check_wiring
from .options import config_option, read_config


@click.command()
@config_option
@click.option("--wiring", is_flag=True, help="Instead, check the wiring and calibrate, at the pond with a multimeter.")
@click.option("--send-test", is_flag=True, help="Also send a test message to each URL, and call the heartbeat.")
def doctor(config_path: Path, wiring: bool, send_test: bool) -> None:
    """Check the config, sensor, broker, clock, disk and notifications.

    Each failure comes with its fix. Under sudo, the checks are made as the service's own user.

    With --wiring, it shows live readings, compares them with a multimeter, and has you switch the pump over and back.
    That finds the sign, the zero and the pump's draw, and stores the first two labels. Stop the service first.
    """
    if wiring and send_test:
        raise click.UsageError("use --wiring and --send-test one at a time")
    if wiring:
        check_wiring(load_config(config_path), config_path)
        return
    config, failures = read_config(config_path), 0
    for finding in chain(checks.check_all(config, config_path), check_notify(config, send_test)):
        click.echo(finding.line())
        failures += finding.level == "FAIL"
    if failures:
        raise PondpowerError(f"{failures} of the checks failed")
    click.echo("Nothing failed. On a new installation, go on with --wiring.", err=True)
