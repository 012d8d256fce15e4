"""The manual's tables of published scores. It runs nothing."""

import functools

from tables import COMPLETENESS, print_table, with_range

from curiosity_bench.leaderboard.board import Board, gather
from curiosity_bench.leaderboard.published import published_runs
from curiosity_bench.leaderboard.rows import Row
from curiosity_bench.leaderboard.statistics import interval, iqm
from curiosity_bench.runs.about import about
from curiosity_bench.sweeps.core import core_entries
from curiosity_bench.sweeps.suite_file import read_suite

DEPTH, DEPTH_LOSS = "depth and pose, in training", "only the depth loss"
POSE, DEPTH_AND_POSE = "pose, in flight", "depth and pose, in flight"
PIXEL_REWARDS = "noveld", "e3b", "etd", "rnd", "icm", "byol_explore", "byol_hindsight"
OUR_REWARDS = "ngu_colours", "ngu_filtered"
DRONES = {
    "frontier": ("A scripted mapper", "depth, pose and contact, in flight"),
    "area + occant_rgbd": ("`occant_rgbd`, a mapper", f"{DEPTH_AND_POSE}; occupancy, in training"),
    "area + ans_depth": ("`ans_depth`, a mapper", DEPTH_AND_POSE),
    "area + ans_rgb": ("`ans_rgb`, a mapper", f"{POSE}; depth, in training"),
    "area + occant_rgb": ("`occant_rgb`, a mapper", f"{POSE}; depth and occupancy, in training"),
    "3dgs + gru": ("`3dgs`", DEPTH),
    "3dgs_robust + gru": ("`3dgs_robust`, our variant", DEPTH),
    "3dgs_coverage + gru": ("`3dgs_coverage`, our variant, which ignores colour", DEPTH),
    "voxels + gru": ("`voxels`", DEPTH),
    "bump": ("`bump`, a script that turns on contact", "contact, in flight"),
    **{f"{name} + gru": (f"`{name}`, ours", DEPTH_LOSS) for name in OUR_REWARDS},
    **{f"{name} + gru": (f"`{name}`", DEPTH_LOSS) for name in PIXEL_REWARDS},
    "random": ("Random actions", ""),
}
MEMORY = {
    "frontier": "A scripted mapper, which reads depth, pose and contact in flight",
    "voxels + gru": "`voxels` with `gru`",
    "voxels_short + gru": "`voxels_short`, which keeps 64 frames, with `gru`",
    "voxels + episodic": "`voxels` with `episodic`, the paper's kind of agent",
    "voxels + reactive": "`voxels` with `reactive`, which has one frame",
    "random": "Random actions",
}
MAZE_REWARDS = "pseudocounts", "disagreement", "rnd", "icm", "byol_explore", "ama", "byol_hindsight"


@functools.cache
def board() -> Board:
    return gather([published_runs()], entries=core_entries)


def published() -> list[Row]:
    """Return the rows of every suite but `core`, whose drone rows have the same names as others."""
    core = board().overall_rows
    return [row for _, row in board().ranked if row not in core]


def scores(env: str, name: str, metric: str, noise: str, budget: str = "cpu") -> list[float]:
    """Return each seed's score in the row `name`, or in its only variant."""
    rows = [
        row
        for row in published()
        if (row.result.env, row.result.noise, row.result.budget) == (env, noise, budget)
        and metric in row.result.metrics
        and row.name.startswith(name)
    ]
    (row,) = [row for row in rows if row.name == name] or rows
    return [run.result.metrics[metric] for run in row.runs]


def summary(seeds: list[float], digits: int) -> str:
    return with_range(float(iqm(seeds)), *interval(seeds), digits)


def figure(env: str, name: str, metric: str, noise: str = "none", digits: int = 1) -> str:
    return summary(scores(env, name, metric, noise), digits)


def maze(reward: str, noise: str = "none") -> str:
    return figure("maze", f"{reward} + gru", "trackers", noise, 2)


def against(*names: str, metric: str = "completeness_1024", digits: int = 1) -> str:
    return " against ".join(figure("houses", name, metric, digits=digits) for name in names)


def print_drones(steps: int) -> None:
    """Print the drone's rows, with the best without noise first."""
    metric = f"completeness_{steps}"
    names = sorted(DRONES, key=lambda name: -iqm(scores("houses", name, metric, "none")))
    print_table(
        [f"Completeness (%) at {steps:,} steps", "Also reads", "No noise", "With noisy screens"],
        [[*DRONES[x], *(figure("houses", x, metric, n) for n in ("none", "tv"))] for x in names],
    )


