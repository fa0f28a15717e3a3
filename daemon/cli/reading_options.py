"""The options of every command that reads a user's file."""

from collections.abc import Callable
from functools import wraps
from typing import Any, get_args

import click

from ...drivers.files.options import ReadOptions
from ...drivers.reading import Measures

OPTIONS = [
    click.option("--time-column", metavar="NAME", help="A column's name or number; DATE+TIME for two; or none."),
    click.option("--voltage-column", metavar="NAME", help="In volts, unless its name says mV."),
    click.option("--current-column", metavar="NAME", help="In amps, unless its name says mA; positive while charging."),
    click.option("--discharge-column", metavar="NAME", help="Where charge and discharge are in separate columns."),
    click.option(
        "--power-column", metavar="NAME", help="The battery's power, in place of a current; W, or kW by name."
    ),
    click.option("--invert-current", is_flag=True, help="The current or power is positive while the battery drains."),
    click.option("--state-column", metavar="NAME", help="The labels: battery or 1, grid or 0. Or none."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="For dates such as 01/02/2026."),
    click.option("--zone", metavar="ZONE", help="Of times with no offset, such as Europe/London; by default, local."),
    click.option("--decimal", type=click.Choice(["point", "comma"]), help="For numbers such as 1,234 mA."),
    click.option("--encoding", metavar="NAME", help="If it is not UTF-8, such as utf-16."),
    click.option("--skip-bad-rows", is_flag=True, help="Leave out rows that cannot be read, instead of stopping."),
]


def measures_option(by_default: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    text = f"What the file's current is, as `sensor.measures` in the config. By default {by_default}."
    return click.option("--measures", type=click.Choice(get_args(Measures)), help=text)


def unless_net(measures: Measures) -> Measures | None:
    """A model or a config for another kind of sensor says what a file holds. One for `net` is only the default."""
    return None if measures == "net" else measures


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass them to the command as one argument, `reading: ReadOptions`."""

    @wraps(command)
    def gathered(**arguments: Any) -> None:
        given = {name: value for name in ReadOptions.__struct_fields__ if (value := arguments.pop(name))}
        command(reading=ReadOptions(**given), **arguments)

    for option in reversed(OPTIONS):
        option(gathered)
    return gathered
