"""Listing and settling conflicts."""

from typing import Any, BinaryIO

import click

from circle_tui.cli.common import confirm, emit, in_home, tell, wants_json, yes_option
from circle_tui.cli.display import iso, line, when
from circle_tui.cli.write import described, file_option, save, written
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services import changes
from circle_tui.services.home import Home
from circle_tui.services.knowledge import conflicts as settling
from circle_tui.services.review.telling import differences

SHOWN_LINES = 12
FEWEST_REMOVED = 3


@click.command()
@in_home
async def conflicts(home: Home) -> None:
    """List what there is to settle, with each version."""
    found = [await settling.get(home, item.id) for item in await settling.waiting(home)]
    emit(list(map(_members, found)), "\n\n".join(map(_text, found)) or _("No conflicts."))
    if found and not wants_json():
        tell(_("Settle one with `circle resolve REF` and --keep N, --merged or --edit."))


@click.command()
@click.argument("ref", required=False)
@click.option("--keep", type=int, metavar="N", help="Keep version N, as `conflicts` numbers them.")
@click.option("--merged", is_flag=True, help="Take the prepared merge.")
@file_option
@click.option("--edit", is_flag=True, help="Write the text in $EDITOR, starting from the merge.")
@click.option("--all-clean", is_flag=True, help="Take every merge that needs no choice.")
@yes_option
@in_home
async def resolve(
    home: Home,
    ref: str | None,
    keep: int | None,
    merged: bool,
    file: BinaryIO | None,
    edit: bool,
    all_clean: bool,
) -> None:
    """Settle a conflict. The versions that lose stay in the item's history."""
    if sum([keep is not None, merged, bool(file), edit, all_clean]) != 1 or bool(ref) == all_clean:
        usage = _("Give REF with one of --keep, --merged, --file and --edit, or only --all-clean.")
        raise click.UsageError(usage)
    if not ref:
        return await _all_clean(home)
    conflict = await settling.get(home, ref)
    item = conflict.item
    if keep is not None:
        change = await settling.keep(home, item, keep)
        if (item.conflict, keep) == ("deleted", 2):
            confirm(await described(home, change), _("Move to the trash?"))
        await save(home, change)
    elif merged:
        await save(home, await settling.take_merge(home, item))
    else:
        with written(file, item.name, conflict.draft.encode()) as content:
            await save(home, await settling.write(home, item, content))


async def _all_clean(home: Home) -> None:
    outcomes = await changes.apply_each(home, await settling.clean_merges(home))
    settled = []
    for outcome in outcomes:
        if isinstance(outcome, CircleError):
            tell(str(outcome))
        else:
            settled.append(outcome)
    left = len(await settling.waiting(home))
    told = _("Merged {merged:,}; {left:,} left to settle.").format(merged=len(settled), left=left)
    emit([item.json() for item in settled], "\n".join([*map(line, settled), told]))


def _members(conflict: settling.Conflict) -> dict[str, Any]:
    versions = [
        {
            "text": text,
            "revision": r.id,
            "path": r.path,
            "at": iso(r.origin.at),
            "by": r.origin.author,
        }
        for r, text in conflict.versions
    ]
    base = conflict.base and conflict.base.text
    return conflict.item.json() | {"versions": versions, "base": base, "clean": conflict.clean}


def _text(conflict: settling.Conflict) -> str:
    lines = [line(conflict.item), f"  {conflict.explanation}"]
    if conflict.item.conflict == "twin":  # its path names both
        lines.append(f"  `circle resolve {conflict.item.id} --merged`")
    texts = [version.text for version in conflict.versions if version.text is not None]
    for n, (revision, text) in enumerate(conflict.versions, 1):
        where = f" → {revision.path}" if revision.path not in (None, conflict.item.path) else ""
        origin, action = revision.origin, revision.action
        if conflict.item.conflict == "deleted":
            action = _("delete its contents too") if text is None else _("restore it")
        lines.append(f"  {n}. {action}{where} · {origin.author} · {when(origin.at)}")
        # With no common ancestor, a version shows against another one.
        base = conflict.base.text if conflict.base else next((t for t in texts if t != text), text)
        changed = [] if text is None else list(differences(base or "", text))
        shown = _fitted(changed)
        lines += [f"     {line}" for line in [*conflict.marks[n - 1], *shown]]
        if more := len(changed) - len(shown):
            told = _("{more:,} more lines; see `circle show {id} --revision {revision}`")
            told = told.format(more=more, id=conflict.item.id, revision=revision.id[:12])
            lines.append(f"     {told}")
    return "\n".join(lines)


def _fitted(differences: list[str]) -> list[str]:
    """The lines that fit, in their order. One chooses by the new text, so it gets most room."""
    removed = [n for n, line in enumerate(differences) if line.startswith("-")]
    added = [n for n, line in enumerate(differences) if not line.startswith("-")]
    by_claim = removed[:FEWEST_REMOVED] + added + removed[FEWEST_REMOVED:]
    return [differences[n] for n in sorted(by_claim[:SHOWN_LINES])]
