"""The `pondpower` command."""

import gc
import logging
import os
import sys
from importlib import import_module
from typing import NamedTuple

import click

from ...drivers.errors import PondpowerError
from ..version import VERSION


class Entry(NamedTuple):
    module: str  # holds the command, and is imported only when that runs
    summary: str


COMMANDS = {
    "demo": Entry("demo", "Watch a simulated pond, sped up."),
    "setup": Entry("setup", "Find the sensor and write the config."),
    "doctor": Entry("doctor", "Check the config, sensor, broker, clock, disk and notifications."),
    "read": Entry("read", "Print the sensor's readings."),
    "run": Entry("run", "Run the daemon."),
    "status": Entry("status", "Show what feeds the pump, and how the daemon is doing."),
    "dismiss": Entry("dismiss", "Dismiss the warning that the pump may be stopped."),
    "forget": Entry("forget", "Remove this device from the broker and Home Assistant."),
    "web": Entry("web", "Serve the page, the log downloads and /metrics."),
    "login": Entry("login", "Print the page's address and how to log in."),
    "label": Entry("label", "Say what really fed the pump."),
    "review": Entry("review", "Answer questions about the times that are in doubt."),
    "report": Entry("report", "Show hours, energy and money saved, by month."),
    "new-battery": Entry("new_battery", "Say that a new battery was fitted."),
    "retrain": Entry("retrain", "Settle the history, train, and use the result if it is better."),
    "models": Entry("models", "List the model in use and the ones before it."),
    "rollback": Entry("models", "Go back to the model before the one in use."),
    "classify": Entry("classify", "Say battery or grid for each reading in a file."),
    "train": Entry("train", "Train a model for your site."),
    "evaluate": Entry("evaluate", "Score models against your labels, in the store or a file."),
    "plot": Entry("plot", "Draw how a model decides, or four side by side."),
    "export": Entry("export", "Print the stored flips, samples or labels, or a row for each day."),
    "import": Entry("import_", "Add a file of readings to the history."),
    "backup": Entry("backup", "Save the database, models and config to a zip file."),
    "restore": Entry("backup", "Put a backup in place of the stored data."),
}


class Commands(click.Group):
    """Loads only the command that runs, so that the daemon never pays for pandas or Flask."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        members = vars(import_module(f".{COMMANDS[cmd_name].module}", __package__)).values()
        gc.freeze()  # what is imported stays, so the collector need not go through it again, or at the exit
        return next(item for item in members if isinstance(item, click.Command) and item.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, entry.summary) for name, entry in COMMANDS.items()])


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
