"""Run a suite, and keep what a leaderboard reads of it in the package's `published` folder."""

import argparse
import shutil
import sys
from pathlib import Path

import numpy as np

from curiosity_bench.cli.batch.jobs import Launch
from curiosity_bench.cli.batch.schedule import report
from curiosity_bench.cli.batch.suite import PUBLISHED, run_suite
from curiosity_bench.cli.folder import write_config, write_result
from curiosity_bench.files import write_csv
from curiosity_bench.leaderboard.curves import CURVE, POINTS, binned, curve_metrics
from curiosity_bench.records import read_config, read_result


def keep(folder: Path) -> None:
    result, kept = read_result(folder), PUBLISHED / folder.name
    shutil.rmtree(kept, ignore_errors=True)
    kept.mkdir(parents=True)
    write_config(kept, read_config(folder) | {"out": "runs"})
    write_result(kept, result)
    if curve := binned(folder, curve_metrics(result["primary_metric"]), result["steps"]):
        name, means = curve
        middles = (np.arange(POINTS) + 0.5) * result["steps"] / POINTS
        rows = [
            {"steps": round(steps), f"episode/{name}": round(mean, 4)}
            for steps, mean in zip(middles, means, strict=True)
            if not np.isnan(mean)
        ]
        write_csv(kept / CURVE, rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=["quick"], help="one whose runs name no file")
    parser.add_argument("--out", default="runs/published", help="for run folders; a rerun resumes")
    options = parser.parse_args()
    outcome, board = run_suite(options.suite, {"out": [options.out]}, Launch(), fresh=True)
    if report(outcome):
        sys.exit(1)
    for each in outcome.folders:
        keep(each)
    print(board)
