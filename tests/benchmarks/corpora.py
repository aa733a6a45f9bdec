"""The folders of notes that are imported, all made from one archive of 10,000."""

import tarfile
from pathlib import Path
from typing import NamedTuple

QUERIES = ["compress", "docker image", "ssh key", "file", "bluetooth", "git branch", "network"]


class Corpus(NamedTuple):
    folder: Path
    count: int


def unpack(archive_path):
    with tarfile.open(archive_path) as archive:
        files = [(one.name, archive.extractfile(one).read()) for one in archive if one.isfile()]
    return sorted((name.removesuffix(".md") + ".md", text) for name, text in files)


def long_notes(notes):
    """The same text in a hundredth as many files."""
    for start in range(0, len(notes), 100):
        yield f"{start}.md", b"\n".join(text for _name, text in notes[start : start + 100])


def ten_times(notes):
    for copy in range(10):
        for name, text in notes:
            # Equal files would be stored once.
            yield f"{copy}/{name}", text + f"\nCopy {copy}\n".encode()


def write(folder, notes):
    count = 0
    for name, text in notes:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text)
        count += 1
    return Corpus(folder, count)
