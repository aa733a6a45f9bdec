"""A proposal as plain text, for a terminal or for the dialog of an agent's own program."""

from collections.abc import Iterator

from circle_tui.checks.merge import opcodes, split_lines
from circle_tui.checks.text import printable, revealed
from circle_tui.i18n import _
from circle_tui.services.changes import Effect
from circle_tui.services.knowledge.evidence import Ground
from circle_tui.services.review.proposals import Proposal


def proposal_text(proposal: Proposal) -> str:
    """Each line of proposed text is marked, so that none can pass for one of Circle's own."""
    lines = [_("{author} proposes:").format(author=proposal.waiting.author)]
    if proposal.act:
        lines += ["", proposal.act.text]
    if proposal.overtaken:
        lines.append(_("It has changed since; this is what would happen now."))
    for effect in proposal.preview.effects:
        lines += effect_lines(effect)
    if proposal.tags:
        lines += ["", tagged(proposal)]
    if proposal.preview.more:
        lines.append(_("… and {n:,} more").format(n=proposal.preview.more))
    for ground in proposal.grounds:
        lines += ["", " ".join(verdict(ground).split())]
        lines += [f"> {line}" for line in printable(ground.quotation).split("\n")]
    if not proposal.grounds and any(e.kind == "entry" for e in proposal.preview.effects):
        lines += ["", _("It cites no source, so it will be unverified.")]
    return revealed(printable("\n".join(lines)))


def effect_lines(effect: Effect) -> list[str]:
    lines = ["", _headline(effect), *differences(effect.before, effect.after)]
    if effect.before == effect.after and effect.marks:
        lines.append(f"= {effect.title}")
    return [*lines, *effect.marks]


def tagged(proposal: Proposal) -> str:
    return _("Tags: {tags}").format(tags=" ".join(", ".join(proposal.tags).split()))


def verdict(ground: Ground) -> str:
    if ground.verified:
        return _("Verified: {source} has these words.").format(source=ground.label)
    return _("Unverified ({source}): {why}").format(source=ground.label, why=ground.explanation)


def differences(before: str, after: str) -> Iterator[str]:
    old, new = ([line.rstrip("\r\n") for line in split_lines(text)] for text in (before, after))
    for tag, old_start, old_end, new_start, new_end in opcodes(old, new):
        if tag != "equal":
            yield from (f"- {line}" for line in old[old_start:old_end])
            yield from (f"+ {line}" for line in new[new_start:new_end])


def _headline(effect: Effect) -> str:
    place = f"{effect.was} → {effect.path}" if effect.was else effect.path
    return f"{effect.kind} {effect.action}: {place}"
