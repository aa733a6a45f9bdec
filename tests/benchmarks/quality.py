"""Search quality on labelled sets in BEIR layout, through the import and search services."""

import csv
import json
import math
import random
import statistics
import time
from collections import defaultdict

from circle_tui.services import meaning
from circle_tui.services.home import open_home
from circle_tui.services.knowledge import search
from circle_tui.services.transfer import importing

SETS = ["locomo", "cranfield", "cmrc2018-sentences", "cmrc2018"]
# These are also scored with their documents numbered at random, which makes neighbours strangers.
SHUFFLED = ("locomo", "cranfield")


async def table(data, work, sets=None):
    runs = [(name, False) for name in sets or SETS]
    if not meaning.why_unavailable():
        runs += [(name, True) for name in sets or SETS if name.startswith(SHUFFLED)]
    yield (
        "| Set | Search | nDCG@10 | recall@10 | nDCG@10, every second question | Median time |\n"
        "|---|---|---|---|---|---|"
    )
    for name, shuffled in runs:
        label, rows = name + ", shuffled" * shuffled, defaultdict(list)
        for n, corpus in enumerate(sorted((data / name).rglob("corpus.jsonl"))):
            async for how, *scores in _score(corpus.parent, work / f"{label}-{n}", shuffled):
                rows[how].append(scores)
        for how, scores in rows.items():
            places, ndcg, recall, seconds = zip(*scores, strict=True)
            second = [each for place, each in zip(places, ndcg, strict=True) if place % 2]
            means = " | ".join(f"{statistics.mean(each):.3f}" for each in (ndcg, recall, second))
            yield f"| {label} | {how} | {means} | {statistics.median(seconds) * 1000:.0f} ms |"


async def _score(folder, work, shuffled):
    def lines(name):
        with (folder / name).open(encoding="utf-8") as file:
            return list(map(json.loads, file))

    documents, relevant = lines("corpus.jsonl"), defaultdict(set)
    with (folder / "qrels.tsv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            relevant[row["query-id"]].add(row["corpus-id"])
    if shuffled:
        random.Random(0).shuffle(documents)
    (work / "notes").mkdir(parents=True)
    for n, document in enumerate(documents):
        title = json.dumps(document["title"], ensure_ascii=False)
        text = f"---\ntitle: {title}\n---\n{document['text']}\n"
        (work / "notes" / f"d{n}.md").write_text(text, encoding="utf-8")

    async with open_home(work / "home") as home:
        await importing.import_paths(home, [work / "notes"])
        ways = [] if shuffled else ["words"]
        if not meaning.why_off(home):
            await meaning.embed(home)
            ways.append("meaning")
        for how in ways:
            for place, query in enumerate(lines("queries.jsonl")):
                wanted, start = relevant[query["_id"]], time.perf_counter()
                hits = (await search.search(home, query["text"], by_meaning=how == "meaning")).hits
                seconds = time.perf_counter() - start
                found = [documents[int(hit.item.name[1:-3])]["_id"] in wanted for hit in hits]
                ideal = _gain([True] * min(len(wanted), 10))
                yield how, place, _gain(found) / ideal, sum(found) / len(wanted), seconds
        assert (state := await meaning.state(home)).state in ("active", "disabled"), state


def _gain(found):
    return sum(hit / math.log2(rank + 2) for rank, hit in enumerate(found))
