"""`circle pack run` and `circle pack new`. The engine loads only when one of them is used."""

import json
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

import click

from circle_tui.checks import text
from circle_tui.cli.common import FOLDER, confirm, emit, in_home, json_option, yes_option
from circle_tui.cli.display import iso, when
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services.home import Home
from circle_tui.services.skills import workflows

ID = click.IntRange(1, 2**62)
Members = dict[str, Any]


@click.command()
@click.argument("folder", type=FOLDER)
@click.option("--from", "example", default=workflows.EXAMPLE, help="The shipped one to copy.")
@json_option
def new(folder: Path, example: str) -> None:
    """Start a workflow of your own in FOLDER, from one that works."""
    made = workflows.new(folder, example)
    then = _("Edit these, then run `circle pack add {folder}`.").format(folder=folder)
    emit({"id": folder.name, "files": made}, "\n".join([*(str(folder / f) for f in made), then]))


class Runs(click.Group):
    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        return super().resolve_command(ctx, args if args[0] in self.commands else ["start", *args])


@click.group(cls=Runs)
def run() -> None:
    """Checked runs on this machine. `run WORKFLOW FILE` is short for `run start`."""


@run.command()
@click.argument("workflow")
@click.argument("inputs", nargs=-1, metavar="[NAME=]FILE...")
@click.option("--knowledge", multiple=True, metavar="REF", help="A note, entry or folder to pin.")
@click.option("--key", help="Starting again with the same key gives the same run.")
@click.option("--fresh", is_flag=True, help="Reuse no judgment of an earlier run.")
@in_home
async def start(
    home: Home,
    workflow: str,
    inputs: tuple[str, ...],
    knowledge: tuple[str, ...],
    key: str | None,
    fresh: bool,
) -> None:
    """Freeze the inputs and list the items. A FILE with no NAME is the workflow's subject."""
    from circle_tui.services.skills import runs

    loaded = await runs.workflow(home, workflow)
    files: dict[str, Path] = {}
    for given in inputs:
        name, equals, file = given.partition("=")
        if not equals or (name not in loaded.inputs and Path(given).exists()):
            name, file = loaded.subject.input, given
        if name in files:
            raise click.UsageError(_("The input {name} is given twice.").format(name=name))
        files[name] = Path(file)
    started = await runs.start(home, workflow, files, knowledge=knowledge, key=key, reuse=not fresh)
    then = _("Ask your agent to join Circle's run {id}.").format(id=started.id)
    lines = [_headline(started.json()), *loaded.sentences(), *[then] * (started.status == "open")]
    emit(await runs.brief(home, started.id) | {"at": iso(started.at)}, "\n".join(lines))


@run.command("list")
@in_home
async def list_(home: Home) -> None:
    """List the runs, newest first."""
    from circle_tui.services.skills import runs

    found = await runs.listing(home, limit=-1)
    lines = [f"{when(each.at)}  {_headline(each.json())}" for each in found]
    members = [each.json() | {"at": iso(each.at)} for each in found]
    emit(members, "\n".join(lines) or _("There are no runs."))


@run.command()
@click.argument("id", type=ID)
@in_home
async def show(home: Home, id: int) -> None:
    """Show each item, its evidence, and what is left."""
    from circle_tui.services.skills import runs

    report = await runs.report(home, id)
    lines = [_headline(report), *_results(report["whole"])]
    for item in report["items"]:
        lines += ["", f"{item['item']}. [{item['standing']}] {item['title']} ({item['where']})"]
        if item["skip"]:
            lines.append(_("  Skipped: {why}").format(why=item["skip"]))
        elif item["judgment"] is not None:
            said = _("  Judgment, reused: {0}") if item["reused"] else _("  Judgment: {0}")
            lines.append(said.format(json.dumps(item["judgment"], ensure_ascii=False)))
            lines += _results(item["results"])
        lines += [f"  > {' '.join(q['text'].split())} ({q['address']})" for q in item["quotes"]]
    if report["left"]:
        lines += ["", _("Left: {items}").format(items=", ".join(report["left"]))]
    emit(report | {"at": iso(report["at"])}, "\n".join(lines))


