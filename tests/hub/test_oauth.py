"""Signing in, as any OAuth client and any browser meet it."""

import asyncio
from contextlib import closing

import httpx
import pytest

from circle_tui.format import oauth, wire
from circle_tui.hub import accounts, passwords
from circle_tui.hub.server import Hub
from tests.hub.support import ok
from tests.hub.visitor import PASSWORD, Visitor, with_password

ORIGIN = "http://127.0.0.1"
BACK = "http://127.0.0.1:5/back"
# The example of RFC 7636, appendix B.
VERIFIER = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
CHALLENGE = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"


class Program:
    def __init__(self, site):
        self.site = site
        self.http = httpx.AsyncClient(transport=httpx.ASGITransport(site), base_url=ORIGIN)

    async def register(self, name="A program", uri="http://127.0.0.1/back"):
        body = {"client_name": name, "redirect_uris": [uri]}
        response = await self.http.post("/oauth/register", json=body)
        self.id = response.json().get("client_id")
        return response

    def address(self, **changed):
        query = {
            "response_type": "code",
            "client_id": self.id,
            "redirect_uri": BACK,
            "state": "a&b c",
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
            "resource": f"{ORIGIN}/mcp",
        }
        return httpx.URL(f"{ORIGIN}/oauth/authorize", params=query | changed)

    async def code(self):
        return httpx.URL(await Visitor(self.site).answer(self.address(), "ann")).params["code"]

    async def token(self, **sent):
        return await self.http.post("/oauth/token", data={"client_id": self.id} | sent)

    async def redeem(self, code, **changed):
        sent = {"code": code, "code_verifier": VERIFIER, "redirect_uri": BACK} | changed
        return await self.token(grant_type="authorization_code", **sent)

    async def signed_in(self):
        return ok(await self.redeem(await self.code()))

    async def refresh(self, issued):
        return await self.token(grant_type="refresh_token", refresh_token=issued["refresh_token"])

    async def works(self, token):
        headers = {"Authorization": f"Bearer {token}"}
        return (await self.http.get(f"{wire.BASE}/state", headers=headers)).status_code == 200


@pytest.fixture
async def program(site):
    site.tokens["ann"] = with_password(site.hub, "ann")
    program = Program(site)
    assert (await program.register()).status_code == 201
    return program


def error(response):
    assert response.status_code == 400
    return response.json()["error"]


async def test_the_metadata_is_as_the_protocol_says(program):
    assert ok(await program.http.get(oauth.RESOURCE_METADATA)) == {
        "resource": f"{ORIGIN}/mcp",
        "authorization_servers": [ORIGIN],
        "bearer_methods_supported": ["header"],
    }
    server = ok(await program.http.get(oauth.SERVER_METADATA))
    assert {url for name, url in server.items() if name.endswith("_endpoint")} == {
        f"{ORIGIN}/oauth/{name}" for name in ("register", "authorize", "token", "revoke")
    }


async def test_a_sign_in_opens_the_account_and_leaves_no_secret_on_disk(site, program):
    back = httpx.URL(await Visitor(site).answer(program.address(), " ann "))
    assert str(back).startswith(BACK + "?")
    assert (back.params["state"], back.params["iss"]) == ("a&b c", ORIGIN)
    issued = ok(await program.redeem(back.params["code"]))
    assert issued["circle_account"]["name"] == "ann"
    secrets = [issued["access_token"], issued["refresh_token"], back.params["code"], PASSWORD]
    assert [await program.works(secret) for secret in secrets[:3]] == [True, False, False]
    stored = b"".join(file.read_bytes() for file in site.data.iterdir())
    assert not any(secret.encode() in stored for secret in secrets)


async def test_each_step_may_reach_another_process(site, program):
    visitor = Visitor(site)
    page = await visitor.http.get(program.address())
    site.restart()
    page = await visitor.submit(page, name="ann", password=PASSWORD)
    site.restart()
    back = httpx.URL((await visitor.submit(page, choice="allow")).headers["location"])
    site.restart()
    assert await program.works(ok(await program.redeem(back.params["code"]))["access_token"])


