"""Random keys, clicks, pastes and resizes over the demo: `make monkey ARGS="--seeds 0:50"`.

A seed fails if the app crashes or hangs, or if an item changes without a yes. It fences its own
process in for good, so it is never imported into another.
"""

import argparse
import asyncio
import gc
import os
import random
import sys
import tempfile
import traceback
from collections import Counter
from contextlib import closing
from pathlib import Path

CODE = [Path(__file__).parents[1], sys.prefix, sys.base_prefix, "/usr/share/zoneinfo"]
WRITES = {"os.mkdir", "os.remove", "os.rmdir", "os.chmod", "os.utime", "os.truncate"}
WRITES |= {"os.rename", "os.link", "os.symlink", "shutil.rmtree", "sqlite3.connect"}
BARRED = ("subprocess.", "os.exec", "os.fork", "os.posix_spawn", "os.system", "os.kill")
BARRED += ("webbrowser.", "socket.connect", "socket.send", "socket.getaddr", "socket.gethostby")

MOVES = ["up", "down", "down", "left", "right", "tab", "shift+tab", "enter", "enter", "enter"]
MOVES += ["escape", "escape", "home", "end", "pageup", "pagedown", "backspace", "delete", "ctrl+s"]
LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEHMNRSUY0123456789 *+-?,[]会"
# None is an absolute path or climbs out of a folder.
TEXTS = [
    "[/b] draft",
    "list[int]",
    "会议记录 🙂 notes",
    "a\x1b[31mb",
    "one\r\ntwo\n",
    "{0} %s",
    "'\"(",
]
TEXTS += ["staging", "Runbooks", "x" * 400, "0", "-1", " ", "http://127.0.0.1:1"]
SIZES = [(110, 24), (120, 32), (80, 24), (80, 24), (110, 12), (40, 40), (30, 8), (5, 3), (1, 1)]


def fence(box):
    """From here on, this process writes only in `box`, and reads only that and code."""
    os.environ.clear()
    os.environ.update(HOME=box, TMPDIR=box, PATH="", LANGUAGE="en", CIRCLE_MEANING="off")
    os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    os.environ["TEXTUAL_FPS"] = "5"  # painting is most of the cost
    tempfile.tempdir, sys.dont_write_bytecode = box, True
    os.chdir(box)
    readable = [box, *map(os.path.realpath, CODE)]

    def check(path, folders):
        if isinstance(path, str | bytes | os.PathLike):
            real = os.path.realpath(os.fsdecode(path).removeprefix("file:")) + os.sep
            if not any(real.startswith(folder + os.sep) for folder in folders):
                raise PermissionError(13, "Outside the test's folder", path)

    def audit(event, arguments):
        if event == "open":
            writing = arguments[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT)
            check(arguments[0], [box] if writing else readable)
        elif event in ("os.scandir", "os.listdir"):
            check(arguments[0], readable)
        elif event in WRITES:
            for path in arguments[:2]:
                check(path, [box])
        elif event.startswith(BARRED):
            raise PermissionError(13, f"No {event} in this test")

    sys.addaudithook(audit)


def watched_app(home, seen):
    from textual import events
    from textual.app import App

    from circle_tui.screens.app import CircleApp
    from circle_tui.screens.dialogs.form import Form
    from circle_tui.screens.dialogs.progress import Progress
    from circle_tui.screens.dialogs.questions import Confirm, Danger, Discard
    from circle_tui.screens.pages.review import ReviewPage
    from tests.support import all_heads

    class Watcher(App):
        """Sees each key as it is delivered, with the screen that it is delivered to."""

        agreed, heads = False, None

        async def on_event(self, event):
            if isinstance(event, events.Key) and not event.is_forwarded:
                if not isinstance(self.screen, Progress):  # the last key's work goes on
                    await self.check_heads()
                    self.agreed = agrees(self.screen, event.key)
                seen[type(self.screen).__name__] += 1
            await super().on_event(event)

        async def check_heads(self):
            before, self.heads = self.heads, await all_heads(home)
            if before and before != self.heads:
                assert self.agreed, "an item changed without a yes"
                seen["writes"] += 1

    def agrees(screen, key):
        if isinstance(screen, Form):  # an import has no preview: naming its folder is the yes
            return screen.heading == "Import" and key in ("enter", "ctrl+s")
        if isinstance(screen, Confirm):
            return key in ("y", "enter") and not isinstance(screen, Discard)
        return (type(screen), key) in [(Danger, "Y"), (ReviewPage, "a")]

    class Watched(CircleApp, Watcher):
        def exit(self, *_arguments, **_options):
            pass

        async def ask(self, dialog):
            answer = await super().ask(dialog)
            from_palette = getattr(answer, "action", None) == "approve"
            self.agreed |= from_palette or str(answer).startswith("/knowledge import ")
            return answer

    return Watched(home, demo=True)


