"""`make translations`: bring the Chinese catalog up to the source, compile it, list what is left.

With a file, first take translations from it: lines of `KEY translation`, with the keys listed.
"""

import ast
import io
import re
import sys
import zlib
from pathlib import Path

import click
from babel.messages import Catalog, extract, mofile, pofile

from circle_tui import i18n

ROOT = Path(__file__).parents[1]
COMPILED = i18n.CHINESE
SOURCE = COMPILED.with_suffix(".po")

# Codes that `naming.word` is given.
CODES = """
    project plan personal reflection log other low medium high note entry memory folder
    current stale superseded retracted verified unverified enabled disabled conflict deleted
    definition behaviour case defect observation procedure pitfall
"""
# What Click itself says to a person.
CLICK = [
    *("Usage:", "Error: {message}", "Try '{command} {option}' for help.", "Aborted!"),
    *("Missing argument", "Missing option", "Missing command.", "Error: invalid input"),
    *("No such command {name!r}.", "No such option {name!r}.", "Choose from:\n\t{choices}"),
    *("Invalid value for {param_hint}: {message}", "default: {default}", "env var: {var}"),
    *("required", "{value} is not in the range {range}."),
    ("Did you mean {possibility}?", "(Did you mean one of: {possibilities}?)"),
    ("{value!r} is not {choice}.", "{value!r} is not one of {choices}."),
    ("Got unexpected extra argument ({args})", "Got unexpected extra arguments ({args})"),
]


def commands(command=None, words=()):
    """Every command, with the words that name it."""
    from circle_tui.cli import main

    command = command or main
    yield " ".join(words), command
    if isinstance(command, click.Group):
        ctx = click.Context(command)
        for name in command.list_commands(ctx):
            yield from commands(command.get_command(ctx, name), (*words, name))


def _marked(code):
    """Babel sees no call inside an f-string, so what those hold is given to it apart."""
    nodes = ast.walk(ast.parse(code)) if re.search(rb"\b(_|ngettext)\('", code) else []
    inner = [ast.unparse(node.value) for node in nodes if isinstance(node, ast.FormattedValue)]
    source = io.BytesIO("\n".join([code.decode(), *inner]).encode())
    found = extract.extract("python", source, {"_": None, "ngettext": (1, 2)})
    return [text for _line, text, *_rest in found]


def in_source():
    """Each text, with the file that has it."""
    from circle_tui.cli.help import about
    from circle_tui.services.knowledge.evidence import Reason

    for path in sorted([*ROOT.glob("screens/**/*.py"), *ROOT.glob("circle_tui/**/*.py")]):
        if b"i18n" in (code := path.read_bytes()):
            yield from ((text, path.relative_to(ROOT).as_posix()) for text in _marked(code))
    for _name, command in commands():
        yield about(command), "help"
        for param in command.get_params(click.Context(command)):
            if isinstance(param, click.Option) and param.help:
                yield param.help, "help"
    yield from ((code.replace("_", " "), "codes") for code in [*CODES.split(), *Reason])
    yield from ((text, "click") for text in CLICK)


def read():
    with SOURCE.open("rb") as file:
        return pofile.read_po(file)


def compiled(catalog):
    mofile.write_mo(out := io.BytesIO(), catalog)
    return out.getvalue()


def english(message):
    return message.id[-1] if message.pluralizable else message.id


def chinese(message):
    return message.string[0] if message.pluralizable else message.string


def key(message):
    return f"{zlib.crc32(english(message).encode()):08x}"


def update(given):
    old = read()
    dates = {"creation_date": old.creation_date, "revision_date": old.revision_date}
    new = Catalog(
        "zh_Hans", project="Circle", header_comment=old.header_comment, fuzzy=False, **dates
    )
    new.mime_headers = old.mime_headers
    for text, place in in_source():
        new.add(text, locations=[(place, None)])
    for message in filter(english, new):
        before = old.get(message.id)
        text = (
            given.get(key(message), "").replace("\\n", "\n") or (before and chinese(before)) or ""
        )
        message.string = (text,) if message.pluralizable else text
        message.flags.clear()  # Babel takes "100% of" for a format
    with SOURCE.open("wb") as file:
        pofile.write_po(file, new, width=0, include_lineno=False)
    COMPILED.write_bytes(compiled(read()))
    return [message for message in new if message.id and not chinese(message)]


if __name__ == "__main__":
    lines = Path(sys.argv[1]).read_text("utf-8").splitlines() if sys.argv[1:] else []
    left = update(dict(line.split(" ", 1) for line in lines if line))
    for message in left:
        print(key(message), english(message).replace("\n", "\\n"))
    print(f"{len(left)} left to translate.", file=sys.stderr)