@pytest.mark.parametrize(
    "changed", [{"code_verifier": "x" * 43}, {"redirect_uri": BACK + "2"}, {"client_id": "other"}]
)
async def test_a_code_is_for_the_program_that_asked(program, changed):
    code = await program.code()
    assert error(await program.redeem(code, **changed)) == "invalid_grant"
    ok(await program.redeem(code))


async def test_a_code_works_once_and_not_for_long(site, program):
    code, late = await program.code(), await program.code()
    issued = ok(await program.redeem(code))
    assert error(await program.redeem(code)) == "invalid_grant"
    assert not await program.works(issued["access_token"])
    site.now += 601
    assert error(await program.redeem(late)) == "invalid_grant"


async def test_nothing_is_granted_before_allow_and_a_second_click_does_no_harm(site, program):
    visitor = Visitor(site)
    page = await visitor.sign_in(program.address(), "ann")
    ticket = page.text.split('name="ticket" value="')[1].split('"')[0]
    assert error(await program.redeem(ticket)) == "invalid_grant"
    first, second = [(await visitor.submit(page, choice="allow")) for _click in range(2)]
    assert first.headers["location"] == second.headers["location"]
    ok(await program.redeem(httpx.URL(first.headers["location"]).params["code"]))


async def test_denying_grants_nothing(site, program):
    back = httpx.URL(await Visitor(site).answer(program.address(), "ann", "deny"))
    assert (back.params["error"], "code" in back.params) == ("access_denied", False)
    assert site.sql("SELECT 1 FROM grants WHERE client IS NOT NULL") == []


async def test_refresh_tokens_rotate_and_a_spent_one_ends_the_sign_in(site, program):
    first = await program.signed_in()
    site.now += 3601
    assert not await program.works(first["access_token"])
    third = ok(await program.refresh(ok(await program.refresh(first))))
    assert await program.works(third["access_token"])
    assert error(await program.refresh(first)) == "invalid_grant"
    assert not await program.works(third["access_token"])
    assert error(await program.refresh(third)) == "invalid_grant"


async def test_a_refresh_can_be_repeated_but_only_one_answer_lives(program):
    first = await program.signed_in()
    lost, kept = ok(await program.refresh(first)), ok(await program.refresh(first))
    kept = ok(await program.refresh(kept))
    assert error(await program.refresh(lost)) == "invalid_grant"
    assert not await program.works(kept["access_token"])


async def test_an_unused_sign_in_lapses_and_is_cleared_away(site, program):
    old = await program.signed_in()
    site.now += 91 * 86_400
    assert error(await program.refresh(old)) == "invalid_grant"
    await program.signed_in()
    assert len(site.sql("SELECT 1 FROM grants")) == 2
    assert await program.works(site.tokens["ann"])


@pytest.mark.parametrize("kind", ["access_token", "refresh_token"])
async def test_revoking_either_token_ends_that_sign_in_alone(site, program, kind):
    ended, other = await program.signed_in(), await program.signed_in()
    for token in (ended[kind], site.tokens["ann"], "unknown"):
        ok(await program.http.post("/oauth/revoke", data={"token": token, "client_id": program.id}))
    tokens = ended["access_token"], other["access_token"], site.tokens["ann"]
    assert [await program.works(token) for token in tokens] == [False, True, True]
    assert error(await program.refresh(ended)) == "invalid_grant"


async def test_a_new_password_ends_sign_ins_and_revoking_ends_tokens_too(site, program):
    issued, others = await program.signed_in(), site.hub.add_user("bob")
    assert passwords.change(site.hub.database, "ann", "another long one") == 1
    assert not await program.works(issued["access_token"])
    assert await program.works(site.tokens["ann"])
    with site.hub.database.writing() as connection:
        accounts.revoke(connection, "ann", None)
    assert [await program.works(site.tokens["ann"]), await program.works(others)] == [False, True]


