from circle_tui.services.remote.asking import asking
from circle_tui.services.skills import packs, workflows
from circle_tui.sync import calls

NOTES = "## Hiring\nNo news.\n\n## Office\nQuiet.\n"


async def test_a_run_on_the_hub_is_read_in_the_app(person, machines):
    await person.type("3o")
    assert "recorded no run" in person.sees
    home = machines[1]
    await packs.save(home, await packs.add(home, workflows.shipped()["meeting-actions"]))
    await packs.publish(home, "meeting-actions", team=True)
    await packs.assign(home, "meeting-actions", "me")
    async with asking(home) as (_binding, hub):
        file = (await calls.put(hub, {"input": {"text": NOTES}}))["input"]["file"]
        start = {"pack": "meeting-actions", "client_key": "k", "inputs": {"notes": file}}
        run = (await calls.call(hub, "start_run", start))["run"]
        items = [{"item": "1", "answer": {"actions": []}}]
        await calls.call(hub, "submit_result", {"run": run, "items": items, "end": True})
    await person.type("o\n")
    await person.matches_picture()
    assert "recorded acceptance" in person.sees and "2. Office · ○ incomplete" in person.sees
    assert "1. Hiring · ✓ delivered" in person.sees
