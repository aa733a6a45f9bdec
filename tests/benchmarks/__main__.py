"""`make bench`: Circle against its targets, side by side with the peers that are installed."""

import argparse
import asyncio
import tempfile
from pathlib import Path

from tests.benchmarks import contenders, context, corpora, speed

TIMED = {"speed": speed.against_peers, "large": speed.at_ten_times}
FACES = ["Command", "MCP", "App", "Hub"]
PARTS = [*TIMED, "history", "context", "features", "crowd", "quality"]


def time_part(part, archive, work):
    with contenders.serving(work / "hub") as hub:
        for row in TIMED[part](work, corpora.unpack(archive), hub):
            print(row, flush=True)


async def score(data, work, sets):
    from tests.benchmarks import quality  # loads Circle, which the timed parts keep out

    async for row in quality.table(data, work, sets):
        print(row, flush=True)


async def sync_often(work):
    from tests.benchmarks import history  # loads Circle too

    async for row in history.table(work):
        print(row, flush=True)


def time_features(work, retrieval, options):
    from tests.benchmarks import features  # loads Circle too

    kept = (options.keep or work).absolute()
    print(*features.table(work, kept, retrieval, options.sizes, options.faces), sep="\n")


def sync_at_once(work):
    from tests.benchmarks import crowd  # loads Circle too

    print(*crowd.table(work), sep="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="has samples/ and retrieval/")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=["speed", "crowd", "quality"])
    parser.add_argument("--sets", nargs="+", metavar="SET", help="of retrieval/; by default, all")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="for the homes of `features`")
    parser.add_argument("--sizes", nargs="+", type=int, default=[1000, 10_000, 100_000])
    parser.add_argument("--faces", nargs="+", choices=FACES, default=FACES)
    options = parser.parse_args()
    inputs = dict.fromkeys(TIMED, options.data / "samples" / "tldr-10k.tar.gz")
    inputs["quality"] = inputs["features"] = options.data / "retrieval"
    parts = [part for part in PARTS if part in options.only]
    for part in parts:
        if part in inputs and not inputs[part].exists():
            parser.error(f"{inputs[part]} is missing. Set DATA; see docs/performance.md.")
    for name in options.sets or []:
        if not any((inputs["quality"] / name).rglob("corpus.jsonl")):
            parser.error(f"{inputs['quality'] / name} holds no corpus.jsonl.")
    for part in parts:
        with tempfile.TemporaryDirectory(prefix="circle-bench-") as work:
            if part in TIMED:
                time_part(part, inputs[part], Path(work))
            elif part == "history":
                asyncio.run(sync_often(Path(work)))
            elif part == "context":
                print(*context.table(Path(work)), sep="\n")
            elif part == "features":
                time_features(Path(work), inputs[part], options)
            elif part == "crowd":
                sync_at_once(Path(work))
            else:
                asyncio.run(score(inputs[part], Path(work), options.sets))
        print()


main()
