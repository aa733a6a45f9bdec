"""Adding, publishing and installing, through the services."""

import random
from contextlib import closing
from pathlib import Path

import pytest

from circle_tui.checks import packs as forms
from circle_tui.checks import skills
from circle_tui.errors import CircleError
from circle_tui.hub.server import Hub, Settings
from circle_tui.services import changes
from circle_tui.services.skills import pack_folders, packs
from tests.hub.packs import skill, workflow
from tests.packs.conftest import FILES, tree
from tests.support import connect, settle

ID = "tidy-up"
SECRET = "".join(random.Random(1).choices("abcdefXYZ0123456789", k=40))


async def add(home, folder):
    return await packs.save(home, await packs.add(home, folder))


async def install(home, to, id=ID, **options):
    return await packs.install(home, await packs.plan_install(home, id, to, **options))


async def refusal(attempt):
    with pytest.raises(CircleError) as raised:
        await attempt
    return raised.value


async def statuses(home):
    assert await packs.refresh(home) is None
    return {pack.id: pack.status for pack in await packs.listing(home)}


@pytest.fixture
async def devices(open_machine, hub):
    homes, token = [await open_machine(name) for name in ("desk", "laptop")], hub.add_user("ann")
    for home in homes:
        await connect(home, hub, token)
    return homes


async def test_a_skill_reaches_another_home_byte_for_byte(devices, folder, tmp_path):
    desk, laptop = devices
    (folder / "large.txt").write_bytes(b"many words\n" * 500_000)  # more than one part
    before = tree(folder)
    assert (await add(desk, folder)).version == "0.1.0"
    assert await settle(desk, laptop) == ["synced", "synced"]
    assert await statuses(laptop) == {ID: "manifest_only"}
    assert (await refusal(install(laptop, tmp_path / "skills"))).code == "manifest_only"

    await packs.publish(desk, ID)
    assert await statuses(laptop) == {ID: "not_installed"}
    assert (await refusal(packs.contents(laptop, ID))).code == "pack_unavailable"
    assert (await install(laptop, tmp_path / "skills")).status == "available"
    assert tree(tmp_path / "skills" / ID) == before == tree(folder)
    assert [each.name for each in (tmp_path / "skills").iterdir()] == [ID]


async def test_the_team_gets_only_what_is_published_for_it(open_machine, hub, folder, tmp_path):
    ann, bob = await open_machine("ann"), await open_machine("bob")
    for home in (ann, bob):
        await connect(home, hub, hub.add_user(home.path.name))
    await add(ann, folder)
    await packs.publish(ann, ID)
    assert await statuses(bob) == {}
    await packs.publish(ann, ID, team=True)
    assert await statuses(bob) == {ID: "not_installed"}
    assert (await install(bob, tmp_path / "skills")).chosen.owner == "ann"
    assert tree(tmp_path / "skills" / ID) == tree(folder)
    assert (await refusal(packs.assign(ann, ID, "bob"))).code == "NOT_A_WORKFLOW"

    for path, file in workflow("flow").items():
        (folder / path).write_bytes(file.data)
    assert (await add(ann, folder)).is_workflow
    await packs.publish(ann, "flow", team=True)
    assert await packs.assign(ann, "flow", "bob") == ["bob"]
    assert await statuses(bob) == {ID: "available", "flow": "not_installed"}
    for id in (ID, "flow"):
        await packs.unpublish(ann, id, team=True)
    assert await statuses(bob) == {ID: "available"}


async def test_a_plain_hub_is_sent_no_files(home, folder, tmp_path):
    with closing(Hub(tmp_path / "plain", settings=Settings(capabilities=frozenset()))) as plain:
        await connect(home, plain, plain.add_user("ann"))
        await add(home, folder)
        assert (await refusal(packs.publish(home, ID))).code == "no_packs"
        assert await statuses(home) == {ID: "available"}


async def test_versions_are_counted_pinned_and_rolled_back(home, folder, tmp_path):
    await add(home, folder)
    assert (await packs.add(home, folder)).change.edits == []
    first = tree(folder)
    await install(home, tmp_path / "skills")
    (folder / "scripts/run.sh").write_text("echo neat\n")
    (folder / "logo.png").unlink()
    assert (await add(home, folder)).version == "0.1.1"

    plan = await packs.plan_install(home, ID, tmp_path / "skills")
    assert (plan.previous, plan.replaces) == ("0.1.0", False)
    assert {c.path: c.action for c in plan.changes} == {
        "logo.png": "removed",
        "scripts/run.sh": "changed",
    }
    assert "-echo tidy\n+echo neat" in plan.changes[1].diff()
    await packs.install(home, plan)
    assert tree(tmp_path / "skills" / ID) == tree(folder)

    assert (await packs.rollback(home, ID)).version == "0.1.0"
    (folder / "scripts/run.sh").chmod(0o644)
    assert (await add(home, folder)).version == "0.1.0"
    await install(home, tmp_path / "skills")
    assert tree(tmp_path / "skills" / ID) == first
    assert (await packs.pin(home, ID, None)).version == "0.1.2"
    assert (await install(home, tmp_path / "skills", version="0.1.1")).pinned


