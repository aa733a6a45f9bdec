"""Commands that bind a home to a Hub: connect and disconnect."""

import os
import sys

import click

from circle_tui.cli.common import at_terminal, confirm, emit, in_home, tell, yes_option
from circle_tui.cli.sync import _members, _print
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services import sync as syncing
from circle_tui.services.home import Home


@click.command()
@click.argument("url")
@click.option("--token-stdin", is_flag=True, help="Read the token from standard input.")
@click.option("--device", help="What your other devices call this one. Default: its host name.")
@yes_option
@in_home
async def connect(home: Home, url: str, token_stdin: bool, device: str | None) -> None:
    """Bind this home to a Hub. Nothing is uploaded without your yes."""
    offer = await syncing.probe(home, url, _token(token_stdin), device)
    confirm(offer.description, _("Connect?"))
    if notice := await syncing.connect(home, offer):
        tell(notice)
    told = _("Connected. Run `circle sync`, or open the app, which syncs by itself.")
    emit(_members(await syncing.status(home)), told)


@click.command()
@yes_option
@in_home
async def disconnect(home: Home) -> None:
    """Stop syncing and forget the token. Nothing is deleted, here or on the Hub."""
    await syncing.disconnect(home)
    await _print(home, await syncing.status(home))


def _token(from_stdin: bool) -> str:
    if at_terminal() and (from_stdin or not os.environ.get("CIRCLE_TOKEN")):
        return str(click.prompt(_("Token"), hide_input=True, err=True))
    if from_stdin:
        return sys.stdin.buffer.read(10_000).decode("utf-8-sig", "replace")
    if token := os.environ.get("CIRCLE_TOKEN"):
        return token
    raise CircleError("no_token", _("No token was given."), _("Pipe it in with --token-stdin."))
