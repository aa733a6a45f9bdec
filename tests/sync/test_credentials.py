"""A refused value reaches no byte of any file of a home or a Hub, compressed or not."""

import base64
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from circle_tui.errors import CircleError
from circle_tui.format.kinds import MAX_CHUNK_BYTES
from circle_tui.services.knowledge import edits, entries, memory
from circle_tui.services.remote import sync
from circle_tui.services.transfer import importing
from circle_tui.store import rules
from circle_tui.sync import download
from tests.services.test_evidence import repository
from tests.support import do, edit, note, paths, secret_line, settle, write_files

LINE, VALUE = secret_line()
LABEL = LINE.removesuffix(VALUE)
ENCODED = base64.b64encode(LINE.encode()).decode()


def across_chunks(cut):
    """A text whose first chunk ends `cut` characters into the line."""
    return ("words\n" * 200_000)[: MAX_CHUNK_BYTES - cut - 1] + f"\n{LINE}\n"


FORMS = {
    "plain": LINE,
    "base64": ENCODED,
    "invisible": LINE.replace("TOKEN", "TO\u200bKEN"),
    "after the label": across_chunks(len(LABEL)),
    "inside the value": across_chunks(len(LABEL) + 3),
}
TRACES = [VALUE[-30:].encode(), VALUE[-30:].lower().encode(), ENCODED[-30:].encode()]


def inflated(data):
    """Whatever can be read at each place where one of the store's zlib streams may start."""
    at = -1
    while (at := data.find(b"\x78\x01", at + 1)) >= 0:
        try:
            yield zlib.decompressobj().decompress(data[at : at + 4096])
        except zlib.error:
            continue


def traces(*folders):
    found = []
    for file in (file for folder in folders for file in folder.rglob("*") if file.is_file()):
        readings = [data := file.read_bytes(), *inflated(data)]
        if file.name == "circle.db":  # a long object is spread over pages
            with closing(sqlite3.connect(file)) as db:
                readings += [zlib.decompress(d) for (d,) in db.execute("SELECT data FROM objects")]
        if any(trace in reading for trace in TRACES for reading in readings):
            found.append(file.name)
    return found


@pytest.fixture
def careless(monkeypatch):
    """Writes as another client might, with no scan."""

    async def write(home, path, text):
        with monkeypatch.context() as patch:
            patch.setattr(rules, "check_content", lambda *_: None)
            await note(home, path, text)
        assert traces(home.path)

    return write


@pytest.mark.parametrize("form", FORMS)
async def test_no_way_into_a_home_keeps_the_value(pair, tmp_path, form):
    a, text = pair[0], FORMS[form]
    await note(a, "/n.md")
    ways = [
        lambda: note(a, "/m.md", text),
        lambda: note(a, "/m.md", text.encode("utf-16")),
        lambda: edit(a, "/n.md", text),
    ]
    if len(text) < 100:
        project = repository(tmp_path / "shop", files={"run.sh": f"{text} # deploys\n"})
        ways += [
            lambda: do(a, edits.rename, "/n.md", text),
            lambda: do(a, edits.make_folder, f"/{text}"),
            lambda: do(a, memory.add, "title", text),
            lambda: do(a, memory.add, text, "text"),
            lambda: do(a, entries.add, text),
            lambda: do(a, entries.add, "s", tags=[text]),
            lambda: do(a, entries.add, "s", applies={"to": text}),
            lambda: do(a, entries.add, "s", source="/n.md", quote=text),
            lambda: do(a, entries.add, "s", file=Path("run.sh"), quote="deploys", project=project),
        ]
    for way in ways:
        with pytest.raises(CircleError, match="on line") as refusal:
            await way()
        assert (refusal.value.code, VALUE in str(refusal.value)) == ("credential", False)
    folder = write_files(tmp_path / "v", {"bad.md": text, "good.md": "fine"})
    report = await importing.import_paths(a, [folder])
    assert (report.counts["added"], len(report.skipped), VALUE in str(report)) == (1, 1, False)
    await settle(*pair)
    assert traces(a.path, pair[1].path, tmp_path / "hub") == []


@pytest.mark.parametrize("form", FORMS)
async def test_a_hub_keeps_nothing_of_a_refused_upload(pair, careless, tmp_path, form):
    a, b = pair
    await careless(a, "/bad.md", FORMS[form])
    await note(a, "/good.md")
    await settle(a, b)
    assert await paths(b) == ["/good.md"]
    assert traces(b.path, tmp_path / "hub") == []


@pytest.mark.parametrize("listing", [False, True])
@pytest.mark.parametrize("form", FORMS)
async def test_a_home_keeps_nothing_of_a_refused_download(
    pair, careless, tmp_path, monkeypatch, form, listing
):
    a, b = pair
    for module in ("transfer", "commit"):
        monkeypatch.setattr(f"circle_tui.hub.{module}.refuse_credentials", lambda *_: None)
    await careless(a, "/bad.md", FORMS[form])
    await note(a, "/good.md", "0")
    if listing:  # a long history makes the download go by the Hub's list of objects
        for n in range(download.PATIENCE + 8):
            await edit(a, "/good.md", str(n + 1))
    await sync.sync(a)
    await sync.sync(b)
    assert traces(tmp_path / "hub")
    assert await paths(b) == ["/good.md"]
    assert traces(b.path) == []
