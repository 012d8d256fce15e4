"""Run what a suite still lacks, keep what a leaderboard reads of it, and rebuild `leaderboard/`.

With no suite it only keeps the runs that have finished in `--out`, and rebuilds. `core` is long,
so `--rows` publishes it a few rows at a time.
"""

import argparse
import shlex
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from curiosity_bench.leaderboard.board import gather
from curiosity_bench.leaderboard.curves import POINTS, binned, curve_metrics
from curiosity_bench.leaderboard.overall import Standing
from curiosity_bench.leaderboard.publish import Leaderboard, publish
from curiosity_bench.leaderboard.published import bundle, published_runs
from curiosity_bench.runs.about import about
from curiosity_bench.runs.folder import CURVE, RESULT
from curiosity_bench.runs.records import read_config, read_result, write_config, write_result
from curiosity_bench.runtime.files import write_csv
from curiosity_bench.sweeps.core import core_entries
from curiosity_bench.sweeps.jobs import Job, Launch
from curiosity_bench.sweeps.schedule import carry_out, report
from curiosity_bench.sweeps.suite import plan
from curiosity_bench.sweeps.suite_file import read_suite
from curiosity_bench.sweeps.tasks import CONTROL, plan_tasks
from curiosity_bench.sweeps.tuned import records_for

LEADERBOARD = Path(__file__).parents[1] / "leaderboard"
SUITES = "quick", "stochasticity", "persistence", "noisy_3d", "memory", "transfer", "minigrid"
NO_VIDEO = {"eval.video_steps": ["0"]}
LINKS = {
    "Findings and caveats": "../docs/findings.md",
    "Where our reward fails": "../docs/rewards.md#ngu_colours",
    "How the scores are published": "../docs/leaderboard.md#published-scores",
    "Probe cards": "cards/README.md",
}


def core_rows() -> dict[str, list[Job]]:
    """Return the jobs of each row of `core`, with the settings that our tuning records give it."""
    suite, rows = read_suite("core"), defaultdict(list)
    shared = {"seed": list(map(str, suite.seeds))} | NO_VIDEO
    for job, entry in plan_tasks(suite, {}, shared, records_for("core"), fresh=True):
        # That control is another reward in each task, so no leaderboard can make one row of it.
        if entry.method != CONTROL:
            rows[entry.method].append(job)
    return dict(rows)


def caveat_of(standings: Sequence[Standing]) -> str:
    """Return what a reader must know before the overall ranking."""
    ranked, sentences = [standing.method for standing in standings], []
    if absent := ", ".join(row for row in core_rows() if row not in ranked):
        sentences.append(f"This ranking is not complete. These have no published score: {absent}.")
    ours = [x.method for x in standings if about("reward", x.rows[0].result.reward).design_runs]
    if ours:
        sentences.append(f"We designed {' and '.join(ours)} for these tasks and noises.")
        sentences.append("Their lead may not hold in others.")
    for standing in standings:
        if "cell" in standing.privileged:  # a phone has no room for the column that says so
            sentences.append(f"The control {standing.method} reads the agent's true cell.")
    return " ".join(sentences)


def rebuild(out: Path) -> Leaderboard:
    title, results = "Which curiosity reward really explores?", [LEADERBOARD / "results"]
    caveat = caveat_of(gather(results, entries=core_entries).standings)
    return publish(results, out, title=title, links=LINKS, caveat=caveat, entries=core_entries)


def as_if_in_runs(command: str, parent: str) -> str:
    """The command of a run that follows `parent`, without the paths of the machine it ran on."""
    words = []
    for word in shlex.split(command):
        if word.startswith("out="):
            word = "out=runs"
        elif Path(word).name == parent:
            word = "init_from=" * word.startswith("init_from=") + f"runs/{parent}"
        words.append(word)
    return shlex.join(words)


def trimmed(folder: Path, into: Path) -> Path:
    """Return a copy of a run under `into`, with only what a leaderboard reads."""
    result, kept = read_result(folder), into / folder.name
    kept.mkdir()
    config = read_config(folder) | {"out": "runs"}
    if parent := result["init_from"]:
        config["init_from"] = f"runs/{parent['run']}"
    if follows := result.get("evaluation_of") or (parent and parent["run"]):
        result["command"] = as_if_in_runs(result["command"], follows)
    write_config(kept, config)
    if curve := binned(folder, curve_metrics(result["primary_metric"]), result["steps"]):
        name, means = curve
        middles = (np.arange(POINTS) + 0.5) * result["steps"] / POINTS
        rows = [
            {"steps": round(steps), f"episode/{name}": round(mean, 4)}
            for steps, mean in zip(middles, means, strict=True)
            if not np.isnan(mean)
        ]
        write_csv(kept / CURVE, rows)
    write_result(kept, result)
    return kept


def keep(out: Path, dropped: list[str]) -> None:
    """Publish the finished runs in `out`, in place of any whose names match `dropped`."""
    kept = {x.name: x for x in published_runs().iterdir() if not any(map(x.match, dropped))}
    new = [path.parent for path in out.glob(f"*/{RESULT}") if path.parent.name not in kept]
    with tempfile.TemporaryDirectory() as scratch:
        bundle([*kept.values(), *(trimmed(folder, Path(scratch)) for folder in new)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", nargs="?", choices=["core", *SUITES])
    parser.add_argument("--rows", nargs="+", choices=list(core_rows()), help="of core")
    parser.add_argument("--out", type=Path, default="runs/published", help="for nothing else")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--drop", nargs="+", default=[], help="names of runs, such as 'maze-ama-*'")
    options, status = parser.parse_args(), 0
    if options.rows and options.suite != "core":
        parser.error("--rows is only for core")
    # Keeping runs edits the checkout, and the runs that follow would record it as dirty.
    if options.drop or not options.suite:
        keep(options.out, options.drop)
    if options.suite:
        if options.suite == "core":
            rows = core_rows()
            jobs = [job for name in dict.fromkeys(options.rows or rows) for job in rows[name]]
        else:
            jobs = plan(read_suite(options.suite), NO_VIDEO, records_for(options.suite))
        launch = Launch(options.workers)
        status = report(carry_out(jobs, options.out, launch, "1", published_runs()))
        keep(options.out, [])
    print(rebuild(LEADERBOARD))
    sys.exit(status)
