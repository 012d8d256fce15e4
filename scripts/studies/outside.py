"""Four of our rewards beside outside code on DoorKey-8x8, with their learning curves.

The `rlexplore` rows need rllte-core. DEIR's code runs by itself, and `--deir-logs` reads its logs.
docs/results.md says how to run both.
"""

import csv
from pathlib import Path
from statistics import fmean

from chains import Row, figures_of, row_parser, save
from matplotlib.figure import Figure
from tables import make_row, print_table, spread

from curiosity_bench.runs.folder import CURVE

SEEDS = 101, 102, 103, 104, 105
STRETCH = 16_384  # steps to a point of a curve: two of DEIR's updates
TASK = "env=minigrid env.id=MiniGrid-DoorKey-8x8-v0 train.steps=200000 eval.episodes=50"
RLEXPLORE = f"{TASK} reward={Path(__file__).with_name('rlexplore.py')}"
DEIRS_SETTINGS = (
    "train.rollout_steps=512 train.minibatches=16 train.learning_rate=3e-4 "
    "reward.learning_rate=3e-4 reward.epochs=4 reward.minibatches=16 reward.queue=100000 "
    "train.steps=147456"
)
LAYERS = "[[32,2,1],[64,2,1],[64,2,1]]"
DEIRS_SIZES = (
    f"agent.convolutions={LAYERS} agent.hidden=64 "
    f"reward.encoder.convolutions={LAYERS} reward.encoder.hidden=[] "
    "reward.encoder.embedding=128 reward.memory=128 reward.predictor=[256]"
)

ROWS = {}
for reward in ("icm", "rnd", "e3b"):
    ROWS[f"{reward}/ours"] = Row(f"{TASK} reward={reward}")
    ROWS[f"{reward}/rlexplore"] = Row(f"{RLEXPLORE} reward.method={reward.upper()}")
ROWS["deir/ours"] = Row(f"{TASK} reward=deir")
ROWS["deir/ours_at_their_settings"] = Row(f"{TASK} reward=deir {DEIRS_SETTINGS}")
LAYER_NORM = f"{TASK} reward=deir reward.discriminator_norm=layer"
ROWS["deir/ours_layer_norm"] = Row(LAYER_NORM)
ROWS["deir/ours_layer_norm_at_their_settings"] = Row(f"{LAYER_NORM} {DEIRS_SETTINGS}")
ROWS["deir/ours_layer_norm_at_their_sizes_too"] = Row(
    f"{LAYER_NORM} {DEIRS_SETTINGS} {DEIRS_SIZES}"
)
COLOURS = {
    "ours": "C0",
    "ours_at_their_settings": "C1",
    "ours_layer_norm": "C9",
    "ours_layer_norm_at_their_settings": "C8",
    "ours_layer_norm_at_their_sizes_too": "C2",
    "authors_policy_layer_norm": "C4",
    "authors_all_layer_norm": "C3",
}


def curve_figures(path: Path, steps: str, returns: str) -> dict[str, float]:
    """Return the mean of the returns that a log gives for the updates of each whole stretch."""
    with path.open() as file:
        logged = [(int(row[steps]), row[returns]) for row in csv.DictReader(file)]
    figures = {}
    for end in range(STRETCH, logged[-1][0] + 1, STRETCH):
        figures[f"return_{end}"] = fmean(
            float(y) for x, y in logged if y and 0 <= end - x < STRETCH
        )
    return figures


def keep_deirs_logs(logs: Path, name: str, path: Path) -> None:
    for log in logs.glob("MiniGrid-DoorKey-8x8-v0/*/*/rollout.csv"):
        figures = curve_figures(log, "time/total_timesteps", "rollout/ep_rew_mean")
        save(path, make_row(f"deir/{name}", int(log.parent.name), Path(), figures))


def curves_of(seeds: list[dict]) -> dict[int, list[float]]:
    """Return each seed's return, by the steps that all seeds reached."""
    keys = [key for key in seeds[0] if key.startswith("return_") and all(x[key] for x in seeds)]
    return {int(key.removeprefix("return_")): [float(x[key]) for x in seeds] for key in keys}


def draw(runs: dict[str, list[dict]], path: Path) -> None:
    rewards = list(dict.fromkeys(name.partition("/")[0] for name in runs))
    figure = Figure(figsize=(3 * len(rewards), 2.6))
    panels = figure.subplots(1, len(rewards), sharex=True, sharey=True, squeeze=False)[0]
    for axes, reward in zip(panels, rewards, strict=True):
        names = [name for name in runs if name.startswith(f"{reward}/")]
        for name in names:
            variant = name.partition("/")[2]
            colour, label = COLOURS.get(variant, "black"), variant.replace("_", " ")
            curves = curves_of(runs[name])
            steps, values = [x / 1000 for x in curves], list(curves.values())
            axes.plot(steps, values, color=colour, linewidth=0.6, alpha=0.5)
            axes.plot(steps, list(map(fmean, values)), color=colour, linewidth=2, label=label)
        axes.set(title=reward, xlabel="Thousands of steps")
        axes.legend(fontsize=8, frameon=False, loc="upper left", bbox_to_anchor=(0, -0.25))
    panels[0].set(ylabel="Return in training", ylim=(-0.03, 1.03))
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=90, bbox_inches="tight")


def print_tables(runs: dict[str, list[dict]]) -> None:
    last = min(max(curves_of(seeds)) for seeds in runs.values())
    rows = [
        [
            name,
            str(len(seeds)),
            spread(seeds, f"return_{last}"),
            spread(seeds, "success") if seeds[0].get("success") else "",
        ]
        for name, seeds in runs.items()
    ]
    print_table(["", "Seeds", f"Return at {last:,}", "Success at the end"], rows)


if __name__ == "__main__":
    parser = row_parser("outside", __doc__, ROWS, SEEDS)
    parser.add_argument("--deir-logs", type=Path, help="the --log_dir of DEIR's own train.py")
    parser.add_argument("--deir-name", default="authors", help="the row that those logs make")
    options = parser.parse_args()
    if options.deir_logs:
        keep_deirs_logs(options.deir_logs, options.deir_name, options.csv)
    runs = figures_of(
        ROWS, options, lambda folder: curve_figures(folder / CURVE, "steps", "episode/return")
    )
    print_tables(runs)
    if not options.tables:
        draw(runs, Path(options.out, "outside.png"))