@run.command()
@click.argument("id", type=ID)
@click.argument("address", default="items")
@click.option("--cursor", default="", help="The `next` of the page before.")
@in_home
async def read(home: Home, id: int, address: str, cursor: str) -> None:
    """Print a page of the items, or of a pinned address, as JSON."""
    from circle_tui.services.skills import runs

    page = await runs.read(home, id, address, cursor)
    emit(page, json.dumps(page, ensure_ascii=False, indent=2))


@run.command()
@click.argument("id", type=ID)
@click.argument("file", type=click.File("rb"))
@click.option("--session", default="command line", help="Who submits; a reviewer needs another.")
@in_home
async def submit(home: Home, id: int, file: IO[bytes], session: str) -> None:
    """Submit the JSON in FILE (- is standard input). Exit 1 if it is refused whole."""
    from circle_tui.checks.runs import MOST_BYTES
    from circle_tui.services.skills import runs

    if len(sent := file.read(MOST_BYTES + 1)) > MOST_BYTES:
        message = _("It is over {n} MiB.").format(n=MOST_BYTES // 2**20)
        raise CircleError("too_large", message, _("Send fewer items at a time."))
    try:
        content = text.decode(sent, text.JSON, "strict")
        submission = json.loads(content, parse_float=_exact)
    except (ValueError, RecursionError) as error:
        message = _("The submission cannot be read: {cause}.").format(cause=error)
        raise CircleError("bad_json", message, _("Correct it, and submit again.")) from None
    reply = await runs.submit(home, id, submission, session)
    if not reply["accepted"]:
        lines = [f"{e['path']}: {e['message']} {e['fix']}" for e in reply["errors"]]
        error_ = {"code": "refused", "message": lines[0], "next": reply["next"]}
        emit(reply | {"error": error_}, "\n".join([*lines, reply["next"]]))
        raise click.exceptions.Exit(1)
    lines = [_headline((await runs.get(home, id)).json())]
    for problem in reply["problems"]:
        lines += [f"{problem.get('item', '*')}.", *_results([problem])]
    emit(reply, "\n".join(lines))


@run.command()
@click.argument("id", type=ID)
@in_home
async def end(home: Home, id: int) -> None:
    """Take no more answers. What still has a violation is rejected."""
    from circle_tui.services.skills import runs

    ended = await runs.end(home, id)
    emit(ended.json() | {"at": iso(ended.at)}, _headline(ended.json()))


@run.command()
@click.argument("id", type=ID)
@yes_option
@in_home
async def abandon(home: Home, id: int) -> None:
    """Delete a run, with its answers and its copy of the inputs."""
    from circle_tui.services.skills import runs

    confirm(_headline((await runs.get(home, id)).json()), _("Delete it for good?"))
    await runs.abandon(home, id)
    emit({"id": id}, _("Run {id} is deleted.").format(id=id))


def _exact(number: str) -> float:
    if Decimal(number) != Decimal(repr(float(number))):
        raise ValueError(_("{0} would lose digits, so write it as a string").format(number[:40]))
    return float(number)


def _headline(run: Members) -> str:
    counts = ", ".join(f"{n} {standing}" for standing, n in run["counts"].items() if n)
    what = f"{run['pack']} {run['version']} {run['subject']}".rstrip()
    return _("Run {id}, {what}: {status}, {counts} ({label})").format_map(
        run | {"what": what, "counts": counts}
    )


def _results(results: list[Members]) -> Iterator[str]:
    for result in results:
        line = f"  {result['requirement']}: {result['outcome']}"
        if not result["required"]:
            line += _(" (not required)")
        elif result["outcome"] == "violation":
            line += _(" (rounds left: {n})").format(n=result["rounds_left"])
        yield line + (_(", no review yet") if result["needs_review"] else "")
        for check in result["checks"]:
            advice = "" if check["blocking"] else _("Advice: ")
            yield from (f"    {advice}{f['location']}: {f['message']}" for f in check["findings"])
            if check["more"]:
                yield _("    and {n} more").format(n=check["more"])
        for review in result["reviews"]:
            said = _("    A review agrees. {0}") if review["agree"] else _("    A review says: {0}")
            yield said.format(review["note"]).rstrip()