@pytest.mark.parametrize(
    "uri", ["https://app.example/", "http://127.0.0.1.example/", "http://127.0.0.1/#a", "app:/"]
)
async def test_only_loopback_can_be_registered(program, uri):
    assert error(await program.register(uri=uri)) == "invalid_redirect_uri"


@pytest.mark.parametrize(
    "changed", [{"client_id": "cut"}, {"client_id": "é"}, {"redirect_uri": BACK + "/else"}]
)
async def test_an_unknown_client_or_address_is_not_redirected_to(program, changed):
    page = await program.http.get(program.address(**changed))
    assert (page.status_code, "incomplete or altered" in page.text) == (400, True)


@pytest.mark.parametrize(
    ("changed", "code"),
    [
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge": ""}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"resource": "http://127.0.0.1:2/mcp"}, "invalid_target"),
    ],
)
async def test_a_request_outside_oauth_2_1_goes_back_with_an_error(program, changed, code):
    response = await program.http.get(program.address(**changed))
    assert httpx.URL(response.headers["location"]).params["error"] == code


async def test_malformed_requests_get_oauth_errors(program):
    post = program.http.post
    assert error(await post("/oauth/register", content=b"[\xff")) == "invalid_client_metadata"
    assert error(await program.token(grant_type="password")) == "unsupported_grant_type"
    assert error(await post("/oauth/token", content="code=1&code=2")) == "invalid_request"
    assert error(await post("/oauth/revoke")) == "invalid_request"
    assert (await post("/oauth/token", content="a" * 20_000)).status_code == 413


async def test_a_form_needs_its_cookie_and_the_hubs_origin(site, program):
    visitor = Visitor(site)
    page = await visitor.http.get(program.address())
    right = {"name": "ann", "password": PASSWORD}
    assert (await Visitor(site).submit(page, **right)).status_code == 403
    assert (await visitor.submit(page, form_key="é", **right)).status_code == 403
    assert (await visitor.submit(page, **right)).status_code == 200
    visitor.http.headers["Origin"] = "http://127.0.0.1:2"
    assert (await visitor.submit(page, **right)).status_code == 403


async def test_unknown_names_look_like_wrong_passwords(site, program):
    site.hub.add_user("passwordless")
    for name, password in [("ann", "wrong"), ("nobody", PASSWORD), ("passwordless", "")]:
        page = await Visitor(site).sign_in(program.address(), name, password)
        assert (page.status_code, "name or the password is wrong" in page.text) == (403, True)


async def test_guesses_are_limited_across_processes_without_shutting_the_owner_out(site, program):
    async def guess(app, password, coming_from="127.0.0.2"):
        page = await Visitor(app, coming_from).sign_in(program.address(), "ann", password)
        return page.status_code

    with closing(Hub(site.data, database=site.database, clock=lambda: site.now)) as second:
        guesses = await asyncio.gather(*(guess(app, "wrong") for app in [site, second.app] * 6))
    assert sorted(guesses) == [403] * 5 + [429] * 7
    assert await guess(site, PASSWORD) == 429
    assert await guess(site, PASSWORD, "127.0.0.3") == 200
    site.now += passwords.WINDOW_SECONDS
    assert await guess(site, PASSWORD) == 200


@pytest.mark.parametrize(
    ("allowed", "name", "address"), [(30, "name{}", "here"), (50, "ann", "place{}")]
)
def test_many_names_from_one_place_or_one_name_from_many(site, allowed, name, address):
    def guess(n):
        return passwords.check(site.hub.database, name.format(n), "x", address.format(n), site.now)

    assert [guess(n) for n in range(allowed)] == [None] * allowed
    with pytest.raises(passwords.TooManyAttempts):
        guess(allowed)


def test_a_password_is_the_same_however_its_accents_are_typed(site):
    site.hub.add_user("zo\u00eb")
    passwords.change(site.hub.database, "zo\u00eb", "cr\u00e8me fra\u00eeche")
    assert passwords.check(site.hub.database, "zoe\u0308", "cre\u0300me frai\u0302che", "", 0)
