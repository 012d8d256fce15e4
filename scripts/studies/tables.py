"""The studies' figures: reading them from run folders and CSV files, and printing tables."""

import argparse
import csv
from pathlib import Path
from statistics import fmean

from curiosity_bench.runs.folder import CURVE
from curiosity_bench.runs.records import read_result
from curiosity_bench.runtime.files import write_csv
from curiosity_bench.sweeps.jobs import Launch
from curiosity_bench.sweeps.schedule import carry_out, report
from curiosity_bench.sweeps.suite import plan
from curiosity_bench.sweeps.suite_file import read_suite

Column = tuple[str, int]  # a figure's name, and its digits
COMPLETENESS: dict[str, Column] = {
    "At 256 steps": ("completeness_256", 1),
    "At 1,024": ("completeness_1024", 1),
    "Refused moves": ("collisions", 0),
}


def option_parser(name: str, description: str, out: str | None = None) -> argparse.ArgumentParser:
    """Return a parser of the options that studies share. `name` gives `--out` and `--csv`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--out", default=out or f"runs/{name}", help="where the run folders are")
    parser.add_argument("--csv", type=Path, default=Path(__file__).parent / f"results/{name}.csv")
    parser.add_argument("--tables", action="store_true", help="run nothing; print from the CSV")
    return parser


def parse_options(name: str, description: str, out: str | None = None) -> argparse.Namespace:
    """Parse the shared options, and the number of cores for a suite."""
    parser = option_parser(name, description, out)
    parser.add_argument("--workers", type=int, help="cores to use (default: all)")
    return parser.parse_args()


def make_row(settings: str, seed: int, folder: Path, figures: dict) -> dict:
    """Return one row of a study's CSV, with its `figures` rounded."""
    rounded = {key: round(value, 4) for key, value in figures.items()}
    return {"settings": settings, "seed": seed, "folder": folder.name} | rounded


def _figures(folder: Path, also: tuple[str, ...]) -> dict:
    """Return a run's scores, the result's fields `also`, and some means of its second half."""
    result = read_result(folder)
    with (folder / CURVE).open() as file:
        curve = list(csv.DictReader(file))
    logged = [key for key in curve[0] if key.startswith(("reward/target_", "action/stay"))]
    means = {key: fmean(float(row[key]) for row in curve[len(curve) // 2 :]) for key in logged}
    return result["metrics"] | means | {key: result[key] for key in also}


def suite_figures(
    path: Path, options: argparse.Namespace, also: tuple[str, ...] = ()
) -> dict[str, list[dict]]:
    """Return the CSV's rows by their settings, after running the suite at `path` to write it.

    With `--tables` nothing runs. The suite has only rows and seeds, each pair a different run.
    `also` names more fields of a result to keep.
    """
    if not options.tables:
        suite, out = read_suite(str(path)), Path(options.out).expanduser().absolute()
        outcome = carry_out(plan(suite, {}), out, Launch(options.workers), threads="1")
        if status := report(outcome):
            raise SystemExit(status)
        planned = [(row, seed) for seed in suite.seeds for row in suite.rows]
        folders = dict(zip(planned, outcome.folders, strict=True))
        rows = [
            make_row(row, seed, folders[row, seed], _figures(folders[row, seed], also))
            for row in suite.rows
            for seed in suite.seeds
        ]
        write_csv(options.csv, rows)
    return read_runs(options.csv)


def read_runs(path: Path) -> dict[str, list[dict]]:
    """Return the rows of a study's CSV, grouped by their settings."""
    by_settings: dict[str, list[dict]] = {}
    with path.open() as file:
        for row in csv.DictReader(file):
            by_settings.setdefault(row["settings"], []).append(row)
    return by_settings


def spread(rows: list[dict], key: str, digits: int = 2) -> str:
    """Return the mean of `key` over the rows, with the lowest and the highest."""
    values = [float(row[key]) for row in rows]
    return with_range(fmean(values), min(values), max(values), digits)


def with_range(middle: float, low: float, high: float, digits: int) -> str:
    """Return a figure with its range, which is left out if its ends look alike."""
    texts = [f"{x:z.{digits}f}".replace("-", "−") for x in (middle, low, high)]
    dash = " to " if texts[1].startswith("−") else "–"
    return texts[0] if texts[1] == texts[2] else f"{texts[0]} ({texts[1]}{dash}{texts[2]})"


def print_table(header: list[str], rows: list[list[str]]) -> None:
    """Print a Markdown table."""
    for cells in (header, ["---"] * len(header), *rows):
        print("|" + "".join(f" {cell} |" if cell else " |" for cell in cells))
    print()


def print_named(
    runs: dict[str, list[dict]], corner: str, names: dict[str, str], columns: dict[str, Column]
) -> None:
    """Print those of the rows `names` that have run, under their labels."""
    rows = [
        [label, str(len(runs[name])), *(spread(runs[name], *each) for each in columns.values())]
        for name, label in names.items()
        if name in runs
    ]
    print_table([corner, "Seeds", *columns], rows)
