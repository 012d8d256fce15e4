"""Whether the main job trains on a GPU as it does on the CPU."""

import csv
from pathlib import Path
from statistics import fmean

from chains import Row, row_parser, save
from tables import Column, make_row, print_named, read_runs

from curiosity_bench.runs.folder import CURVE

ROWS = {device: Row(f"env=houses reward=3dgs device={device}") for device in ("cpu", "cuda")}
FIRST_STEP, LAST_STEP = 300_000, 360_000
COLUMNS: dict[str, Column] = {
    "Cells visited": ("episode/cells_visited", 1),
    "Refused moves": ("episode/collisions", 1),
    "Reward a step": ("reward/intrinsic", 3),
    "Gaussians": ("reward/gaussians", 0),
}


def late_means(folder: Path) -> dict[str, float]:
    """Return the means of a run's learning curve over the steps that are compared."""
    with (folder / CURVE).open() as file:
        late = [x for x in csv.DictReader(file) if FIRST_STEP < int(x["steps"]) <= LAST_STEP]
    return {key: fmean(float(x[key]) for x in late if x[key]) for key, _ in COLUMNS.values()}


if __name__ == "__main__":
    options = row_parser("gpu", __doc__, ROWS).parse_args()
    for device in [] if options.tables else options.rows:
        for seed in options.seeds:
            # A run's folder has the same name on either device.
            out = options.out if device == "cpu" else f"{options.out}/{device}"
            folder = ROWS[device].finish(seed, out)
            save(options.csv, make_row(device, seed, folder, late_means(folder)))
    names = {"cpu": "On the CPU", "cuda": "On a GPU"}
    print_named(read_runs(options.csv), "In training", names, COLUMNS)
