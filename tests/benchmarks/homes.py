"""Homes of any size and one shape, written from the sentences of the retrieval sets.

For each 100 notes there are 10 entries, 5 revisions of one note, a conflict, a proposal and a
session, and 5 of the entries are shared with a team. Half of the notes are in one folder.
"""

import json
import random
import re
import shutil
import time
from contextlib import closing

from circle_tui.hub.server import Hub, running
from circle_tui.services import changes
from circle_tui.services.home import open_home
from circle_tui.services.knowledge import edits, entries, memory
from circle_tui.services.knowledge.lifecycle import LAYERS
from circle_tui.services.remote import acts, sharing, signin, sync
from circle_tui.services.review import proposals
from circle_tui.services.transfer import importing
from circle_tui.store import items, sessions
from circle_tui.store.changes import commit
from tests.benchmarks import corpora
from tests.support import do, note, remember, repository

# Its last word is in no other text.
FERRY = "The ferry leaves the north pier for Zanzibar"
CHINESE_SHARE = 0.1


class Prose:
    def __init__(self, retrieval, seed=1):
        def sentences(*sets):
            files = sorted(file for name in sets for file in retrieval.glob(f"{name}/**/corpus.*"))
            texts = (
                json.loads(line)["text"] for f in files for line in f.read_bytes().splitlines()
            )
            return [one for text in texts for one in re.split(r"(?<=[.!?]) ", text) if one[20:]]

        self.english = sentences("locomo", "cranfield")
        self.chinese = sentences("cmrc2018-sentences")
        self.random = random.Random(seed)

    def say(self, count=1, language=None):
        return " ".join(self.random.choices(language or self.english, k=count))

    def notes(self, count):
        """Of 3 sentences at the median, and a few of hundreds. Early notes get most links."""
        pick = self.random
        for n in range(count):
            language = self.chinese if pick.random() < CHINESE_SHARE else self.english
            left, parts = 1 + int(pick.lognormvariate(1, 1.1)), []
            if n % 3 == 0:
                parts.append(f"---\ntags: [topic{int(pick.paretovariate(1))}]\n---")
            for start in range(0, left, 6):
                parts.append(f"{'##' if start else '#'} {self.say(1, language)[:40]}")
                parts.append(self.say(min(6, left - start), language))
            parts += [f"See [[n{int(count ** pick.random())}]]." for _ in range(pick.randrange(3))]
            folder = "Inbox" if n % 2 else f"Areas/a{n // 2000}/b{n // 100}"
            yield f"{folder}/n{n}.md", "\n\n".join(parts).encode() + b"\n"


async def build(folder, size, retrieval):
    """Makes `folder/home`, and the repository `folder/shop` that some entries are for."""
    prose = Prose(retrieval)
    shop = repository(folder / "shop", "https://example.com/acme/shop")
    notes = corpora.write(folder / "notes", prose.notes(size)).folder
    async with open_home(folder / "home") as home:
        await importing.import_paths(home, [notes], into="/")
        await note(home, "/ferry.md", f"# Ferry\n\n{FERRY}. See [[n7]].\n")
        await note(home, "/deep.md", "First.\n")
        await home.store.write(_revise, prose, size // 20)
        await home.store.write(_add_entries, prose, size // 10, shop)
        await home.store.write(_talk, prose, size // 100, shop)
        for n in range(10):
            await remember(home, f"Habit {n}", prose.say(3))
        for n in range(size // 100):
            said = await memory.write(home, f"Wish {n}", prose.say())
            await proposals.propose(home, f"agent {n // 20}", said)
            base = await note(home, f"/Rivals/r{n}.md", "Base.\n")
            await do(home, edits.edit, base, prose.say())
            await changes.apply(home, await edits.keep_both(home, base, prose.say(2)))
    shutil.rmtree(notes)


async def join_team(folder):
    """Syncs it to a Hub in `folder/hub`. `team.json`, written last, says how to reach that."""
    with closing(Hub(folder / "hub")) as hub:
        ann, bob = hub.add_user("ann"), hub.add_user("bob")
        async with running(hub) as url, open_home(folder / "home") as home:
            home.tokens.throw_away = True
            await signin.connect(home, await signin.probe(home, url, ann))
            assert (await sync.sync(home)).sent
            verified = "i.kind = 'entry' AND i.status = 'verified'"
            for item in await home.store.read(items.select, verified):
                await acts.perform(home, await sharing.share(home, item.id, into=item.path))
            await acts.perform(home, await sharing.grant(home, "/Facts", "bob", open=True))
    (folder / "team.json").write_text(json.dumps({"url": url, "token": bob}))


def _revise(db, prose, count):
    for _n in range(count):
        item = items.find(db, "/deep.md")
        state = edits.rewritten(db, db.load(item.revision), prose.say(3))
        commit(db, edits.changed(db, item, *state))


def _add_entries(db, prose, count, project):
    """Every other one quotes a note."""
    for n in range(count):
        options = {"layer": LAYERS[n % len(LAYERS)], "folder": f"/Facts/f{n // 100}"}
        if n % 2:
            source = items.find(db, f"/Inbox/n{n}.md")
            options |= {"source": source.path, "quote": source.title[:20]}
        commit(db, entries.add_in(db, f"{prose.say()} ({n})", project=project, **options))


def _talk(db, prose, count, project):
    for _n in range(count):
        session = sessions.create(db, time.time(), prose.say()[:40], "agent", str(project))
        for role in ("person", "agent") * 10:
            sessions.append(db, time.time(), session.id, role, role, prose.say(4))
