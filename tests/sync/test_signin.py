"""Signing in from a home, staying signed in, and signing out."""

import asyncio
import json
import shutil
import sqlite3
import stat
import sys
import time
from contextlib import closing

import httpx
import keyring
import pytest

from circle_tui.checks.credentials import scan_text
from circle_tui.errors import CircleError
from circle_tui.hub import accounts
from circle_tui.hub.server import Hub, Settings, running
from circle_tui.services.remote import signin, sync
from tests.hub.visitor import Visitor, with_password
from tests.support import HUB_URL, connect, note, paths, settle
from tests.sync.test_transport import Wire, until


@pytest.fixture
def hub(tmp_path):
    """Its clock is `ahead` of the true time."""
    with closing(Hub(tmp_path / "hub", clock=lambda: time.time() + hub.ahead)) as hub:
        hub.ahead = 0
        hub.token = with_password(hub, "me")
        yield hub


async def offered(hub, beginning, name="me", choice="allow"):
    async with await beginning as attempt:
        return await attempt.paste(await Visitor(hub.app).answer(attempt.address, name, choice))


@pytest.fixture
async def signed_in(home, hub):
    Wire(home, hub)
    await signin.connect(home, await offered(hub, signin.begin(home, HUB_URL)))
    await note(home, "/first.md")
    assert await state(home) == "synced"
    return home


async def state(home):
    return (await sync.sync(home)).status.state


def sign_ins(hub):
    with hub.database.reading() as connection:
        users = accounts.users(connection, time.time() + hub.ahead)
    return [grant.label for user in users for grant in user.grants if grant.label]


def revoke_all(hub):
    with hub.database.writing() as connection:
        accounts.revoke(connection, "me", None)


async def code_of(refused):
    with pytest.raises(CircleError) as refusal:
        await refused
    return refusal.value.code


async def test_the_browser_comes_back_and_nothing_is_kept_before_the_yes(home, hub):
    await note(home, "/n.md")
    wire = Wire(home, hub)
    async with await signin.begin(home, HUB_URL, "laptop") as attempt:
        back = await Visitor(hub.app).answer(attempt.address, "me")
        async with httpx.AsyncClient() as browser:
            stale = await browser.get(httpx.URL(back).copy_set_param("state", "earlier"))
            assert (stale.status_code, (await browser.get(back)).status_code) == (400, 200)
        offer = await attempt.wait()
    with pytest.raises(ConnectionRefusedError):
        await asyncio.open_connection("127.0.0.1", httpx.URL(back).port)
    assert "Account: me" in offer.description and "1 note" in offer.description
    assert not {"clients", "sessions", "upload"} & set(wire.routes)
    assert (await state(home), home.tokens.file.exists()) == ("unbound", False)
    assert sign_ins(hub) == ["Circle on laptop"]
    await signin.decline(home, offer)
    assert sign_ins(hub) == []


async def test_a_wrong_paste_can_be_followed_by_the_right_one(home, hub):
    Wire(home, hub)
    async with await signin.begin(home, HUB_URL) as attempt:
        back = await Visitor(hub.app).answer(attempt.address, "me")
        for wrong in ("", "hello", attempt.address, back[:60]):
            assert await code_of(attempt.paste(wrong)) == "bad_paste"
        wrapped = f" '{back[7:80]}\n{back[80:]}'\r\n"
        assert await attempt.paste(wrapped) == await attempt.wait()


async def test_a_denial_is_reported(home, hub):
    Wire(home, hub)
    assert await code_of(offered(hub, signin.begin(home, HUB_URL), choice="deny")) == "denied"


@pytest.mark.parametrize("promised", [True, False])
async def test_an_answer_may_lack_its_issuer_only_if_none_was_promised(home, hub, promised):
    async def promising(route, request, send):
        if route == "oauth-authorization-server":
            named = json.loads(await (await send(request)).aread())
            named["authorization_response_iss_parameter_supported"] = promised
            return httpx.Response(200, json=named)

    wire = Wire(home, hub, promising)
    async with await signin.begin(home, HUB_URL) as attempt:
        back = httpx.URL(await Visitor(hub.app).answer(attempt.address, "me"))
        pasted = attempt.paste(str(back.copy_remove_param("iss")))
        if promised:
            assert await code_of(pasted) == "sign_in_failed"
        else:
            assert "Account: me" in (await pasted).description
    assert ("token" in wire.routes) is not promised
    [registration] = [each for each in wire.requests if each.url.path == "/oauth/register"]
    assert json.loads(registration.content)["application_type"] == "native"


async def test_a_hub_with_only_tokens_says_so(home, tmp_path):
    with closing(Hub(tmp_path / "plain", settings=Settings(capabilities=frozenset()))) as plain:
        Wire(home, plain)
        assert await code_of(signin.begin(home, HUB_URL)) == "no_oauth"


