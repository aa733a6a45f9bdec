"""What an account's owner does in a browser to confirm a purge."""

import re

import httpx

from circle_tui.hub import passwords

PASSWORD = "correct horse battery"


def set_password(hub, name):
    passwords.change(hub.database, name, PASSWORD)


def browser(hub):
    return httpx.AsyncClient(transport=httpx.ASGITransport(hub.app))


async def confirm(hub, url, name, password=PASSWORD):
    async with browser(hub) as tab:
        [key] = re.findall('name="form_key" value="(.*?)"', (await tab.get(url)).text)
        return await tab.post(url, data={"form_key": key, "name": name, "password": password})
