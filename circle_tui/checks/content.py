"""The text of a revision, whatever its kind, and the same revision with other text."""

import json
from typing import Any

from circle_tui.checks import text
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Load, Obj, chunked, note_bytes

State = dict[str, Any]


def text_of(revision: Obj, load: Load) -> str:
    """Empty for a folder or a deletion."""
    body = revision.body
    match revision.kind:
        case Kind.NOTE:
            return text.decode(note_bytes(revision, load), body["media_type"])
        case Kind.ENTRY:
            return str(body["content"]["statement"])
        case Kind.MEMORY:
            return str(body["markdown"])
        case Kind.PACK:
            return json.dumps(body["manifest"], ensure_ascii=False, indent=2)
    return ""


def with_text(revision: Obj, new: str, load: Load) -> tuple[State, list[Obj]]:
    """The state of a note, entry or memory holding `new` instead, and the chunks that takes."""
    state = revision.state
    if revision.kind is Kind.ENTRY:
        return {**state, "content": {**state["content"], "statement": new}}, []
    if revision.kind is Kind.MEMORY:
        return {**state, "markdown": new}, []
    if new == text_of(revision, load):
        return state, []
    return with_bytes(
        state, *text.encode_like(new, note_bytes(revision, load), state["media_type"])
    )


def with_bytes(state: State, content: bytes, media_type: str) -> tuple[State, list[Obj]]:
    members, chunks = chunked(content)
    return {**state, **members, "media_type": media_type}, chunks
