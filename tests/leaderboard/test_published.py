"""If one of these fails, publish again: docs/leaderboard.md has the command."""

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


def test_it_is_small_and_holds_no_weights():
    kept = list(PUBLISHED.glob("*/*"))
    assert {path.name for path in kept} == {"config.yaml", "result.json", "metrics.csv"}
    assert sum(path.stat().st_size for path in (*kept, *LEADERBOARD.glob("*.*"))) < 10e6


def test_every_run_is_a_suites_and_none_of_the_maze_suites_is_missing():
    def runs_of(suite):
        usual = {"env.noise": "none", "reward": "none", "agent": "gru"}
        trained = (job for job in plan(read_suite(suite), {}) if not job.origin)
        for settings in (usual | job.overrides for job in trained):
            is_scripted = settings["agent"] in ("random", "bump", "frontier")
            settings |= {"reward": "none"} if is_scripted else {}
            yield tuple(settings[key] for key in ("env", "env.noise", "reward", "agent", "seed"))

    keys = "env", "noise", "reward", "agent", "seed"
    published = {tuple(str(result[key]) for key in keys) for result in RESULTS}
    assert len(published) == len(RESULTS)
    assert {*runs_of("quick"), *runs_of("stochasticity")} <= published
    assert published <= {run for suite in options("suite") for run in runs_of(suite)}


def test_todays_code_would_make_the_same_experiments():
    """One run of each method and of each noise, since building takes time."""
    samples = {(r["env"], r["reward"], r["agent"]): r for r in RESULTS}
    samples |= {(r["env"], r["noise"]): r for r in RESULTS}
    for result in samples.values():
        overrides = parse_overrides(shlex.split(result["command"])[4:])
        assert experiment_hash(Experiment(compose(overrides))) == result["hash"], result["command"]
