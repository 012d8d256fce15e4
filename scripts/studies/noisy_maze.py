"""The rewards on the maze, with and without noise, and the controls: the suite noisy_maze.yaml."""

from pathlib import Path
from statistics import fmean

from tables import parse_options, print_table, spread, suite_figures

NOISES = "none", "brownian", "on_demand", "pixel"
BYOLS = "byol_explore", "byol_hindsight"
REWARDS = *BYOLS, "byol_hindsight_gated", "rnd", "icm", "icm_hindsight", "count"
NO_CRITIC = "byol_hindsight reward.hindsight.use_critic=false"
RANDOM = "none agent=random"
EMAS = {"0.99": " reward.target_ema=0.99", "0.999": " reward.target_ema=0.999", "0.9999": ""}
LABELS = {NO_CRITIC: "`byol_hindsight` without its critic", RANDOM: "Random actions"}


def cell(reward: str, noise: str, layout: str = "small") -> str:
    """Return the suite's row for a reward, with any settings of its own, under a noise."""
    return f"env=maze env.layout={layout} env.noise={noise} reward={reward}"


def main() -> None:
    runs = suite_figures(Path(__file__).with_suffix(".yaml"), parse_options("noisy_maze", __doc__))

    def figure(settings: str, key: str = "trackers", digits: int = 2) -> str:
        return spread(runs[settings], key, digits) if settings in runs else ""

    def label(reward: str) -> str:
        return LABELS.get(reward, f"`{reward}`")

    rows = [
        [label(r), *(figure(cell(r, x)) for x in NOISES), figure(cell(r, "none", "twisted"))]
        for r in (*BYOLS, NO_CRITIC, *REWARDS[len(BYOLS) :], RANDOM)
    ]
    print_table(["Trackers", "No noise", *(f"`{x}`" for x in NOISES[1:]), "`twisted`"], rows)

    rows = []
    for reward in BYOLS:
        for noise in NOISES[:3]:
            cells = [cell(reward + ema, noise) for ema in EMAS.values()]
            best = max(cells, key=lambda c: fmean(float(run["trackers"]) for run in runs[c]))
            scores = [f"**{figure(c)}**" if c == best else figure(c) for c in cells]
            ranks = [
                f"{fmean(float(run['reward/target_rank']) for run in runs[c]):.1f}" for c in cells
            ]
            rows.append([label(reward), f"`{noise}`", *scores, ", ".join(ranks)])
    print_table(["Reward", "Noise", *EMAS, "Target's rank, of 16"], rows)


if __name__ == "__main__":
    main()
