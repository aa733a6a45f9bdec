"""A person at the Hub's sign-in pages, without a browser."""

import re

import httpx

from circle_tui.hub import passwords

PASSWORD = "correct horse battery"


def with_password(hub, name):
    token = hub.add_user(name)
    passwords.change(hub.database, name, PASSWORD)
    return token


class Visitor:
    """With no `app`, it visits over the network."""

    def __init__(self, app=None, coming_from="127.0.0.1"):
        transport = app and httpx.ASGITransport(app, client=(coming_from, 1))
        self.http = httpx.AsyncClient(transport=transport, verify=False)

    async def submit(self, page, **fields):
        hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text))
        return await self.http.post(page.url, data=hidden | fields)

    async def sign_in(self, address, name, password=PASSWORD):
        return await self.submit(await self.http.get(address), name=name, password=password)

    async def answer(self, address, name, choice="allow"):
        """The address that the browser is sent to in the end."""
        async with self.http:
            page = await self.sign_in(address, name)
            return (await self.submit(page, choice=choice)).headers["location"]
