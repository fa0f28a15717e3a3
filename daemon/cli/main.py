"""The `pondpower` command."""

import logging
import os
import sys
from importlib import import_module

import click

from ...drivers.errors import PondpowerError
from ..version import VERSION

# Each command is the function of that name in the module named here, which is imported only when needed.
COMMANDS = {
    "demo": "demo",
    "setup": "setup",
    "doctor": "doctor",
    "read": "read",
    "run": "service",
    "status": "service",
    "forget": "service",
    "web": "web",
    "login": "web",
    "label": "labelling",
    "review": "labelling",
    "report": "report",
    "retrain": "retraining",
    "models": "retraining",
    "rollback": "retraining",
    "classify": "classify",
    "train": "training",
    "evaluate": "training",
    "plot": "training",
    "export": "logs",
    "import": "logs",
    "backup": "backups",
    "restore": "backups",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        members = vars(import_module(f".{COMMANDS[cmd_name]}", __package__)).values()
        return next(item for item in members if isinstance(item, click.Command) and item.name == cmd_name)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(VERSION)
def cli() -> None:
    """Tell whether a pond pump runs on battery or grid.

    Start with `demo`, which needs no hardware; then `setup`, `doctor` and `run`.
    """


def main() -> None:
    # Before numpy loads: on matrices this small, more threads only burn CPU.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("pondpower").setLevel(logging.INFO)
    try:
        cli(prog_name="pondpower")
    except PondpowerError as error:
        _fail(str(error), error.exit_status)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)


def _fail(message: str, status: int) -> None:
    click.echo("Error: " + " ".join(message.splitlines()), err=True)
    sys.exit(status)
