"""Commands that bind a home to a Hub: connect, login and disconnect."""

import asyncio
import os
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import click

from circle_tui.cli.common import at_terminal, confirm, emit, in_home, tell, yes_option
from circle_tui.cli.sync import members, print_status
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services.home import Home
from circle_tui.services.remote import signin, sync
from circle_tui.services.remote.signin import Offer, SignIn

_token_option = click.option(
    "--token-stdin", is_flag=True, help="Read a token from standard input, and open no browser."
)


@click.command()
@click.argument("url")
@_token_option
@click.option("--device", help="What your other devices call this one. Default: its host name.")
@yes_option
@in_home
async def connect(home: Home, url: str, token_stdin: bool, device: str | None) -> None:
    """Sign in to a Hub and bind this home to it. Nothing is uploaded without your yes."""
    with_token = partial(signin.probe, home, url, device=device)
    if token_stdin or home.tokens.override():
        offer = await with_token(_token() if token_stdin else home.tokens.override())
    else:
        if not at_terminal():  # refuse now, and not after the person has signed in
            confirm(_("Connecting uploads this home to the Hub."), "")
        offer = await _sign_in(signin.begin(home, url, device), with_token)
    await _accept(home, offer)


@click.command()
@_token_option
@yes_option
@in_home
async def login(home: Home, token_stdin: bool) -> None:
    """Sign in again to the connected Hub. For another account, it asks before it uploads."""
    with_token = partial(signin.probe_again, home)
    offer = with_token(_token()) if token_stdin else _sign_in(signin.begin_again(home), with_token)
    await _accept(home, await offer)


@click.command()
@yes_option
@in_home
async def disconnect(home: Home) -> None:
    """Stop syncing and sign out. Nothing is deleted, here or on the Hub."""
    if notice := await signin.disconnect(home):
        tell(notice)
    await print_status(home, await sync.status(home))


async def _accept(home: Home, offer: Offer) -> None:
    if not offer.resumes:
        try:
            confirm(offer.description, _("Connect?"))
        except CircleError:
            await signin.decline(home, offer)
            raise
    if notice := await signin.connect(home, offer):
        tell(notice)
    done = _("Signed in.") if offer.resumes else _("Connected.")
    next = _("Run `circle sync`, or open the app, which syncs by itself.")
    emit(members(await sync.status(home)), f"{done} {next}")


async def _sign_in(
    beginning: Awaitable[SignIn], with_token: Callable[[str], Awaitable[Offer]]
) -> Offer:
    try:
        attempt = await beginning
    except CircleError as error:
        if error.code != "no_oauth":
            raise
        if not at_terminal():
            next = _("Pipe a token in with --token-stdin.")
            raise CircleError("no_token", error.message, next) from None
        tell(error.message)
        return await with_token(_token())
    pasting = asyncio.create_task(_take_pastes(attempt))
    try:
        opening = attempt.open_browser()
        tell(_("Sign in in your browser, at:") if opening else _("Open this in any browser:"))
        tell(f"\n{attempt.address}\n")
        tell(_("If the page after Allow does not load, paste its address here and press Enter."))
        return await attempt.wait()
    finally:
        pasting.cancel()
        await asyncio.wait([pasting])
        await attempt.close()


async def _take_pastes(attempt: SignIn) -> None:
    """Watches standard input without blocking on it, which would swallow the next answer."""
    loop, lines = asyncio.get_running_loop(), asyncio.Queue[bytes]()

    def read(input: int) -> None:
        if data := os.read(input, 10_000):
            lines.put_nowait(data)
        else:
            loop.remove_reader(input)

    with suppress(OSError, NotImplementedError):  # a file or the null device cannot be watched
        input = sys.stdin.fileno()
        loop.add_reader(input, read, input)
        try:
            while True:
                try:
                    await attempt.paste((await lines.get()).decode(errors="replace"))
                except CircleError as error:
                    if error.code == "bad_paste":  # `wait` reports any other
                        tell(str(error))
        finally:
            loop.remove_reader(input)


def _token() -> str:
    if at_terminal():
        return str(click.prompt(_("Token"), hide_input=True, err=True))
    return sys.stdin.buffer.read(10_000).decode("utf-8-sig", "replace")
