"""Search quality on labelled sets in BEIR layout, through the import and search services."""

import csv
import json
import math
import statistics
from collections import defaultdict

from circle_tui.services import importing, search
from circle_tui.services.home import open_home

SETS = ["locomo", "cranfield", "cmrc2018", "cmrc2018-sentences"]


async def table(data, work):
    yield "| Set | nDCG@10 | recall@10 |\n|---|---|---|"
    for name in SETS:
        scores = []
        for n, corpus in enumerate(sorted((data / name).rglob("corpus.jsonl"))):
            scores += await _score(corpus.parent, work / f"{name}-{n}")
        ndcg, recall = map(statistics.mean, zip(*scores, strict=True))
        yield f"| {name} | {ndcg:.3f} | {recall:.3f} |"


async def _score(folder, work):
    def lines(name):
        with (folder / name).open(encoding="utf-8") as file:
            return list(map(json.loads, file))

    documents, relevant = lines("corpus.jsonl"), defaultdict(set)
    with (folder / "qrels.tsv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            relevant[row["query-id"]].add(row["corpus-id"])
    (work / "notes").mkdir(parents=True)
    for n, document in enumerate(documents):
        title = json.dumps(document["title"], ensure_ascii=False)
        text = f"---\ntitle: {title}\n---\n{document['text']}\n"
        (work / "notes" / f"d{n}.md").write_text(text, encoding="utf-8")

    scores = []
    async with open_home(work / "home") as home:
        await importing.import_paths(home, [work / "notes"])
        for query in lines("queries.jsonl"):
            wanted = relevant[query["_id"]]
            hits = (await search.search(home, query["text"])).hits
            found = [documents[int(hit.item.name[1:-3])]["_id"] in wanted for hit in hits]
            ideal = _gain([True] * min(len(wanted), 10))
            scores.append((_gain(found) / ideal, sum(found) / len(wanted)))
    return scores


def _gain(found):
    return sum(hit / math.log2(rank + 2) for rank, hit in enumerate(found))
