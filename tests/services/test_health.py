from circle_tui.services import failures, settings
from circle_tui.services.briefing import context
from circle_tui.services.knowledge import entries
from circle_tui.services.upkeep import health
from tests.support import do, note, remember, repository, secret_line


async def states(home, project=None):
    return {part.name: part.state for part in (await health.check(home, project)).parts}


def test_the_log_is_bounded_and_its_totals_are_not(tmp_path):
    for n in range(failures.KEPT + 5):
        failures.record(tmp_path, "odd" if n % 2 else "even", ValueError(f"{n}\n" + "x" * 999))
    log = failures.read(tmp_path)
    assert (len(log.latest), log.totals) == (100, {"even": 53, "odd": 52})
    assert log.latest[0].message.startswith("ValueError: 104 x")
    assert len(log.latest[0].message) == failures.MAX_MESSAGE
    assert (tmp_path / "failures.db").stat().st_mode & 0o077 == 0


def test_the_log_holds_no_credential(tmp_path):
    line, value = secret_line()
    failures.record(tmp_path, "a", OSError(line))
    failures.record(tmp_path, "a", "x " * 135 + line)  # the cut would divide it
    assert len(failures.read(tmp_path).latest) == 2
    assert value[:8].encode() not in (tmp_path / "failures.db").read_bytes()


async def test_a_log_that_cannot_be_kept_fails_nothing(home):
    failures.record(home.path / "no such folder", "a", "b")
    (home.path / "failures.db").write_bytes(b"not a database, but long enough to be read as one")
    with failures.survived(home.path, "a"):
        raise KeyError
    assert (await states(home))["failure_log"] == "unknown"
    failures.clear(home.path)
    assert "failure_log" not in await states(home)


async def test_each_part_says_how_it_stands_and_expected_branches_are_not_logged(
    home, tmp_path, monkeypatch
):
    monkeypatch.setenv("CIRCLE_MEANING", "off")
    off = dict.fromkeys(["meaning", "team_memory"], "disabled")
    project = repository(tmp_path / "shop")
    quiet = dict.fromkeys(["keywords", "memory", "catalog", "instructions"], "without_input")
    assert (await states(home, project)).items() >= (quiet | off).items()

    await note(home, "/a.md")
    await remember(home, "Tabs", "Use tabs.")
    (project / "AGENTS.md").write_text("Be brief.")
    assert (await states(home, project)).items() >= dict.fromkeys(quiet, "active").items()

    (project / "AGENTS.md").write_text(secret_line()[0])
    (home.path / settings.FILE).write_text("catalog_tokens = 0\nnonsense = 1\n")
    worse = {"instructions": "degraded", "settings": "degraded", "catalog": "disabled"}
    assert (await states(home, project)).items() >= worse.items()
    assert failures.read(home.path) == ([], {})


async def test_a_part_whose_check_throws_is_unknown_and_the_rest_report(home):
    await remember(home, "Tabs", "Use tabs.")
    await home.store.write(lambda db: db.run("DROP TABLE words").close())
    found = await health.check(home, None)
    by_name = {part.name: part.state for part in found.parts}
    assert (by_name["keywords"], by_name["memory"]) == ("unknown", "active")
    assert found.log.totals == {"keywords": 1}


async def test_the_trend_shows_what_sessions_dropped_and_a_check_is_no_session(home):
    for n in range(12):
        await do(home, entries.add, f"Fact number {n} about the way that we deploy.")
    settings.change(home.path, "catalog_tokens", 200)
    assert not (await health.check(home, None)).trend
    dropped = (await context.session(home, None, record=True)).layers["personal"].dropped
    assert f"{dropped} of 12 in the latest" in (await health.check(home, None)).trend_lines[1]