async def test_a_stated_version_never_changes_even_after_removal(home, folder):
    (folder / "SKILL.md").write_text("---\nname: tidy-up\ndescription: d\nversion: 1.10\n---\n")
    assert (await add(home, folder)).version == "1.10.0"
    await changes.apply(home, await packs.remove(home, ID))
    assert await packs.listing(home) == []
    (folder / "more.md").write_text("more")
    assert (await refusal(packs.add(home, folder))).code == "version_exists"
    (folder / "more.md").unlink()
    assert (await add(home, folder)).status == "available"


@pytest.mark.parametrize("shared", [False, True])
async def test_two_devices_that_differ_conflict_until_it_is_added_again(devices, folder, shared):
    desk, laptop = devices
    if shared:
        await add(desk, folder)
        await settle(desk, laptop)
    for home in devices:
        (folder / "more.md").write_text(home.path.name)
        await add(home, folder)
    await settle(desk, laptop)
    assert await statuses(desk) == await statuses(laptop) == {ID: "conflict"}
    await add(laptop, folder)
    await settle(laptop, desk)
    assert (await statuses(desk), await statuses(laptop)) == (
        {ID: "manifest_only"},
        {ID: "available"},
    )


async def test_the_same_skill_added_on_two_devices_is_one(devices, folder):
    for home in devices:
        await add(home, folder)
    await settle(*devices)
    assert await statuses(devices[0]) == {ID: "available"}


async def test_one_altered_byte_is_noticed(home, folder, tmp_path):
    await add(home, folder)
    await install(home, tmp_path / "skills")
    assert (await packs.contents(home, ID))[1] == FILES
    script = tmp_path / "skills" / ID / "scripts/run.sh"
    script.touch()
    assert await statuses(home) == {ID: "available"}
    script.write_bytes(script.read_bytes().replace(b"tidy", b"tidY"))
    assert await statuses(home) == {ID: "files_changed"}
    assert "run.sh" in (await refusal(packs.contents(home, ID))).next
    assert (await add(home, tmp_path / "skills" / ID)).status == "available"

    sql = "UPDATE pack_files SET data = upper(data) WHERE instr(data, 'Be tidy')"
    await home.store.write(lambda db: db.run(sql))
    assert (await refusal(packs.contents(home, ID))).code == "pack_damaged"


async def test_a_damaged_workflow_is_not_listed_as_available(home, folder):
    for path, file in workflow("flow").items():
        (folder / path).write_bytes(file.data)
    await add(home, folder)
    sql = "UPDATE pack_files SET data = upper(data) WHERE instr(data, 'Do it')"
    await home.store.write(lambda db: db.run(sql))
    assert await statuses(home) == {"flow": "files_changed"}
    assert (await add(home, folder)).status == "available"


async def test_a_disabled_pack_is_not_handed_out(home, folder):
    await add(home, folder)
    assert (await packs.switch(home, ID, enabled=False)).status == "disabled"
    assert (await refusal(packs.contents(home, ID))).code == "pack_unavailable"
    assert (await packs.switch(home, ID, enabled=True)).status == "available"


async def test_a_folder_that_changed_since_the_plan_is_left(home, folder, tmp_path):
    await add(home, folder)
    plan = await packs.plan_install(home, ID, tmp_path / "skills")
    plan.folder.mkdir(parents=True)
    (plan.folder / "SKILL.md").write_text("mine")
    assert (await refusal(packs.install(home, plan))).code == "stale"
    assert (plan.folder / "SKILL.md").read_text() == "mine"


@pytest.mark.parametrize(("held", "placed"), [(2, True), (6, False)])
async def test_a_held_folder_is_retried_then_left_whole(
    home, folder, tmp_path, monkeypatch, held, placed
):
    await add(home, folder)
    await install(home, tmp_path / "skills")
    old = tree(folder)
    (folder / "more.md").write_text("more")
    await add(home, folder)
    refusals, rename = list(range(held)), Path.rename

    def as_on_windows(path, target):
        if path.name == "new" and refusals:
            refusals.pop()
            raise PermissionError(13, "In use")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", as_on_windows)
    monkeypatch.setattr(pack_folders.time, "sleep", lambda _seconds: None)
    attempt = install(home, tmp_path / "skills")
    await (attempt if placed else refusal(attempt))
    assert tree(tmp_path / "skills" / ID) == (tree(folder) if placed else old)
    assert [each.name for each in (tmp_path / "skills").iterdir()] == [ID]


