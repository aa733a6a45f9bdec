"""Embedding in the foreground."""

from functools import partial

import click

from circle_tui.cli.common import emit, in_home
from circle_tui.cli.progress import progress_bar
from circle_tui.i18n import _, ngettext
from circle_tui.services import meaning
from circle_tui.services.home import Home


@click.command()
@in_home
async def embed(home: Home) -> None:
    """Prepare search by meaning: download the models once, and embed what is new."""
    with progress_bar() as bar:
        done = await meaning.embed(home, partial(bar, _("Embedding")))
    state = await meaning.state(home)
    told = ngettext(
        "{n:,} item can be found by meaning; {done:,} embedded now.",
        "{n:,} items can be found by meaning; {done:,} embedded now.",
        state.embedded,
    )
    members = {"embedded": state.embedded, "waiting": state.waiting, "done": done}
    emit(members, told.format(n=state.embedded, done=done))
