"""A conflict as blocks for the reader: who made each version, and what each changed."""

from rich.rule import Rule
from rich.text import Text

from circle_tui.checks.merge import with_markers
from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.widgets import diff
from circle_tui.screens.widgets.reader import Block, block
from circle_tui.services.knowledge.conflicts import Conflict, Hunk

# The key for each version. Digits are taken by the tabs, and the letters left out by actions.
LETTERS = dict(enumerate("abcdfilor", 1))
FOLDER_CHOICES = {1: _("Restore the folder"), 2: _("Delete what is still in it")}


def blocks(conflict: Conflict) -> list[Block]:
    found = [block(Text(conflict.explanation, "good" if conflict.clean else "warn")), block()]
    for n, (revision, _text) in enumerate(conflict.versions, 1):
        action = Text(words.ACTIONS[revision.action])
        facts = words.dotted(action, words.made(revision), revision.path or "")
        if conflict.item.conflict == "deleted":
            facts = Text(FOLDER_CHOICES[n])
        found.append(block(Text.assemble((f" {LETTERS.get(n, n)} ", "tab"), " ", facts)))
        found += [block(words.line(f"    {mark}", "warn")) for mark in conflict.marks[n - 1]]
    if conflict.base:
        base = words.dotted(_("Both started from"), words.made(conflict.base.revision))
        found.append(block(Text("    ") + base))
    found.append(block())
    if not conflict.hunks:
        before = (conflict.base and conflict.base.text) or ""
        for n, version in enumerate(conflict.versions, 1):
            if version.text and (changed := diff.blocks(before, version.text)):
                found += [_rule(name(conflict, n), "heading"), *changed]
    for n, hunk in enumerate(conflict.hunks):
        if not hunk.changed:
            found += diff.unchanged(hunk.base, head=n > 0, tail=n < len(conflict.hunks) - 1)
        elif hunk.merged is None:
            found += sides(conflict, hunk)
        else:
            by = [number for number, side in _numbered(conflict, hunk) if side != hunk.base]
            authors = " + ".join(name(conflict, number) for number in by)
            title = _("{versions}: goes into the merge").format(versions=authors)
            found += [_rule(title, "good"), *diff.blocks(hunk.base, hunk.merged)]
    return found


def sides(conflict: Conflict, hunk: Hunk) -> list[Block]:
    """Each side of one hunk, against the base."""
    found = []
    for n, side in _numbered(conflict, hunk):
        if hunk.merged is None:
            found.append(_rule(_("{version}: clashes").format(version=name(conflict, n)), "bad"))
        else:
            found.append(_rule(name(conflict, n), "heading"))
        found += diff.blocks(hunk.base, side) or [block(Text(_("  Left as it was"), "muted"))]
    return found


def draft(conflict: Conflict) -> str:
    """The text to edit, whose markers name the versions as the screen does."""
    if not conflict.hunks:
        return conflict.draft
    labels = [name(conflict, n) for n, _side in _numbered(conflict, conflict.hunks[0])]
    return with_markers(conflict.hunks, labels)


def _numbered(conflict: Conflict, hunk: Hunk) -> list[tuple[int, str]]:
    numbers = (n for n, version in enumerate(conflict.versions, 1) if version.text is not None)
    return list(zip(numbers, hunk.sides, strict=True))


def name(conflict: Conflict, n: int) -> str:
    return f"{LETTERS.get(n, n)} ({conflict.versions[n - 1].revision.origin.author})"


def _rule(title: str, style: str) -> Block:
    return block(Rule(words.line(title, style), style="rule", align="left"))