async def test_hooks_litter_and_broken_links_are_left_out(home, folder, tmp_path):
    for path in ("hooks/hooks.json", ".claude/settings.json", ".git/HEAD"):
        (folder / path).parent.mkdir()
        (folder / path).write_text("{}")
    for name, target in {"loop": "loop", "up": ".", "gone": "nowhere", "same": "logo.png"}.items():
        (folder / name).symlink_to(target)
    (tmp_path / "link").symlink_to(folder)
    plan = await packs.add(home, tmp_path / "link")
    assert plan.left_out.keys() == {"hooks", ".claude", ".git", "loop", "up", "gone"}
    assert plan.files.keys() == {*FILES, "same"}


async def test_a_link_to_what_is_left_out_is_left_out(home, folder):
    for name in ("hooks", ".git"):
        (folder / name).mkdir()
        (folder / name / "config").write_text("private")
    (folder / "tools").symlink_to("hooks")
    (folder / "settings").symlink_to(".git/config")
    plan = await packs.add(home, folder)
    assert plan.left_out.keys() == {"hooks", ".git", "tools", "settings"}
    assert plan.files.keys() == {*FILES}


def _large(folder):
    with (folder / "large").open("wb") as file:
        file.truncate(2**25)


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (lambda f: (f / "out").symlink_to(f.parent), "bad_path"),
        (lambda f: (f / "Logo.png").write_text("x"), "bad_path"),
        (lambda f: (f / "Scripts").write_text("x"), "bad_path"),
        (lambda f: (f / "..\\up").write_text("x"), "bad_path"),
        (lambda f: (f / "env.sh").write_text(f"export PAY_TOKEN={SECRET}"), "credential"),
        (_large, "too_large"),
        (lambda f: (f / "SKILL.md").unlink(), "bad_skill"),
        (lambda f: (f / "SKILL.md").write_text("# No front matter"), "bad_skill"),
        (lambda f: (f / "SKILL.md").write_text("---\nname: a: b\nhooks:\n x\n---"), "pack_hooks"),
        (lambda f: (f / "SKILL.md").write_text("---\n{name: ab, hooks: {}}\n---"), "pack_hooks"),
        (lambda f: [(f / n).write_text("{}") for n in forms.WORKFLOW_FILES], "workflow_invalid"),
    ],
)
async def test_what_no_pack_may_hold(home, folder, spoil, code):
    spoil(folder)
    refused = await refusal(packs.add(home, folder))
    assert refused.code == code and SECRET not in str(refused)


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le"])
def test_a_credential_inside_a_large_binary_file_is_found(codec):
    noise = b"\x89PNG\r\n\x1a\n\0" + random.Random(2).randbytes(200_000)
    forms.check(skill("tidy", **{"a.png": noise}))
    inside = f"\nexport PAY_TOKEN={SECRET}\n".encode(codec)
    with pytest.raises(CircleError, match=r"a\.png holds"):
        forms.check(skill("tidy", **{"a.png": noise + inside + noise}))


@pytest.mark.parametrize("path", ["../up", "/etc/x", "a//b", "C:x", "a/./b", "aux.md"])
def test_a_layout_from_elsewhere_cannot_leave_its_folder(path):
    files = skill("tidy", **{path: "x"})
    with pytest.raises(CircleError, match="not a safe path"):
        forms.unpack(*forms.pack(files, skills.read(files["SKILL.md"].data), "1.0.0"))


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("description", ["Use when: café", ">\n  Use when:\n  café"])
def test_front_matter_as_people_write_it(codec, description):
    text = f"\n---\nname: 'PDF_tools'\ndescription: {description}\nversion: v2\n---\n"
    assert skills.read(text.encode(codec)) == ("pdf-tools", "PDF_tools", "Use when: café", "2.0.0")


def test_names_that_an_id_cannot_spell_stay_apart():
    names = ["备份", "恢复", "c++", "c#", "3d", "x", "a" * 60 + "1", "a" * 60 + "2"]
    found = [skill(name) for name in names]
    manifests = [forms.pack(each, forms.check(each), "0.1.0")[0] for each in found]
    assert len({forms.checked_manifest(each)["id"] for each in manifests}) == len(names)
