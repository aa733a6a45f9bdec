"""The engine of checked runs. It is pure, so a home and the Hub get the same results from it.

    workflow = load(files)                       # {path: bytes}; `.sentences()` for a screen
    state = start(workflow, inputs, knowledge, earlier=last_state)
    brief(state)                                 # what an agent needs to begin
    read(state, address, cursor)                 # a pinned address; ITEMS gives a page of items
    state, reply = submit(state, submission, session)
    state = end(state)                           # no more answers; reviews may still come
    report(state)                                # each item, its evidence and what is left

`inputs` maps an input's name to bytes or text, and `knowledge` an address to its text. A state is
plain JSON with two members: `frozen` never changes after `start`, and `work` is what has been
submitted. No function changes the state it is given.

A submission is `{"items": [...], "reviews": [...]}`, where an item is
`{"item": "3", "answer": {...}, "quotes": [{"address": "item:3", "text": "..."}]}` or
`{"item": "3", "skip": "why"}`, and a review is
`{"item": "3", "requirement": "id", "seen": "<the item's version>", "agree": true, "note": ""}`.
One that is refused gives the same state and `{"accepted": false, "errors": [{path, code, message,
fix}]}`. Everything else that goes wrong raises CircleError. `session` must come from the caller's
own knowledge of who is connected, never from the submission. Inputs and submissions are scanned for
credentials here. The caller checks the pack's files against its manifest, and stores the state.
"""

from circle_tui.checks.runs.definition import Workflow as Workflow
from circle_tui.checks.runs.definition import load as load
from circle_tui.checks.runs.pinned import MOST_BYTES as MOST_BYTES
from circle_tui.checks.runs.pinned import State as State
from circle_tui.checks.runs.progress import end as end
from circle_tui.checks.runs.progress import start as start
from circle_tui.checks.runs.progress import submit as submit
from circle_tui.checks.runs.views import ITEMS as ITEMS
from circle_tui.checks.runs.views import brief as brief
from circle_tui.checks.runs.views import read as read
from circle_tui.checks.runs.views import report as report
from circle_tui.checks.runs.views import summary as summary
