"""One seed: work on several devices while things go wrong, then healing, then the checks."""

import asyncio
import random
import shutil
import tempfile
import uuid
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from circle_tui.errors import CircleError
from circle_tui.services import changes
from circle_tui.services.knowledge import conflicts, memory
from circle_tui.services.remote import modes, signin, sync
from circle_tui.store import changes as stored_changes
from circle_tui.store import items
from circle_tui.store.db import StoreFailure
from circle_tui.sync.lease import EXPIRY_SECONDS, LeaseLost
from tests.simulation import invariants
from tests.simulation.machines import Clock, Crash, Device, Loop, Process
from tests.simulation.network import FAULTS, OURS, PLAIN, Network, Site, scratch
from tests.simulation.person import Person
from tests.support import HUB_URL

YEAR = 365 * 86_400
HEALING_ROUNDS = 6
MOST_CONFLICTS = 50
# In virtual seconds. A story that is still going by then never ends.
DEADLINE = 20_000

_ANY_CONFLICT = f"SELECT 1 FROM items i WHERE {items.TO_SETTLE}"


def play(seed, tell=lambda line: None):
    """Raises if an invariant breaks. Returns how often each thing happened."""
    chance = random.Random(seed)
    ids = random.Random(chance.random())
    with (
        tempfile.TemporaryDirectory(dir=scratch().name) as folder,
        patch.object(uuid, "uuid4", lambda: uuid.UUID(int=ids.getrandbits(128), version=4)),
        patch.object(stored_changes, "time", SimpleNamespace(time=Clock())),
        asyncio.Runner(loop_factory=Loop) as runner,
    ):
        story = Story(chance, Path(folder), tell)
        runner.run(asyncio.wait_for(story.run(), DEADLINE))
    return story.seen


