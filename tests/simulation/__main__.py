"""`make simulate`: play a range of seeds, or tell the story of one."""

import argparse
import json
import sys
import time
from collections import Counter
from contextlib import nullcontext, suppress
from pathlib import Path

from tests.simulation.story import play


def outcome(seed):
    began = time.process_time()
    try:
        result = {"seen": play(seed)}
    except Exception as error:  # noqa: BLE001 (one failing seed does not stop the rest)
        result = {"failure": f"{type(error).__name__}: {error}"[:300]}
        print(f"Seed {seed}: {result['failure']}", flush=True)
    return {"seed": seed, "cpu": round(time.process_time() - began, 3), **result}


def recorded(path):
    """A last line that a kill cut short is left out, so that its seed is played again."""
    results = []
    for line in path.read_text().splitlines() if path and path.exists() else []:
        with suppress(ValueError):
            results.append(json.loads(line))
    return {one["seed"]: one for one in results}


def summary(results):
    failed = sorted(one["seed"] for one in results if "failure" in one)
    seen = sum((Counter(one.get("seen", {})) for one in results), Counter())
    cpu = sum(one["cpu"] for one in results)
    print(", ".join(f"{what} {n:,}" for what, n in sorted(seen.items())))
    print(f"{len(results):,} seeds in {cpu:,.0f} CPU seconds; {len(failed)} failed", *failed[:50])
    return bool(failed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=200, help="0 only sums up --results")
    parser.add_argument("--results", type=Path, help="appended to; seeds in it are not repeated")
    parser.add_argument("--tell", type=int, metavar="SEED", help="print each event of one seed")
    options = parser.parse_args()
    if options.tell is not None:
        play(options.tell, print)
        return False
    results = recorded(options.results)
    with options.results.open("a") if options.results else nullcontext() as file:
        for seed in range(options.first, options.first + options.count):
            if seed not in results:
                results[seed] = outcome(seed)
                if file:
                    print(f"\n{json.dumps(results[seed])}", end="", file=file, flush=True)
    return summary(list(results.values()))


sys.exit(main())
