"""docs/limits.md says what the code does."""

import json
import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

from circle_tui.checks import jsonc
from circle_tui.checks.runs.submissions import Review
from circle_tui.errors import CircleError
from circle_tui.format.wire import Limits
from circle_tui.hub.team.search import Search
from circle_tui.services import settings
from circle_tui.services.knowledge import edits, entries
from circle_tui.store.rules import MAX_DEPTH
from tests.support import do, note, paths

# In the order of the page.
CONSTANTS = {
    "A note": "format.kinds:MAX_NOTE_BYTES",
    "A name": "store.rules:MAX_NAME",
    "Folder depth": "store.rules:MAX_DEPTH",
    "An entry": "format.kinds:MAX_CONTENT_BYTES",
    "A quotation": "format.kinds:MAX_QUOTATION",
    "A reason": "services.knowledge.lifecycle:MAX_TEXT",
    "Criteria": "services.knowledge.lifecycle:MAX_CRITERIA",
    "Nesting of an entry": "format.canonical:MAX_DEPTH",
    "A note that can be quoted": "checks.parsers:MAX_PARSED_BYTES",
    "Nesting of JSON": "checks.parsers.json_values:_MAX_DEPTH",
    "Parts of a selector": "format.references:MAX_SEGMENTS",
    "Front matter": "checks.front_matter:MAX_LENGTH",
    "Distinct links": "checks.wikilinks:MAX_LINKS",
    "A text in the app": "screens.dialogs.editor:MOST_CHARACTERS",
    "Files gone": "services.transfer.renames:MOST_COMPARED",
    "A memory": "format.memory:MAX_DOCUMENT_BYTES",
    "Enabled memories": "format.memory:MAX_ENABLED",
    "Enabled memory in all": "format.memory:MAX_SPACE_BYTES",
    "A project's instruction": "services.briefing.instructions:MAX_FILE_BYTES",
    "Terms of a query": "search.tokens:MAX_TERMS",
    "Passages": "search.sections:MOST",
    "A search of sessions": "services.talking.sessions:MAX_QUERY",
    "`settings.toml`": "services.settings:MAX_BYTES",
    "A message": "services.talking.chat:MAX_MESSAGE",
    "An agent's reply": "agents.talk:MAX_REPLY",
    "One line": "agents.child:MAX_LINE",
    "Waiting proposals": "services.review.proposals:MAX_WAITING",
    "Members": "services.talking.group_plans:MAX_MEMBERS",
    "Rounds": "services.talking.group_plans:MAX_ROUNDS",
    "An answer": "services.background.jobs:MAX_ANSWER",
    "Material": "services.briefing.handoff:MAX_MATERIAL",
    "A transcript": "services.background.recap:MAX_FILE",
    "A pack": "checks.packs:MAX_BYTES",
    "Files in a pack": "checks.packs:MAX_FILES",
    "A path in a pack": "checks.packs:MAX_PATH",
    "Inputs": "checks.runs.pinned:MOST_BYTES",
    "Items of a run": "checks.runs.pinned:MOST_ITEMS",
    "Notes and entries pinned": "services.skills.runs:MOST_PINNED",
    "A submission": "checks.runs.submissions:_MOST_BYTES",
    "Nesting of a workflow": "checks.runs.values:MOST_DEPTH",
    "A review's note": Review.model_json_schema()["properties"]["note"]["maxLength"],
    "A run's state": "hub.packs.records:MAX_RUN_BYTES",
    "Room": "hub.settings:Settings.capacity_bytes",
    "Items in an account": "format.kinds:MAX_ROWS",
    "An account's folder paths": "hub.tree:MAX_TOTAL_PATH_LENGTH",
    "An object": Limits().batch_bytes,
    "Objects in a batch": Limits().batch_objects,
    "A transfer session": Limits().session_seconds,
    "Requests": "hub.settings:Settings.requests_per_minute",
    "A sync request": "hub.api:_SMALL_BODY_BYTES",
    "An MCP request": "hub.api:_MCP_BODY_BYTES",
    "A form": "hub.pages:MAX_BODY_BYTES",
    "A Hub's reply": "sync.http:MAX_REPLY_BYTES",
    "A password": "hub.passwords:MAX_LENGTH",
    "The window": "hub.passwords:WINDOW_SECONDS",
    "Wrong passwords for one name from": "hub.passwords:PER_NAME_AND_ADDRESS",
    "Wrong passwords from": "hub.passwords:PER_ADDRESS",
    "Wrong passwords for one name": "hub.passwords:PER_NAME",
    "A search on the Hub": Search.model_json_schema()["properties"]["search"]["maxLength"],
    "Open disputes": "hub.team.disputes:MAX_OPEN",
}


def test_each_figure_on_the_page_is_the_code_s():
    page = (Path(__file__).parent.parent / "docs/limits.md").read_text(encoding="utf-8")
    rows = re.findall(r"(?m)^\| (.+?) \| ([\d,]+)( MiB)?", page)
    for (label, figure, mib), (start, value) in zip(rows, CONSTANTS.items(), strict=True):
        assert label.startswith(start)
        actual = resolve_name(f"circle_tui.{value}") if isinstance(value, str) else value
        assert int(figure.replace(",", "")) * (2**20 if mib else 1) == actual, label


async def test_folders_go_no_deeper_than_the_limit_by_making_or_by_moving(home):
    await do(home, edits.make_folder, "/a" * MAX_DEPTH)
    before = await paths(home)
    with pytest.raises(CircleError, match="levels deep"):
        await do(home, edits.make_folder, "/a" * (MAX_DEPTH + 1))
    with pytest.raises(CircleError, match="levels deep"):
        await do(home, edits.move, "/a", "/b/")
    assert await paths(home) == before


async def test_a_note_too_large_to_quote_says_so(home, monkeypatch):
    monkeypatch.setattr(entries, "MAX_PARSED_BYTES", 5)
    await note(home, "/long.md", "hello there")
    with pytest.raises(CircleError, match="cannot be quoted"):
        await do(home, entries.add, "A greeting.", source="/long.md", quote="hello")


def test_a_number_of_thousands_of_digits_is_a_mistake_like_any_other(tmp_path):
    with pytest.raises(json.JSONDecodeError, match="line 2"):
        jsonc.loads('{"a": 1,\n"b": ' + "1" * 5000 + "}")
    (tmp_path / "settings.toml").write_text("catalog_tokens = " + "1" * 5000)
    assert settings.load(tmp_path) == settings.Settings()