class Story:
    def __init__(self, chance, folder, tell):
        self.seen = Counter()
        self._chance = chance
        self._folder = folder
        self._tell = tell
        self._site = Site(PLAIN if chance.random() < 0.2 else OURS)
        self._network = Network(self._site, chance, self.seen)
        self._person = Person(chance)
        self._devices = []
        self._saved = []
        self._syncs = []
        self._hub_backup = self._home_backup = None

    async def run(self):
        chance = self._chance
        for _ in range(chance.choice([3, 3, 3, 4])):
            await self._connect(self._add_device())
        if chance.random() < 0.7:  # otherwise they first meet amid the faults
            await self.work(self._devices[0], self._person.new_folder)
            for _ in range(4):
                await self.work(self._devices[0])
            for device in self._devices:
                await sync.sync(self._home(device))

        self._network.faults = chance.sample(FAULTS, chance.randint(1, len(FAULTS)))
        self._network.rate = chance.choice([0.02, 0.05, 0.15])
        rare = [
            self.wrong_clock,
            self.switch_mode,
            self.back_up_or_restore_hub,
            self.back_up_or_copy_home,
        ]
        events = 12 * [self.work] + 6 * [self.sync] + [self.take_over]
        events += 2 * [event for event in rare if chance.random() < 0.3]
        events += [self.cross_moves] if chance.random() < 0.3 else []
        for _ in range(chance.randint(20, 40)):
            await chance.choice(events)(chance.choice(self._devices))
            await asyncio.sleep(chance.choice([0, 0.1, 0.5, 3]))

        self._network.heal()
        await asyncio.gather(*self._syncs)
        await self._heal()
        await self._check()

    async def work(self, device, action=None):
        home = self._home(device)
        try:
            name, change = await self._person.plan(home, action)
            await asyncio.sleep(self._chance.choice([0, 0, 0.5]))  # a sync may come in between
            await self._save(device, name, change)
        except StoreFailure:
            raise
        except CircleError as refusal:
            self._note(device, "refused", refusal.code)

    async def sync(self, device, mishap=None):
        """In the background, so that it can overlap with work and with other syncs."""
        if not mishap and self._chance.random() < 0.25:
            mishap = self._at_some_step(self._crash)

        async def run():
            self._tell(f"{device.path.name} starts to sync")
            with suppress(Crash, LeaseLost):
                status = (await sync.sync(self._home(device, mishap))).status
                self._note(device, "sync", f"{status.state} {status.problem}")

        self._syncs.append(asyncio.create_task(run()))
        await asyncio.wait(self._syncs[-1:], timeout=self._chance.choice([0, 0.3, 10]))
        # A person who sees a conflict often settles it at once.
        if self._chance.random() < 0.6 and device.db.value(_ANY_CONFLICT):
            await self.work(device, self._person.resolve)

    async def cross_moves(self, device):
        """Chance alone seldom puts two folders each inside the other."""
        other = self._chance.choice(self._devices)
        await self.work(device, self._person.move_first_into_last)
        await self.work(other, self._person.move_last_into_first)

    async def take_over(self, device):
        """A process freezes for longer than its lease lasts, and wakes after another took it."""

        def freeze(process):
            pause = EXPIRY_SECONDS + self._chance.uniform(1, 5)
            process.frozen_until = asyncio.get_running_loop().time() + pause
            self._note(device, "frozen")

        await self.work(device)
        await self.sync(device, self._at_some_step(freeze))
        await asyncio.sleep(EXPIRY_SECONDS)
        await self.work(device)
        await self.sync(device)

    async def switch_mode(self, device):
        """Over the faulty network too. The other devices are asked only later, if at all."""
        home = self._home(device)
        try:
            standing = await modes.current(home)
            if standing.agreed:
                purge = await modes.go_local(home, await modes.impact(home))
                self._note(device, "went local", purge.stage)
            else:
                await modes.go_hub(home, await modes.offer(home))
                self._note(device, "agreed to upload")
        except StoreFailure:
            raise
        except CircleError as refusal:
            self._note(device, "mode kept", refusal.code)

    async def wrong_clock(self, device):
        clock = self._chance.choice([device.clock, device.clock, self._site.clock])
        clock.error = self._chance.choice([-YEAR, -60, 60, YEAR])
        self._note(device, "wrong clock")

    async def back_up_or_restore_hub(self, device):
        if self._hub_backup:
            self._site.restore(self._hub_backup)
            self._note(device, "hub restored")
        self._hub_backup = None if self._hub_backup else self._site.backup()

    async def back_up_or_copy_home(self, device):
        """The copy starts from an earlier moment, while the home it was taken from lives on."""
        if not self._home_backup:
            files = self._folder / "backup"
            shutil.copytree(device.path, files, dirs_exist_ok=True)
            self._home_backup = files, device.connection.serialize()
            self._tell(f"{device.path.name} is backed up")
        elif len(self._devices) < 5:
            (files, image), self._home_backup = self._home_backup, None
            copy = self._add_device(image)
            shutil.copytree(files, copy.path, dirs_exist_ok=True)
            self._note(copy, "home copied")

    async def _heal(self):
        """The person does only what Circle asks for. Conflicts may stay."""
        for n in range(HEALING_ROUNDS):
            for device in self._devices:
                status = (await sync.sync(self._home(device))).status
                self._tell(f"{device.path.name} heals: {status.state} {status.problem}")
                if status.state in ("local_only", "paused") and await self._is_asked(device):
                    home = self._home(device)
                    await modes.go_hub(home, await modes.offer(home))
                if "passes the limits" in str(device.db.column("SELECT reason FROM set_aside")):
                    await self._make_room(device)
                if n and invariants.settled(self._devices):
                    return

    async def _is_asked(self, device):
        return not (await modes.current(self._home(device))).agreed

    async def _make_room(self, device):
        home = self._home(device)
        for item in items.select(device.db, f"{items.IS_MEMORY} AND live"):
            if len(item.heads) > 1:
                change = await conflicts.keep(home, item, 1)
                await self._save(device, "make room", memory.disabled(change) or change)
            else:
                change = await memory.switch(home, item.id, enabled=False)
                await self._save(device, "make room", change)

    async def _check(self):
        invariants.all_agree(self._devices, self._site.heads())
        invariants.nothing_is_lost(self._saved)
        for device in self._devices:
            home = self._home(device)
            await invariants.is_at_rest(home, device, self._network)
        await self._settle_conflicts(device)
        await invariants.is_sound(home)
        undone = "SELECT count(*) FROM activity WHERE topic = 'repair'"
        self.seen["crossed moves"] += sum(device.db.value(undone) for device in self._devices)

    async def _settle_conflicts(self, device):
        """Whatever conflicts are left, the offered remedies end them, and the Hub accepts that."""
        home = self._home(device)
        for _ in range(MOST_CONFLICTS):
            waiting = await conflicts.waiting(home)
            if not waiting:
                break
            await self._try_remedies(device, self._chance.sample(waiting, len(waiting)))
        status = (await sync.sync(home)).status
        assert status.state == "synced", f"settling every conflict left {status}"

    async def _try_remedies(self, device, waiting):
        home, refusals = self._home(device), []
        for item in waiting:
            versions = range(1, len((await conflicts.get(home, item.id)).versions) + 1)
            remedies = [conflicts.take_merge, *(partial(conflicts.keep, n=n) for n in versions)]
            for remedy in self._chance.sample(remedies, len(remedies)):
                try:
                    return await self._save(
                        device, f"settled {item.conflict}", await remedy(home, item)
                    )
                except CircleError as refusal:
                    refusals.append(f"{item.conflict} {item.kind}: {refusal.code}")
        raise AssertionError(f"no remedy works: {refusals}")

    async def _save(self, device, action, change):
        def commit(db):
            # What is stored may differ from the plan, by reissued ids and re-anchored entries.
            whole = stored_changes.completed(db, change)
            changes.commit(db, change)
            return [edit.revision for edit in whole.edits], db

        revisions, db = await self._home(device).store.write(commit)
        self._saved += [invariants.Saved.of(device, db, new) for new in revisions]
        if revisions:
            self._note(device, action, "; ".join(map(_brief, revisions)))

    async def _connect(self, device):
        home = self._home(device)
        offer = await signin.probe(home, HUB_URL, self._site.token, device.path.name)
        await signin.connect(home, offer)

    def _add_device(self, image=None):
        device = Device(self._folder / "ABCDE"[len(self._devices)], image)
        device.path.mkdir()
        self._devices.append(device)
        return device

    def _home(self, device, mishap=None):
        return Process(device, self._chance, self._network.connect, mishap).home

    def _at_some_step(self, mishap):
        steps = iter(range(self._chance.randrange(60), -(10**9), -1))
        return lambda process: next(steps) or mishap(process)

    def _crash(self, process):
        process.dead = True
        self._note(process.device, "crash")

    def _note(self, device, what, detail=""):
        self.seen[what] += 1
        self._tell(f"{device.path.name} {what} {detail}")


def _brief(new):
    return f"{new.kind.name} {new.item_id[:4]}@{new.id[:4]} {new.name[:8]} in {new.folder!s:.4}"
