"""What is settled before a command's modules load: its home, its language and its colours."""

import os
from contextlib import suppress
from itertools import takewhile

import click

from circle_tui import i18n
from circle_tui.cli import guard
from circle_tui.cli.common import named_home, tell

# What these print is read by models and programs.
_ALWAYS_ENGLISH = (["mcp"], ["context"], ["catalog"], ["handoff"], ["hub", "serve"])


def prepare(ctx: click.Context, args: list[str]) -> None:
    if os.environ.get("NO_COLOR"):
        ctx.color = False
    words, home = _without_home(ctx, args), None
    # An agent's home is checked only later, and a Hub's account may have no home folder at all.
    with ctx.scope(cleanup=False), suppress(RuntimeError):
        home = None if guard.agent() else named_home()
    if not ctx.resilient_parsing:
        # `--home` may have been another option's value. A command opens what Click has parsed.
        ctx.meta.clear()
    from circle_tui.services import settings

    chosen, mistakes = settings.read(home) if home else (settings.DEFAULTS, [])
    for_programs = "--json" in words or any(words[: len(c)] == c for c in _ALWAYS_ENGLISH)
    _speak("en" if guard.agent() or (for_programs and "--help" not in words) else chosen.language)
    # The app shows them itself, and neither the demo nor a Hub has this home.
    if home and mistakes and words[:1] not in ([], ["demo"], ["hub"]) and not ctx.resilient_parsing:
        for mistake in settings.read(home)[1]:  # again, now in the language
            tell(f"{mistake.message} {mistake.next}")


def _without_home(ctx: click.Context, args: list[str]) -> list[str]:
    """Notes `--home` and `--profile` wherever they stand. Click checks them later."""
    for name in ("home", "profile"):
        ctx.meta[f"inherited_{name}"] = os.environ.get(f"CIRCLE_{name.upper()}")
    words, given = [], takewhile("--".__ne__, args)
    for word in given:
        option, equals, value = word.partition("=")
        if option in ("--home", "--profile"):
            ctx.meta[option[2:]] = value if equals else next(given, None)
        else:
            words.append(word)
    return words


def _speak(setting: str) -> None:
    language = i18n.of_locale() if setting == "auto" else setting
    i18n.speak(language)
    if language != "en":
        # Click would ask the environment, which knows nothing of the setting.
        for module in (click.core, click.exceptions, click.formatting, click.termui, click.types):
            vars(module).update(_=i18n._, ngettext=i18n.ngettext)
