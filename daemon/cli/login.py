"""`pondpower login`: the way into the page."""

import io
import sys
from pathlib import Path

import click
import segno

from ..web.auth import login_url
from ..web.token import read_token, replace_token
from .options import config_option, read_config


@click.command()
@config_option
@click.option("--new", is_flag=True, help="Replace the token first, which logs every browser and script out.")
@click.option("--token", "only_token", is_flag=True, help="Print nothing but the token, for scripts.")
def login(config_path: Path, new: bool, only_token: bool) -> None:
    """Print the page's address and how to log in.

    In a terminal it also draws the link as a QR code, if a phone can reach the page.
    """
    config = read_config(config_path)
    if new:
        replace_token(config.data_dir)
    token = read_token(config.data_dir)
    if only_token:
        click.echo(token)
        return
    link = login_url(config)
    click.echo(f"Page   {config.web.page_url()}\nToken  {token}\nLink   {link}")
    click.echo("The link logs a browser in, and works for an hour.", err=True)
    if config.web.listen.startswith(("127.", "localhost:", "[::1]")) and not config.web.url:
        click.echo("Only this machine can reach it. To let phones in, run `sudo pondpower setup --lan`.", err=True)
    elif sys.stdout.isatty() and sys.stdout.encoding.lower().startswith("utf"):
        click.echo(f"\n{_qr_code(link)}\nPoint a phone's camera at this to open the link.")


def _qr_code(text: str) -> str:
    """segno draws the light squares, so the colours are set: on a white terminal it would come out inverted."""
    drawn = io.StringIO()
    segno.make_qr(text).terminal(drawn, compact=True)
    return "\n".join(click.style(line, fg="bright_white", bg="black") for line in drawn.getvalue().splitlines())
