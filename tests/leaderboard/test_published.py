"""If one of these fails, publish again: docs/leaderboard.md has the command."""

import runpy
import shlex
from pathlib import Path

from curiosity_bench.cli.batch.suite import PUBLISHED, plan, read_suite
from curiosity_bench.cli.build import Experiment
from curiosity_bench.cli.catalogue import options
from curiosity_bench.cli.config import compose, parse_overrides
from curiosity_bench.cli.folder import experiment_hash
from curiosity_bench.leaderboard.publish import publish
from curiosity_bench.records import read_result

LEADERBOARD = Path(__file__).parents[2] / "leaderboard"
RESULTS = [read_result(folder) for folder in sorted(PUBLISHED.iterdir())]


def test_the_tables_are_those_of_the_results(tmp_path):
    assert not publish([LEADERBOARD / "results"], tmp_path).notes
    for name in ("leaderboard.csv", "leaderboard.md", "index.html"):
        assert (tmp_path / name).read_bytes() == (LEADERBOARD / name).read_bytes(), name


def test_the_page_of_cards_is_that_of_the_cards():
    script = runpy.run_path(LEADERBOARD.parent / "benchmarks" / "publish_cards.py")
    assert script["page"]() == (LEADERBOARD / "cards" / "README.md").read_text()


def test_it_is_small_and_holds_no_weights():
    kept = list(PUBLISHED.glob("*/*"))
    pages = *LEADERBOARD.glob("*.*"), *LEADERBOARD.glob("cards/*")
    assert {path.name for path in kept} == {"config.yaml", "result.json", "metrics.csv"}
    assert sum(path.stat().st_size for path in (*kept, *pages)) < 10e6


def overrides_of(result):
    return parse_overrides(shlex.split(result["command"])[4:])


def identity(overrides):
    settings = {"env.noise": "none", "reward": "none", "agent": "gru"} | overrides
    if settings["agent"] in ("random", "bump", "frontier"):
        settings["reward"] = "none"
    parts = "env", "reward", "agent", "seed"
    return frozenset(item for item in settings.items() if item[0].startswith(parts))


def runs_of(*suites):
    jobs = (job for suite in suites for job in plan(read_suite(suite), {}))
    return {identity(job.overrides) for job in jobs if not job.origin}


def test_every_run_is_a_suites_and_no_whole_suite_lacks_one():
    published = {identity(overrides_of(result)) for result in RESULTS}
    assert len(published) == len(RESULTS)
    assert runs_of("quick", "stochasticity", "persistence", "noisy_3d") <= published
    assert published <= runs_of(*options("suite"))


def test_todays_code_would_make_the_same_experiments():
    """One run of each method and of each noise, since building takes time."""
    samples = {(r["env"], r["reward"], r["agent"]): r for r in RESULTS}
    samples |= {(r["env"], r["noise"]): r for r in RESULTS}
    for result in samples.values():
        built = Experiment(compose(overrides_of(result)))
        assert experiment_hash(built) == result["hash"], result["command"]
