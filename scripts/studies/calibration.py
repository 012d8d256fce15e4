"""The core suite's tasks on tuning seeds: its controls, and a few rewards at their defaults."""

import csv
from pathlib import Path
from statistics import fmean

from chains import Row, figures_of, row_parser
from habits import habits
from tables import print_table, spread

from curiosity_bench.experiment.stored import StoredRun
from curiosity_bench.leaderboard.statistics import iqm
from curiosity_bench.runs.folder import CURVE
from curiosity_bench.runs.records import read_result
from curiosity_bench.sweeps.suite_file import Task, read_suite, settings_in

CORE = read_suite("core")
# The drone is calibrated in the tuning houses, and only random actions see the reported ones.
TASKS = CORE.tasks | {"drone": CORE.tuning.tasks["drone"]}
REWARDS = "first_visit", "ngu", "ngu_filtered"
PREDICTORS = "byol_explore", "icm", "rnd"  # which the noise should draw
TRAPS = "action/stay", "action/done"  # the actions that call up noise
SEEDS = 101, 102
ABOUT = {
    "mazes": ("The share (%) of a new 21×21 maze that is visited", "Static after `stay`"),
    "doorkey": ("Success AUC in MiniGrid's DoorKey-8x8", "Static after `done`"),
    "multiroom": ("Success AUC in MiniGrid's MultiRoom-N6", "Static after `done`"),
    "deep_sea": ("Success AUC in a deep sea of 20 rows", "Random numbers after a move left"),
    "mountaincar": ("Success AUC, with continuous actions", "A remote-controlled TV"),
    "drone": ("Completeness (%) at 256 steps, in 16 houses", "Screens on the walls"),
}
SIGNS = dict.fromkeys(list(TASKS)[:3], ("Steps with the noise's action (%)", "trap")) | {
    "deep_sea": ("Steps before the first move left", "depth"),
    "mountaincar": ("Coverage (%)", "coverage"),
    "drone": ("Steps facing a screen's place (%)", "trap"),
}

ROWS = {"reported_drone/random": Row(f"{CORE.tasks['drone'].settings} agent=random")}
for name, task in TASKS.items():
    controls = {"random": "agent=random", "none": "reward=none"}
    controls["control"] = CORE.tasks[name].control
    ROWS |= {f"{name}/{label}": Row(f"{task.settings} {x}") for label, x in controls.items()}
    if (twin := CORE.tuning.tasks.get(name, task)) != task:
        ROWS |= {f"tuning_{name}/{k}": Row(f"{twin.settings} {x}") for k, x in controls.items()}
    for reward in (*REWARDS, *PREDICTORS):
        ROWS[f"{name}/{reward}"] = Row(f"{task.settings} reward={reward}")
        ROWS[f"{name}/{reward}/noisy"] = Row(f"{task.settings} {task.noise} reward={reward}")


def more(folder: Path) -> dict[str, float]:
    result = read_result(folder)
    figures = {"score": result["metrics"][result["primary_metric"]]}
    if result["steps"]:
        with (folder / CURVE).open() as file:
            curve = list(csv.DictReader(file))
        late = curve[len(curve) // 2 :]
        for key in late[0].keys() & TRAPS:
            figures["trap"] = 100 * fmean(float(update[key]) for update in late)
    if result["env"] == "houses" and result["reward"] in PREDICTORS:
        figures["trap"] = habits(StoredRun(str(folder)))["screen"]
    return figures | {"training_seconds": result["training_seconds"]}


def print_tasks() -> None:
    def row(name: str, task: Task) -> list[str]:
        steps = int(settings_in(task.settings)["train.steps"])
        scale = f"{task.floor:g} to {task.ceiling:g}"
        return [f"`{name}`", *ABOUT[name], task.family, f"{steps:,}", scale]

    header = ["Task", "Score", "Noise", "Family", "Steps", "Floor to ceiling"]
    print_table(header, [row(*each) for each in CORE.tasks.items()])


def print_scores(runs: dict[str, list[dict]]) -> None:
    """Print the normalised scores of the controls, and then those of the rewards."""

    def scores(name: str, label: str) -> list[float]:
        seeds = (run for run in runs.get(f"{name}/{label}", ()) if int(run["seed"]) in SEEDS)
        return [TASKS[name].normalised(float(run["score"])) for run in seeds]

    def cells(label: str) -> list[str]:
        return [", ".join(f"{x:z.2f}" for x in scores(name, label)) for name in TASKS]

    header = [f"`{name}`" for name in TASKS]
    print_table(["", *header], [["`none`", *cells("none")], ["The control", *cells("control")]])
    rows, overall = [], []
    for reward in REWARDS:
        rows += [[f"`{reward}`", *cells(reward)], ["With noise", *cells(f"{reward}/noisy")]]
        cases = [[scores(name, reward + half) for name in TASKS] for half in ("", "/noisy")]
        if seeds := min(len(task) for half in cases for task in half):
            quiet, noisy = ([x for task in half for x in task[:seeds]] for half in cases)
            figures = (f"{iqm(x):z.2f}" for x in (quiet + noisy, quiet, noisy))
            overall.append([f"`{reward}`", str(seeds), *figures])
    print_table(["", *header], rows)
    print_table(["", "Seeds", "Overall", "Without noise", "With noise"], overall)


def print_traps(runs: dict[str, list[dict]]) -> None:
    """Print a sign of each noise's pull on a plain prediction reward, without it and with it."""
    rows = []
    for name, (sign, key) in SIGNS.items():
        for reward in PREDICTORS:
            halves = [runs.get(f"{name}/{reward}{half}") for half in ("", "/noisy")]
            if halves[0] and halves[1]:
                rows.append(
                    [f"`{name}`", sign, f"`{reward}`", *(spread(x, key, 1) for x in halves)]
                )
    print_table(["Task", "Sign", "Reward", "Without noise", "With noise"], rows)


if __name__ == "__main__":
    runs = figures_of(ROWS, row_parser("calibration", __doc__, ROWS, SEEDS).parse_args(), more)
    print_tasks()
    print_scores(runs)
    print_traps(runs)
