import json

from circle_tui.checks import runs

OK = {"id": "ok", "kind": "pattern", "field": "$.v", "pattern": "^ok"}


def files(check=OK, *, subject=None, more=(), extra=None, **requirement):
    checks = [{"id": "ok"} | check, *more]
    listed = [{"id": "r", "text": "It holds.", "checks": [c["id"] for c in checks]} | requirement]
    documents = {
        "workflow.json": {
            "inputs": {"doc": {}},
            "subject": {"input": "doc"} | (subject or {"split": "line"}),
        },
        "slots.schema.json": {"type": "object", "properties": {"n": {"type": "integer"}}},
        "requirements.json": {"requirements": listed},
        "checks.json": {"checks": checks},
        "tables/all.json": {"values": ["a", "b"], "complete": True},
        "tables/some.json": {"values": ["a", "b"]},
    } | (extra or {})
    return {"SKILL.md": b"Do it."} | {n: json.dumps(d).encode() for n, d in documents.items()}


def begin(check=OK, doc="alpha one\nbeta two\n", *, knowledge=None, earlier=None, **options):
    workflow = runs.load(files(check, **options))
    return runs.start(workflow, {"doc": doc}, knowledge, earlier=earlier)


def answer(item, value, *quotes):
    cited = [{"address": address, "text": text} for address, text in quotes]
    return {"item": item, "answer": {"v": value}, "quotes": cited}


def send(state, *items, session="author", reviews=()):
    """Through JSON, as a store would keep it."""
    before = json.dumps(state)
    new, reply = runs.submit(state, {"items": list(items), "reviews": list(reviews)}, session)
    assert json.dumps(state) == before
    assert reply["accepted"], reply
    return json.loads(json.dumps(new))


def refusal(state, *items, session="author", reviews=()):
    new, reply = runs.submit(state, {"items": list(items), "reviews": list(reviews)}, session)
    assert not reply["accepted"]
    assert new == state
    assert all(error["fix"] for error in reply["errors"])
    return [(error["path"], error["code"]) for error in reply["errors"]]


def stands(state):
    return [item["standing"] for item in runs.report(state)["items"]]


def result(state):
    return runs.report(state)["items"][0]["results"][0]


def review(state, agree=True):
    seen = runs.report(state)["items"][0]["version"]
    return {"item": "1", "requirement": "r", "seen": seen, "agree": agree, "note": "Because."}