@pytest.mark.parametrize("endpoint", ["registration", "authorization", "token", "revocation"])
async def test_an_endpoint_on_another_origin_is_never_used(home, hub, endpoint):
    async def elsewhere(route, request, send):
        if route == "oauth-authorization-server":
            named = json.loads(await (await send(request)).aread())
            return httpx.Response(200, json=named | {f"{endpoint}_endpoint": "http://127.0.0.1:2/"})

    wire = Wire(home, hub, elsewhere)
    assert await code_of(signin.begin(home, HUB_URL)) == "no_oauth"
    assert {request.url.port for request in wire.requests} == {1}


async def test_an_expired_token_is_refreshed_once_and_kept_privately(signed_in, hub):
    home, before = signed_in, signed_in.tokens.file.read_text()
    hub.ahead = 7200
    wire = Wire(home, hub)
    assert [await state(home), await state(home)] == ["synced", "synced"]
    assert wire.routes == ["state", "token", "state", "state"]
    kept = json.loads(home.tokens.file.read_text())
    assert kept["refresh"] not in before and scan_text(home.tokens.file.read_text())
    [file] = [file for file in home.path.iterdir() if b"circle_" in file.read_bytes()]
    assert (file, stat.S_IMODE(file.stat().st_mode)) == (home.tokens.file, 0o600)


async def test_a_keyring_that_fails_during_a_refresh_loses_nothing(home, hub, monkeypatch):
    ring = {}

    def keep(*key):
        ring[key[:2]] = key[2]

    monkeypatch.setattr(keyring, "set_password", keep)
    monkeypatch.setattr(keyring, "get_password", lambda *key: ring.get(key))
    Wire(home, hub)
    assert await signin.connect(home, await offered(hub, signin.begin(home, HUB_URL))) == ""
    hub.ahead = 7200
    monkeypatch.setattr(keyring, "set_password", lambda *key: None)
    assert "keyring" in (await sync.sync(home)).status.problem
    monkeypatch.setattr(keyring, "set_password", keep)
    assert (await state(home), home.tokens.file.exists()) == ("synced", False)


@pytest.mark.parametrize("fault", ["lost", "busy", "redirect"])
async def test_a_refresh_that_goes_wrong_is_offline_and_mends_itself(signed_in, hub, fault):
    async def spoil(route, request, send):
        if route == "token" and fault == "lost":
            await send(request)
            raise httpx.ReadError("lost")
        if route == "token":
            moved = {"Location": "http://127.0.0.1:2/"}
            return httpx.Response(503 if fault == "busy" else 307, headers=moved)

    hub.ahead = 7200
    wire = Wire(signed_in, hub, spoil)
    assert (await state(signed_in), wire.routes) == ("offline", ["state", "token"])
    Wire(signed_in, hub)
    assert await state(signed_in) == "synced"


async def test_a_token_refused_after_its_refresh_is_not_refreshed_again(signed_in, hub):
    async def refuse(route, request, send):
        return httpx.Response(401) if route == "state" else None

    wire = Wire(signed_in, hub, refuse)
    assert (await state(signed_in), wire.routes) == ("login_required", ["state", "token", "state"])


async def test_processes_that_meet_an_expired_token_together_refresh_once(home, hub):
    app, refused, refreshes, all_refused = hub.app, [], [], asyncio.Event()

    async def together(scope, receive, send):
        if scope["path"] == "/oauth/token":
            refreshes.append(scope)
        if hub.ahead and not all_refused.is_set():
            refused.append(scope)
            if len(refused) == 3:
                all_refused.set()
            await all_refused.wait()
        await app(scope, receive, send)

    hub.app = together
    async with running(hub) as url, asyncio.timeout(120):
        await signin.connect(home, await offered(hub, signin.begin(home, url)))
        assert await state(home) == "synced"
        refreshes.clear()
        hub.ahead = 7200
        command = [sys.executable, "-m", "circle_tui", "--home", home.path, "sync"]
        processes = [await asyncio.create_subprocess_exec(*command) for _n in range(3)]
        assert [await process.wait() for process in processes] == [0, 0, 0]
    assert len(refreshes) == 1


async def test_the_worker_waits_for_a_new_sign_in_and_then_goes_on(signed_in, hub):
    home, looks = signed_in, []

    async def sleep(seconds):
        looks.append(seconds)
        await asyncio.sleep(0.001)

    async def says(wanted):
        return (await sync.status(home)).state == wanted

    async def has_looked():
        return len(looks) > 100

    revoke_all(hub)
    await note(home, "/second.md")
    wire = Wire(home, hub)
    home.world = home.world._replace(sleep=sleep)
    async with asyncio.timeout(60), asyncio.TaskGroup() as group:
        worker = group.create_task(sync.worker(home).run())
        await until(lambda: says("login_required"))
        looks.clear()
        await until(has_looked)
        assert wire.routes == ["state", "token"]
        offer = await offered(hub, signin.begin_again(home))
        assert offer.resumes
        await signin.connect(home, offer)
        await until(lambda: says("synced"))
        worker.cancel()
    assert "clients" not in wire.routes


async def test_signing_in_again_replaces_the_old_sign_in_and_resends_nothing(signed_in, hub):
    await signin.connect(signed_in, await offered(hub, signin.begin_again(signed_in)))
    wire = Wire(signed_in, hub)
    assert (await state(signed_in), wire.routes, len(sign_ins(hub))) == ("synced", ["state"], 1)


