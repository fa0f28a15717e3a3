"""`pondpower demo`: a simulated pond, with no hardware or config."""

import click

from ..demo.pond import run_demo


@click.command()
@click.option("--broker", metavar="HOST[:PORT]", help="Publish to this broker, not to an embedded one.")
@click.option("--days", type=click.FloatRange(0.01, 365), help="Days to play.  [default: 20 at a terminal, else 2]")
@click.option("--speed", type=click.FloatRange(1, 1e6), help="Simulated seconds a second.  [default: 2880, else 20000]")
@click.option("--browser/--no-browser", default=True, help="Open the page, where there is a desktop.")
def demo(broker: str | None, days: float | None, speed: float | None, browser: bool) -> None:
    """Watch a simulated pond, sped up. It needs no hardware or config.

    Flips are printed as an MQTT subscriber gets them, and the web page starts with four days to review.
    Nothing is left behind.
    """
    run_demo(broker, days, speed, browser)
