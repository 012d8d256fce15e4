"""Run a grid of settings over seeds, one run a core, and keep each run's figures in a CSV."""

import argparse
import contextlib
import csv
import io
import json
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from statistics import fmean

from curiosity_bench.cli import run
from curiosity_bench.files import write_csv

SEEDS = range(5, 10)


def parse_options(name: str, description: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--out", default=f"runs/{name}", help="for run folders; a rerun resumes")
    parser.add_argument("--csv", type=Path, default=Path(__file__).parent / f"results/{name}.csv")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--tables", action="store_true", help="run nothing; print from the CSV")
    return parser.parse_args()


def _measure(settings: str, seed: int, out: str, also: tuple[str, ...]) -> dict:
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed):
        run.main(
            [*settings.split(), f"seed={seed}", f"out={out}", "threads=1", "eval.video_steps=0"]
        )
    folder = Path(printed.getvalue().splitlines()[-1])
    result = json.loads((folder / "result.json").read_text())
    with (folder / "metrics.csv").open() as file:
        curve = list(csv.DictReader(file))
    logged = [key for key in curve[0] if key.startswith(("reward/target_", "action/stay"))]
    figures = {key: fmean(float(row[key]) for row in curve[len(curve) // 2 :]) for key in logged}
    figures = result["metrics"] | figures | {key: result[key] for key in also}
    rounded = {key: round(value, 4) for key, value in figures.items()}
    return {"settings": settings, "seed": seed, "folder": folder.name} | rounded


def run_grid(
    grid: list[str], options: argparse.Namespace, also: tuple[str, ...] = ()
) -> dict[str, list[dict]]:
    """The CSV's rows for each entry of `grid`. `also` names more fields of a result to keep."""
    if not options.tables:
        jobs, done = [(settings, seed) for settings in grid for seed in SEEDS], {}
        with ProcessPoolExecutor(options.workers, multiprocessing.get_context("spawn")) as pool:
            futures = {pool.submit(_measure, *job, options.out, also): job for job in jobs}
            for future in as_completed(futures):
                done[futures[future]] = future.result()
        write_csv(options.csv, [done[job] for job in jobs])
    with options.csv.open() as file:
        rows = list(csv.DictReader(file))
    return {settings: [row for row in rows if row["settings"] == settings] for settings in grid}


def spread(rows: list[dict], key: str, digits: int = 2) -> str:
    """The mean over seeds, with the lowest and the highest."""
    values = [float(row[key]) for row in rows]
    return f"{fmean(values):.{digits}f} ({min(values):.{digits}f}–{max(values):.{digits}f})"


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for cells in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(cells), "|")
    print()
