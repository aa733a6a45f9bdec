import asyncio
import threading
from contextlib import asynccontextmanager
from datetime import date, timedelta

import pytest

from circle_tui.errors import CircleError
from circle_tui.services import changes, failures, lint
from circle_tui.services.briefing import uses
from circle_tui.services.home import open_home
from circle_tui.services.knowledge import browse, edits, entries, lifecycle
from circle_tui.services.lint import broken
from tests.support import delete, do, edit, note, repository, text_of

PLANTED = {
    "source_changed": "“Staging listens on 8443.”",
    "overdue": "“The certificate is valid.”",
    "broken_link": "/Ops/Deploy.md",
    "duplicate": "/Ops/Backups copy.md",
    "promotable": "“Drain the node, then restart it.”",
    "missing_note": "Kafka",
    "unlinked": "/Ops/Alerts.md",
    "orphan": "/Lunch.md",
    "lesson": "“Never restart two nodes at once.”",
}


async def plant(home):
    """One case of each kind."""
    backups = "Copies are taken nightly, see [[Staging]].\n"
    for name, text in {
        "Staging": "Staging listens on port 8443.\n\nIts events go to Kafka.\n",
        "Deploy": "Try it on [[Staging]], and keep [[Rollbak plan]] open. Kafka may lag.\n",
        "Rollback plan": "Go back to the last tag on [[Staging]], then replay from Kafka.\n",
        "Alerts": "If [[Deploy]] sets one off, follow the rollback plan.\n",
        "Backups": backups,
        "Backups copy": backups,
    }.items():
        await note(home, f"/Ops/{name}.md", text)
    await note(home, "/Lunch.md", "Noodles on Friday.\n")
    quoted = {"source": "/Ops/Staging.md", "quote": "Staging listens on port 8443."}
    await do(home, entries.add, "Staging listens on 8443.", **quoted)
    await edit(
        home, "/Ops/Staging.md", "Staging listens on port 9443.\n\nIts events go to Kafka.\n"
    )
    await do(home, entries.add, "The certificate is valid.", review="2020-01-01")
    await do(home, entries.add, "The domain is paid for.", review="2999-01-01")
    await do(home, entries.add, "Never restart two nodes at once.", kind="pitfall")
    proof = {"kind": "procedure", "criteria": ["No request fails"]}
    procedure = await do(home, entries.add, "Drain the node, then restart it.", **proof)
    for session, worked in [("monday", True), ("tuesday", False), ("friday", True)]:
        await uses.judge(home, procedure.id, session, worked)


async def found(home, kind, **options):
    report = await lint.run(home, **options)
    assert not report.failed
    return report.of(kind)


async def fix(home, finding):
    return await changes.apply(home, await lint.plan(home, finding))


async def test_one_planted_case_of_each_kind_is_found_and_no_byte_changes(tmp_path):
    def files():
        return {path.name: path.read_bytes() for path in (tmp_path / "home").iterdir()}

    async with open_home(tmp_path / "home") as home:
        await plant(home)
    async with open_home(tmp_path / "home") as home:
        before = {name: data for name, data in files().items() if not name.endswith("-shm")}
        report = await lint.run(home)
        for finding in report.findings:
            if finding.fix and finding.fix.plan:
                assert (await changes.preview(home, await lint.plan(home, finding))).effects
        assert {name: data for name, data in files().items() if not name.endswith("-shm")} == before
    assert [(each.kind, each.subject) for each in report.findings] == list(PLANTED.items())
    assert PLANTED.keys() == lint.KINDS.keys()
    assert "It now says: Staging listens on port 9443." in report.findings[0].message


async def test_each_fix_settles_its_finding_and_makes_no_other(home):
    await plant(home)
    for kind in PLANTED.keys() - {"promotable", "lesson"}:
        [finding] = await found(home, kind)
        item = await fix(home, await lint.find(home, None, finding.id))
        if kind == "overdue":
            assert item.review == str(date.today() + timedelta(days=90))
    assert set((await lint.run(home)).counts) == {"promotable", "lesson"}
    assert "[[Rollback plan]] open" in await text_of(home, "/Ops/Deploy.md")
    assert "- [[Ops/Staging]]\n" in await text_of(home, "/Ops/Kafka.md")


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
async def test_a_fix_keeps_every_other_byte(home, codec):
    text = (
        "# 部署的步骤\r\n\r\n先在测试环境里面检查一遍，然后再发布到生产环境。  \r\n"
        "[[Old name#Steps|the steps]] `[[Old name]]`\r\n```\r\n[[Old name]]\r\n```\r\n"
        "[here](Old%20name.md#steps) and the disaster recovery notes"
    )
    await note(home, "/Old name.md")
    await note(home, "/Disaster recovery.md", "[[New name]]")
    await note(home, "/a.md", text.encode(codec))
    await do(home, edits.rename, "/Old name.md", "New name.md")
    for kind in ("broken_link", "broken_link", "unlinked"):
        await fix(home, (await found(home, kind))[0])
    text = text.replace("[[Old name#", "[[New name#").replace("Old%20", "New%20")
    text += "\r\n\r\nSee also [[Disaster recovery]].\r\n"
    assert await browse.raw(home, "/a.md") == text.encode(codec)


async def test_code_is_told_from_prose_with_any_line_ending(home):
    for name, end in [("lf", "\n"), ("crlf", "\r\n"), ("cr", "\r")]:
        await note(home, f"/{name}.md", end.join(["a", "```", "[[code]]", "```", f"[[no {name}]]"]))
    links = {each.about for each in await found(home, "broken_link")}
    assert links == {"[[no lf]]", "[[no crlf]]", "[[no cr]]"}


