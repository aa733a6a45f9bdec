import json

import pytest

from circle_tui.errors import CircleError
from circle_tui.services.background import job_running, learning, ruling_drafts
from circle_tui.services.remote import team
from circle_tui.services.review import proposals
from tests.learning.support import learner, ran, waiting
from tests.scripted_agent import scripted
from tests.team.support import disagree


async def test_one_agent_drafts_another_checks_and_the_admin_decides(us, tmp_path):
    bobs, _cys = await disagree(us)
    [dispute] = await team.disputes(us.ann)
    await learner(us.bob, name="bobs")
    with pytest.raises(CircleError, match="Only an admin"):
        await ruling_drafts.request(us.bob, dispute.id)

    loser = f"e{[entry.id for entry in dispute.entries].index(bobs.entry.id) + 1}"
    draft = {"outcome": "superseded", "superseded": loser, "note": "It moved."}
    drafter = await learner(us.ann, [json.dumps(draft | {"superseded": "e3"}), json.dumps(draft)])
    objection = json.dumps({"agrees": False, "why": "One is about eu-west."})
    checker = await scripted(us.ann, tmp_path, "bo", [{"die": 1}, objection])
    await learning.switch_on(us.ann, "ada", "bo")
    job = await ran(us.ann, ruling_drafts.request(us.ann, dispute.id[:8]))
    assert "answer was not used" in job.note
    for _attempt in range(2):
        job = await job_running.attempt(us.ann, job.id)
    assert job.note == "The draft waits in Review. The checking agent disagrees."
    assert (len(drafter.prompts), job.calls) == (2, 4)
    for prompt in (drafter.prompts[-1], checker.prompts[-1]):
        assert all(s in prompt for s in ("Two ports", 'scope="eu-west"', "> Staging listens on"))
    assert f'superseded="{loser}">\nIt moved.' in checker.prompts[-1]

    [proposal] = await waiting(us.ann)
    assert "disagrees:\n> One is about eu-west." in proposal.act.text
    assert await team.disputes(us.ann) == [dispute]
    await proposals.approve_act(us.ann, proposal)
    assert (await team.read(us.cy, bobs.address)).status == "superseded"