def print_memory() -> None:
    def cells(name: str) -> list[str]:
        return [
            summary(scores("houses", name, metric, "none", "long"), digits)
            for metric, digits in COMPLETENESS.values()
        ]

    print_table(["Completeness (%)", *COMPLETENESS], [[x, *cells(k)] for k, x in MEMORY.items()])


def print_maze() -> None:
    noises = "none", "brownian", "on_demand"
    rows = [[f"`{x}`", *(maze(x, noise) for noise in noises)] for x in MAZE_REWARDS]
    rows.append(["Random actions", *(figure("maze", "random", "trackers", x, 2) for x in noises)])
    print_table(["Trackers reached, of 4", "No noise", "Brownian blocks", "Noise on demand"], rows)


def print_hindsights_claims() -> None:
    tuned_away = "**Not once it is tuned.** At its defaults, on some seeds"
    claims = [
        (
            "Brownian blocks hold BYOL-Explore back",
            "byol_explore",
            "brownian",
            "On some seeds only",
        ),
        ("So does noise on demand", "byol_explore", "on_demand", tuned_away),
        ("So does pixel noise", "byol_explore", "pixel", tuned_away),
        ("Hindsight keeps its score among the blocks", "byol_hindsight", "brownian", "Reproduced"),
        ("And under noise on demand", "byol_hindsight", "on_demand", "Reproduced"),
        ("And under pixel noise", "byol_hindsight", "pixel", "Reproduced"),
        ("RND gets past the blocks", "rnd", "brownian", "Reproduced"),
        ("Noise on demand traps RND", "rnd", "on_demand", "In part: it loses half its score"),
        ("Pixel noise harms RND", "rnd", "pixel", "**Not reproduced**"),
    ]
    rows = [[claim, maze(x), maze(x, noise), verdict] for claim, x, noise, verdict in claims]
    print_table(["Claim", "Ours without noise", "With that noise", "Verdict"], rows)


def print_persistences_claims() -> None:
    gru, episodic = "3dgs + gru", "3dgs + episodic"
    short, shortest = (f"3dgs_short + gru (reward.memory={frames})" for frames in (64, 8))
    stages = "none + episodic (after", "none + episodic"
    rows = [
        [
            "3DGS beats ICM, with an RNN",
            "67.3 against 37.4",
            against(gru, "icm + gru"),
            "The order holds, but only `3dgs` reads depth and pose, and our ICM is below random",
        ],
        [
            "3DGS beats its own form with a memory of 64 frames",
            "74.9 against 38.1",
            against(gru, short),
            f"**Not reproduced.** With 8 frames it is {against(shortest)}",
        ],
        [
            "Its agent beats an RNN",
            "74.9 against 67.3",
            against(episodic, gru),
            "**Not reproduced** with our small form of it, `episodic`",
        ],
        [
            "Its agent beats the best mapper, which flies on the true pose",
            "74.9 against 74.6",
            against(gru, "area + occant_rgbd"),
            "**Not reproduced** with `gru`, but the paper's RNN (67.3) trails that mapper too",
        ],
        [
            "Exploring first beats learning to pick apples from scratch",
            "",
            f"Apples picked (%): {against(*stages, metric='apples')}",
            f"Reproduced, but zero-shot does as well: {against(episodic, metric='apples')}",
        ],
        [
            "The same for image goals",
            "",
            f"Goals reached: {against(*stages, metric='success', digits=2)}",
            f"Likewise. Zero-shot reaches {against(episodic, metric='success', digits=2)}",
        ],
    ]
    print_table(["Claim", "The paper's", "Ours", "Verdict"], rows)


def print_overall() -> None:
    rows = []
    for standing in board().standings:
        runs = about("reward", standing.rows[0].result.reward).design_runs
        name = f"`{standing.method}`" + (f", ours, designed in {runs} runs" if runs else "")
        name += "" if standing.rows[0].is_ranked else ", which does not work"
        scores = filter(None, (standing.overall, standing.noise_free, standing.noisy))
        cells = [with_range(score.value, *score.interval, 2) for score in scores]
        rows.append([name, *cells, ", ".join(standing.privileged)])
    print_table(["Method", "Overall", "Without noise", "With noise", "Training also reads"], rows)


def print_core_tasks() -> None:
    tasks, rows = read_suite("core").tasks, []
    for standing in board().standings:
        cells = [with_range(float(iqm(x)), min(x), max(x), 2) for x in standing.scores]
        rows += [[f"`{standing.method}`", *cells[: len(tasks)]]]
        rows += [["With noise", *cells[len(tasks) :]]]
    print_table(["", *(f"`{task}`" for task in tasks)], rows)


if __name__ == "__main__":
    print_drones(256)
    print_maze()
    print_hindsights_claims()
    print_persistences_claims()
    print_overall()
    print_core_tasks()
    print_drones(1024)
    print_memory()
