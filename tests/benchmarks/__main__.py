"""`make bench`: Circle against its targets, side by side with the peers that are installed."""

import argparse
import asyncio
import shutil
import tarfile
import tempfile
from pathlib import Path

from tests.benchmarks import contenders, quality

# Figure, label, unit, then the peer it is held against (or None for a fixed limit) and the target.
TARGETS = [
    ("import", "Import 10,000 notes", "s", "qmd", 0.5),
    ("search", "`circle search`", "s", "qmd", 0.4),
    ("write", "Write one item", "s", "joplin", 0.4),
    ("first screen", "The app's first screen with content", "s", "joplin", 0.5),
    ("first sync of a tenth", "First sync of 1,000, up and then down", "s", "joplin", 0.2),
    ("sync one edit", "Sync one edit", "s", "joplin", 0.5),
    ("import memory", "Peak memory, import", "MB", None, 100),
    ("disk", "Disk", "MiB", None, 26),
]
# At ten times the size: the allowed multiple of Circle's own figure, or a fixed limit.
GROWTH = [
    ("import", "Import", "s", 12),
    ("import again", "Import again, nothing changed", "s", 12),
    ("first sync", "First sync, up and then down", "s", 12),
    ("first screen", "First screen", "s", 1.5),
    ("write", "Write one item", "s", 1.5),
    ("sync one edit of all", "Sync one edit", "s", 1.5),
    ("import memory", "Peak memory, import", "MB", 250),
    ("first sync memory", "Peak memory, first sync", "MB", 250),
]


def verdict(value, target):
    return f"≤ {target} | {'met' if value <= target else '**missed**'}"


def speed(work, notes, tenth):
    ours = contenders.circle(work / "circle", notes, tenth)
    peers = {
        name: getattr(contenders, name)(work / name, notes, tenth)
        for name in ("qmd", "joplin")
        if contenders.peer(name)
    }
    print("| Path | Circle | Peer | Ratio | Target | |\n|---|---|---|---|---|---|")
    for figure, label, unit, peer, target in TARGETS:
        if peer is None:
            rest = f"| | {verdict(ours[figure], target)}"
        elif peer in peers:
            theirs = peers[peer][figure]
            ratio = ours[figure] / theirs
            rest = f"{peer} {theirs:.2f} {unit} | {ratio:.2f} | {verdict(ratio, target)}"
        else:
            rest = f"{peer} not measured | | ≤ {target} |"
        print(f"| {label} | {ours[figure]:.2f} {unit} | {rest} |")
    return ours


def growth(work, notes, tenth, small):
    for copy in range(10):
        for file in notes.rglob("*.md"):
            target = work / "notes" / str(copy) / file.relative_to(notes)
            target.parent.mkdir(parents=True, exist_ok=True)
            # Equal files would be stored once.
            target.write_bytes(file.read_bytes() + f"\nCopy {copy}\n".encode())
    large = contenders.circle(work / "circle", work / "notes", tenth)
    print("| Path | 10,000 | 100,000 | Multiple | Target | |\n|---|---|---|---|---|---|")
    for figure, label, unit, target in GROWTH:
        before, after = small[figure], large[figure]
        judged = verdict(after / before if unit == "s" else after, target)
        figures = f"{before:.2f} {unit} | {after:.2f} {unit} | {after / before:.1f}"
        print(f"| {label} | {figures} | {judged} |")


async def score(data, work):
    async for line in quality.table(data, work):
        print(line, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="has samples/ and retrieval/")
    parser.add_argument("--large", action="store_true", help="also time 100,000 notes")
    parser.add_argument("--only", choices=["speed", "quality"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="circle-bench-") as folder:
        work = Path(folder)
        if options.only != "quality":
            with tarfile.open(options.data / "samples" / "tldr-10k.tar.gz") as archive:
                archive.extractall(work / "notes", filter="data")
            (work / "tenth").mkdir()
            for n, file in enumerate(sorted((work / "notes").rglob("*.md"))[::10]):
                shutil.copy(file, work / "tenth" / f"{n}-{file.name}")
            small = speed(work, work / "notes", work / "tenth")
            if options.large:
                print()
                growth(work / "ten times", work / "notes", work / "tenth", small)
            print()
        if options.only != "speed":
            asyncio.run(score(options.data / "retrieval", work / "quality"))


main()
