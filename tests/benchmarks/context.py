"""`circle context` with a team's memory, against the same memory in a home with no Hub."""

from tests.benchmarks.contenders import CIRCLE, serving
from tests.benchmarks.measure import Program, race

TITLES = "abcdefghijklmnopqrst"
ROUNDS = 11


def table(work):
    alone, holder, member = (
        Program(CIRCLE, work / name, CIRCLE_HOME=str(work / name / "home"))
        for name in ("alone", "holder", "member")
    )

    def start(home):
        return home.run("context", expect="t is preferred.")

    def changed(_n):
        (member.user / "home" / "team-memory.json").unlink(missing_ok=True)
        return start(member)

    with serving(work / "hub") as hub:
        hub.join(holder)
        hub.join(member)
        for title in TITLES:
            for home in (alone, holder):
                home.run("memory", "add", title, "--text", f"{title} is preferred. " * 100)
        holder.run("sync")
        for title in TITLES:
            holder.run("share", title, "--yes")
        costs = race(ROUNDS, lambda _n: start(alone), changed, lambda _n: start(member))
    yield "| `circle context` | Time | CPU | Ratio of times |\n|---|---|---|---|"
    labels = ["With no Hub", "Team memory has changed", "Team memory is unchanged"]
    for label, cost in zip(labels, costs, strict=True):
        ratio = cost.seconds / costs[0].seconds
        yield f"| {label} | {cost.seconds:.2f} s | {cost.cpu:.2f} s | {ratio:.1f} |"