async def test_a_broken_link_gets_the_fix_that_fits_its_cause(home):
    for path in ("/v/Gone", "/v/new/Moved", "/v/2026-03-01", "/v/Templates/Day"):
        await note(home, f"{path}.md", "[[Nowhere]]" * ("Templates" in path))
    await delete(home, "/v/Gone.md")
    await note(
        home, "/v/a.md", "[[Gone]] [[old/Moved]] [[2026-03-02]] ![[a.png]] [[{{x}}]] [[#up]]"
    )
    for name in "bcd":
        await note(home, f"/v/{name}.md", f"{name} [[Wanted]]")
    assert [each.fix.label for each in await found(home, "broken_link")] == [
        "Restore /v/Gone.md",
        "Point the link at /v/new/Moved.md",
        "Start the note /v/2026-03-02.md",
    ]
    [wanted] = await found(home, "missing_note")
    assert (await fix(home, wanted)).path == "/v/Wanted.md"


async def test_a_fix_is_refused_once_its_note_has_changed(home):
    await plant(home)
    [finding] = await found(home, "broken_link")
    await edit(home, "/Ops/Deploy.md", "Mine.\n")
    with pytest.raises(CircleError, match="changed meanwhile"):
        await fix(home, finding)
    assert await text_of(home, "/Ops/Deploy.md") == "Mine.\n"


async def test_the_copy_that_is_quoted_stays_and_gets_the_links(home):
    for name in ("a", "longer"):
        await note(home, f"/{name}.md", "The cache is cleared at night.\n")
    await note(home, "/b.md", "See [[a|the cache]].")
    await do(home, entries.add, "Nightly.", source="/longer.md", quote="cleared at night")
    await fix(home, *await found(home, "duplicate"))
    assert await text_of(home, "/b.md") == "See [[longer|the cache]]."
    assert not (await browse.get(home, "/a.md", trash=True)).live


async def test_entries_are_duplicates_only_while_current_and_about_the_same(home):
    await do(home, entries.add, "Use tabs.", folder="/a")
    await do(home, entries.add, "Use tabs.", folder="/b", applies={"language": "go"})
    second = await do(home, entries.add, "use  tabs", folder="/c", review="2020-01-01")
    assert len(await found(home, "duplicate")) == 1
    await do(home, lifecycle.mark, second.id, "stale")
    assert not (await lint.run(home)).findings


async def test_notes_alike_in_rare_words_are_related_and_near_copies_are_kept(home):
    words = [f"word{n}" for n in range(60)]
    await note(home, "/a.md", " ".join(words[:30]))
    await note(home, "/b.md", " ".join(words[8:38]))
    await note(home, "/c.md", " ".join(words[40:]))
    await note(home, "/d.md", " ".join([*words[40:], "more"]))
    [related], [near] = await found(home, "unlinked"), await found(home, "duplicate")
    assert (related.item.path, related.others[0].path) == ("/a.md", "/b.md")
    assert (await fix(home, near)).live


async def test_code_that_is_gone_is_a_changed_source(home, tmp_path):
    project = repository(tmp_path / "shop", files={"app.py": "RETRIES = 3\n"})
    code = {"file": project / "app.py", "quote": "RETRIES = 3", "project": project}
    await do(home, entries.add, "It retries three times.", **code)
    assert not (await lint.run(home, project)).findings
    (project / "app.py").write_text("RETRIES = 5\n")
    [finding] = await found(home, "source_changed", project=project)
    assert (await fix(home, finding)).lifecycle == "stale"


async def test_a_collection_is_named_instead_of_listed(home):
    for n in range(21):
        await note(home, f"/manual/{n}.md", f"Page {n}.")
    report = await lint.run(home)
    assert (report.findings, report.collections) == ([], {"/manual": 21})
    orphans = await found(home, "orphan", everywhere=True)
    assert len(orphans) == 21
    for _ in range(2):
        await fix(home, (await found(home, "orphan", everywhere=True))[0])
    assert await text_of(home, "/manual/Index.md") == "# Index\n\n- [[0]]\n\n- [[1]]\n"


async def test_a_check_that_throws_stops_no_other(home, monkeypatch):
    await plant(home)
    monkeypatch.setattr(broken, "find", lambda survey: 1 / 0)
    report = await lint.run(home)
    assert set(report.counts) == PLANTED.keys() - {"broken_link"}
    assert "ZeroDivisionError" in report.failed[0]
    assert failures.read(home.path).totals == {"lint": 1}


async def test_a_cancelled_lint_reads_no_further(home, monkeypatch):
    for name in "abc":
        await note(home, f"/{name}.md")
    read, begun, unwanted = [], threading.Event(), threading.Event()

    def slowly(revision, _load):
        read.append(revision)
        begun.set()
        assert unwanted.wait(10)
        return ""

    monkeypatch.setattr(lint.survey, "text_of", slowly)
    monkeypatch.setattr(lint, "Event", lambda: unwanted)
    closed = threading.Event()

    @asynccontextmanager
    async def watched(path):
        try:
            async with open_home(path) as own:
                yield own
        finally:
            closed.set()

    monkeypatch.setattr(lint, "open_home", watched)
    running = asyncio.create_task(lint.run(home))
    await asyncio.to_thread(begun.wait)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert await asyncio.to_thread(closed.wait, 10)
    assert len(read) == 1
