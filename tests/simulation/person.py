"""What a person does on a device. Each action plans a change through the real services.

Names are few, so that devices often make, move and delete the same things.
"""

from circle_tui.format.memory import MAX_DOCUMENT_BYTES
from circle_tui.services.knowledge import browse, conflicts, edits, entries, memory, trash
from circle_tui.store import items

FOLDERS = ["/", "/a", "/b", "/a/c", "/b/c"]
NAMES = ["a", "b", "c"]
LINES = ["The port is 80.", "Backups run nightly.", "Deploys need a review."]


class Person:
    def __init__(self, chance):
        self._chance = chance
        self._written = 0
        self._wordy = chance.random() < 0.15
        actions = [
            *(
                self.new_note,
                self.new_folder,
                self.cite,
                self.cite,
                self.remember,
                self.switch_memory,
            ),
            *(self.edit, self.edit, self.move, self.move_folder, self.rename),
            *(self.delete, self.restore, self.resolve, self.resolve),
        ]
        # Each seed favours a few actions, which reaches rare meetings sooner than an even mix.
        self._actions = actions + 4 * chance.sample(actions, 3)

    async def plan(self, home, action=None):
        """The name of `action`, or of any that is possible now, and its change."""
        while True:
            action = action or self._chance.choice(self._actions)
            try:
                return action.__name__, await action(home)
            except _NothingToPick:
                action = None

    async def new_note(self, home):
        path = f"{self._chance.choice(FOLDERS)}/{self._chance.choice(NAMES[:2])}.md"
        return await edits.new_note(home, path, self._text("\n".join(LINES)))

    async def new_folder(self, home):
        return await edits.make_folder(home, self._chance.choice(FOLDERS[1:]))

    async def cite(self, home):
        source, line = self._pick(home, "kind IN ('note', 'entry')"), self._chance.choice(LINES)
        folder = self._chance.choice(FOLDERS[:3])
        return await entries.add(
            home, self._text(line), folder=folder, source=source.id, quote=line
        )

    async def remember(self, home):
        filler = "word " * (MAX_DOCUMENT_BYTES // 6) if self._wordy else "Be brief."
        title = self._chance.choice(NAMES) + str(self._written if self._wordy else "")
        return await memory.add(home, title, self._text(filler))

    async def switch_memory(self, home):
        item = self._pick(home, "kind = 'memory'")
        return await memory.switch(home, item.id, enabled=item.status != "enabled")

    async def edit(self, home):
        item = self._pick(home, "kind <> 'folder'")
        text = self._text((await browse.read(home, item.id)).text)
        return await edits.edit(home, item, text)

    async def move(self, home, which="kind <> 'folder'"):
        item = self._pick(home, f"{which} AND folder IS NOT NULL")
        into = self._pick(home, f"kind = 'folder' AND i.id NOT IN ('{item.id}', '{item.folder}')")
        return await edits.move(home, item.id, into.path + "/")

    async def move_folder(self, home):
        return await self.move(home, "kind = 'folder'")

    async def move_first_into_last(self, home, order=1):
        below_root = f"{items.IS_FOLDER} AND live AND folder IS NOT NULL ORDER BY i.id"
        folders = items.select(home.store.device.db, below_root)[::order]
        if len(folders) < 2:
            raise _NothingToPick
        return await edits.move(home, folders[0].id, folders[-1].path + "/")

    async def move_last_into_first(self, home):
        return await self.move_first_into_last(home, -1)

    async def rename(self, home):
        item = self._pick(home, "kind <> 'entry' AND folder IS NOT NULL")
        name = self._chance.choice(NAMES) + (".md" if item.kind == "note" else "")
        return await edits.rename(home, item.id, name)

    async def delete(self, home):
        return await trash.delete(home, self._pick(home, "folder IS NOT NULL").id)

    async def restore(self, home):
        return await trash.restore(home, self._pick(home, "NOT live", live=False).id)

    async def resolve(self, home):
        item = self._pick(home, items.TO_SETTLE, live=False)
        conflict = await conflicts.get(home, item.id)
        if item.conflict == "twin" or (conflict.clean and self._chance.random() < 0.7):
            return await conflicts.take_merge(home, item)
        if conflict.hunks and item.kind != "folder" and self._chance.random() < 0.3:
            return await conflicts.write(home, item, self._text(LINES[0]))
        return await conflicts.keep(home, item, self._chance.randint(1, len(conflict.versions)))

    def _text(self, old):
        """Mostly `old` with a line that nobody else writes; at times, what another might too."""
        self._written += 1
        lines = old.splitlines()
        if self._chance.random() < 0.8:
            at = self._chance.randint(0, len(lines))
            lines[at : at + self._chance.randint(0, 1)] = [f"Line {self._written}."]
        return "\n".join(lines)

    def _pick(self, home, where, live=True):
        condition = f"{where} AND live" if live else where
        found = items.select(home.store.device.db, f"{condition} ORDER BY i.id")
        if not found:
            raise _NothingToPick
        # The first ids are everyone's favourites, so that devices meet on one item.
        return self._chance.choice(found[: self._chance.choice([2, None])])


class _NothingToPick(Exception):
    pass