async def test_tokens_and_sign_ins_of_one_account_resume_each_other(home, hub):
    await connect(home, hub, hub.token)
    assert await state(home) == "synced"
    for again in (
        lambda: offered(hub, signin.begin_again(home)),
        lambda: signin.probe_again(home, hub.add_token("me")),
    ):
        offer = await again()
        await signin.connect(home, offer)
        assert (offer.resumes, await state(home)) == (True, "synced")


async def test_another_account_gets_nothing_without_a_yes(signed_in, hub, open_machine):
    theirs = await open_machine("theirs")
    await connect(theirs, hub, with_password(hub, "other"))
    revoke_all(hub)
    assert await state(signed_in) == "login_required"
    offer = await offered(hub, signin.begin_again(signed_in), "other")
    assert not offer.resumes and "another account" in offer.description
    assert [await state(signed_in), await state(theirs)] == ["login_required", "synced"]
    assert await paths(theirs) == []
    await signin.connect(signed_in, offer)
    assert [await state(signed_in), await state(theirs)] == ["synced", "synced"]
    assert await paths(theirs) == ["/first.md"]


async def test_disconnecting_revokes_a_sign_in_but_not_a_shared_token(signed_in, hub):
    assert await signin.disconnect(signed_in) == ""
    assert (sign_ins(hub), signed_in.tokens.file.exists()) == ([], False)
    for _twice in range(2):
        await connect(signed_in, hub, hub.token)
        assert (await state(signed_in), await signin.disconnect(signed_in)) == ("synced", "")


async def test_disconnecting_works_offline_and_says_what_was_left(signed_in, hub):
    async def away(route, request, send):
        raise httpx.ConnectError("away")

    Wire(signed_in, hub, away)
    assert "did not revoke" in await signin.disconnect(signed_in)
    assert (await state(signed_in), signed_in.tokens.file.exists()) == ("unbound", False)


async def test_a_hub_restored_to_before_the_sign_in_is_refilled_after_a_new_one(
    home, hub, tmp_path, open_machine
):
    with closing(sqlite3.connect(tmp_path / "hub/hub.sqlite3")) as live:
        live.execute("VACUUM INTO ?", [str(tmp_path / "backup.sqlite3")])
    Wire(home, hub)
    await signin.connect(home, await offered(hub, signin.begin(home, HUB_URL)))
    await note(home, "/today.md")
    assert await state(home) == "synced"
    url = f"sqlite:///{tmp_path / 'backup.sqlite3'}"
    with closing(Hub(tmp_path / "restored", database=url)) as restored:
        Wire(home, restored)
        assert await state(home) == "login_required"
        offer = await offered(restored, signin.begin_again(home))
        await signin.connect(home, offer)
        assert (offer.resumes, await state(home)) == (True, "synced")
        other = await open_machine("other")
        await connect(other, restored, hub.token)
        assert (await state(other), await paths(other)) == ("synced", ["/today.md"])


async def test_signing_in_again_does_not_by_itself_say_synced(signed_in, hub, open_machine):
    other = await open_machine("other")
    await connect(other, hub, hub.token)
    await note(other, "/theirs.md")
    assert await state(other) == "synced"
    before = await sync.status(signed_in)
    await signin.connect(signed_in, await offered(hub, signin.begin_again(signed_in)))
    assert await sync.status(signed_in) == before._replace(state="pending")
    assert (await state(signed_in), await paths(signed_in)) == (
        "synced",
        ["/first.md", "/theirs.md"],
    )


async def test_a_copy_of_a_signed_in_home_needs_one_sign_in_in_each(
    signed_in, hub, tmp_path, open_machine
):
    shutil.copytree(signed_in.path, tmp_path / "copy")
    homes = signed_in, await open_machine("copy")
    Wire(homes[1], hub)
    for states in (["synced"] * 2, ["login_required"] * 2):
        hub.ahead += 7200
        assert [await state(home) for home in homes] == states
    for n, home in enumerate(homes):
        await note(home, f"/{n}.md")
        offer = await offered(hub, signin.begin_again(home))
        assert offer.resumes
        await signin.connect(home, offer)
    for _refresh in range(2):
        hub.ahead += 7200
        assert await settle(*homes) == ["synced"] * 2
    assert [await paths(home) for home in homes] == [["/0.md", "/1.md", "/first.md"]] * 2


@pytest.mark.parametrize("token", ["tök", "two words", "two\nlines"])
async def test_a_mistyped_token_in_the_environment_is_named(signed_in, hub, monkeypatch, token):
    wire = Wire(signed_in, hub)
    monkeypatch.setenv("CIRCLE_TOKEN", token)
    status = (await sync.sync(signed_in)).status
    assert (status.state, wire.routes) == ("login_required", [])
    assert "CIRCLE_TOKEN" in status.problem and token not in status.problem


async def test_a_refused_token_in_the_environment_is_named(signed_in, monkeypatch):
    monkeypatch.setenv("CIRCLE_TOKEN", "wrong")
    status = (await sync.sync(signed_in)).status
    assert status.state == "login_required" and "CIRCLE_TOKEN" in status.next