def moves(app, chance):
    """What a person does next, as events."""
    from textual import events
    from textual.geometry import Size
    from textual.keys import _character_to_key, key_to_character
    from textual.widgets import Input, TextArea

    from circle_tui.screens.commands import COMMANDS

    def key(name):
        if len(name) == 1:
            return events.Key(_character_to_key(name), name)
        return events.Key(name, key_to_character(name))

    roll, in_field = chance.random(), isinstance(app.focused, Input | TextArea)
    if roll < 0.02:
        size = Size(*chance.choice(SIZES))
        app._driver._size = tuple(size)
        return [events.Resize(size, size)]
    if roll < 0.09:
        x, y = chance.randrange(app.size.width), chance.randrange(app.size.height)
        y = chance.choice([y, y, y, 0, app.size.height - 1])
        click = [events.MouseMove, events.MouseDown, events.MouseUp]
        kinds = chance.choice([click, click, click, [events.MouseScrollDown]])
        return [kind(None, x, y, 0, 0, 1, False, False, False, x, y) for kind in kinds]
    if roll < (0.25 if in_field else 0.1):
        return [events.Paste(chance.choice(TEXTS))]
    if roll < 0.15 and len(app.screen_stack) == 1:
        line = f"{chance.choice(sorted(COMMANDS))} {chance.choice(['', '', chance.choice(TEXTS)])}"
        return [key("ctrl+p"), events.Paste(line), key("enter")]
    if roll < 0.55:
        bound = [name for name, on in app.screen.active_bindings.items() if on.node is not app]
        return [key(chance.choice(sorted(bound) or ["escape"]))]
    if roll < 0.65:
        return [key(chance.choice(sorted(app._bindings.key_to_bindings)))]
    return [key(chance.choice(MOVES if roll < 0.85 else LETTERS))]


async def settled(app):
    """Also returns on a crash, after which nothing settles."""
    for _again in range(2):  # a click on a hint sends its key
        waiting = asyncio.create_task(app.settled())
        async with asyncio.timeout(60):
            while not (waiting.done() or app._exception):
                await asyncio.wait([waiting], timeout=0.1)
    if not app._exception:
        app.screen._compositor.render_strips()


async def play(seed, steps, folder, seen):
    import httpx

    from circle_tui.hub.server import Hub
    from circle_tui.services import demo
    from circle_tui.services.home import open_home
    from tests.support import HUB_URL, repository

    os.chdir(repository(folder / "shop", files={"Runbooks/a.md": "# A\n", "staging": "text\n"}))
    chance = random.Random(seed)
    with closing(Hub(folder / "hub")) as hub:
        async with open_home(folder / "laptop") as home, open_home(folder / "desktop") as other:
            for each in (home, other):  # whatever address is typed, this Hub gets the request
                each.world = each.world._replace(transport=httpx.ASGITransport(hub.app))
            await demo.stage(home, other, HUB_URL, hub.add_user("me"))
            app, trail = watched_app(home, seen), []
            async with app.run_test(size=SIZES[0]):
                try:
                    await settled(app)
                    while len(trail) < steps and app.is_running and not app._exception:
                        for _hurried in range(chance.choice([1, 3, 8, 20])):
                            for event in moves(app, chance):
                                trail.append(f"{type(app.screen).__name__} {event!r:.60}")
                                app.post_message(event)
                        await settled(app)
                    await app.check_heads()
                finally:
                    seen["events"] += len(trail)
                    if sys.exc_info()[0] or app._exception:
                        print(*trail[-24:], sep="\n")
                    app.workers.cancel_all()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", default="0:20", help="FIRST:END")
    parser.add_argument("--steps", type=int, default=2000)
    asked, seen, failed = parser.parse_args(), Counter(), []
    gc.set_threshold(50_000)
    with tempfile.TemporaryDirectory() as made:
        fence(box := os.path.realpath(made))
        for seed in range(*map(int, asked.seeds.split(":"))):
            try:
                asyncio.run(play(seed, asked.steps, Path(box, str(seed)), seen))
            except Exception as error:  # noqa: BLE001 (any crash fails its seed, and no other)
                traceback.print_exception(getattr(error, "error", error), limit=-7, file=sys.stdout)
                print(f"seed {seed} failed", flush=True)
                failed.append(seed)
            else:
                print(f"seed {seed} passed", flush=True)
        os.chdir(box)
    print(f"{seen.pop('events', 0)} events, {seen.pop('writes', 0)} writes, {len(seen)} screens")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
