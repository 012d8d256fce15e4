"""What trained drones spend their steps on, and how well their rewards' models learned.

It reads the checkpoints that `persistence`, `noisy_3d` or `hand_settings.yaml` left in `--out`, and
adds the runs that the CSV lacks.
"""

import csv
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from tables import make_row, parse_options, print_table, read_runs, spread

from curiosity_bench.contracts import OBSERVATION
from curiosity_bench.experiment.build import Experiment, make_env
from curiosity_bench.experiment.stored import StoredRun
from curiosity_bench.rollout.collector import RolloutCollector
from curiosity_bench.runs.folder import RESULT
from curiosity_bench.runs.records import read_result
from curiosity_bench.runs.settings import leaves
from curiosity_bench.runs.tuning import records_in
from curiosity_bench.runtime.files import write_csv
from curiosity_bench.runtime.process import prepare_process
from curiosity_bench.sweeps.suite_file import read_suite

HOUSES, STEPS = 16, 256
CLOSE = 0.5  # metres, for the median pixel
SCREEN = 0.1  # of the view
AGENTS = "gru", "random", "bump", "frontier"
SEEDS = read_suite("persistence").seeds  # `core` and `memory` may share the folder, but not these
TUNED = "tuned"
SCORE = {"Completeness (%)": ("completeness_256", 1)}
HABITS = {"Moving (%)": ("moving", 0), "Turning": ("turning", 0), "Close up": ("close_up", 0)}
LEARNING = {"Explained (%)": ("explained", 0), "Target's rank": ("target_rank", 1)}
SCREENS = {"Facing a screen (%)": ("screen", 0)}


def habits(run: StoredRun) -> dict[str, float]:
    """Percentages of steps in test houses. Where there are no screens, their places count."""
    config = run.reopen({"train.envs": str(HOUSES)}, "habits", ("train",))
    built = Experiment(config)
    run.load_weights(built.agent)
    other_noise = "tv" if run.result["noise"] == "none" else "none"
    twin = make_env(config | {"env": config["env"] | {"noise": other_noise}}, HOUSES)
    first, _ = built.env.reset(seed=0, options={"held_out": range(HOUSES)})
    twin.reset(seed=0, options={"held_out": range(HOUSES)})
    draws = torch.rand(STEPS, HOUSES, generator=torch.Generator().manual_seed(0))
    rollout = (
        RolloutCollector(built.env, built.agent, ("depth", "contact"), first).collect(draws).rollout
    )
    seen = {name: frames.numpy() for name, frames in rollout.next_observations.items()}
    actions = np.array(built.env.specs.actions)[rollout.actions.numpy()]  # [T, N]
    twins = np.array([twin.step(row)[0][OBSERVATION].copy() for row in rollout.actions.numpy()])
    shares = {
        "moving": (actions == "forward") & (seen["contact"].reshape(actions.shape) == 0),
        "turning": np.isin(actions, ("left", "right")),
        "close_up": np.median(seen["depth"], (2, 3)) < CLOSE,
        "screen": (twins != seen[OBSERVATION]).any(-1).mean((2, 3)) > SCREEN,
    }
    return {name: 100 * float(steps.mean()) for name, steps in shares.items()}


def learning(run: StoredRun) -> dict[str, float]:
    """Over the last tenth of training. Each loss was taken before its model learned from it."""
    with (run.folder / "metrics.csv").open() as file:
        curve = list(csv.DictReader(file))
    last = {
        key.removeprefix("reward/"): fmean(float(row[key]) for row in curve[-len(curve) // 10 :])
        for key in (curve[0] if curve else ())
        if key.startswith("reward/")
    }
    figures = {key: last[key] for key in ("target_rank", "action_accuracy") if key in last}
    if loss := last.get("prediction_loss", last.get("reconstruction_loss")):
        if run.result["reward"] == "rnd":  # whose loss is a mean over dimensions, not a sum
            loss *= run.config["reward"]["encoder"]["embedding"]
        figures["explained"] = 100 * (1 - loss / last["target_variance"])
    return figures


def name_of(run: StoredRun) -> str:
    result, config = run.result, dict(leaves(run.config))
    settings = [word for word in result["command"].split() if word.startswith("reward.")]
    if any(record.search_behind(result["env"], config) for record in records_in([], "core")):
        settings = [TUNED]
    return " ".join(["{noise}: {reward} + {agent}".format(**result), *settings])


if __name__ == "__main__":
    options = parse_options("habits", __doc__, out="runs/published")
    if not options.tables:
        prepare_process(options.workers)
    rows = list(csv.DictReader(options.csv.read_text().splitlines()))
    for path in [] if options.tables else Path(options.out).glob(f"houses-*/{RESULT}"):
        result = read_result(path.parent)
        is_wanted = result["task"] == "explore" and result["agent"] in AGENTS
        is_wanted &= result["seed"] in SEEDS
        if is_wanted and path.parent.name not in (row["folder"] for row in rows):
            run = StoredRun(str(path.parent))
            score = {"completeness_256": result["metrics"]["completeness_256"]}
            figures = score | habits(run) | learning(run)
            rows.append(make_row(name_of(run), run.result["seed"], run.folder, figures))
    rows.sort(key=lambda row: (row["settings"], int(row["seed"])))
    if not options.tables:
        write_csv(options.csv, rows)
    runs = read_runs(options.csv)
    for noise, columns in (("none", SCORE | HABITS | LEARNING), ("tv", SCREENS)):
        rows = []
        for name, seeds in runs.items():
            place, reward, _, agent, *settings = name.split()
            label = " ".join([agent if reward == "none" else reward, *settings])
            label = f"`{reward}`, tuned" if settings == [TUNED] else f"`{label}`"
            if place == f"{noise}:":
                cells = (spread(seeds, *x) if seeds[0][x[0]] else "" for x in columns.values())
                rows.append([label, str(len(seeds)), *cells])
        print_table(["With screens" if noise == "tv" else "No screens", "Seeds", *columns], rows)
