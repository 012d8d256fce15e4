"""The episodic agent on each task: zero-shot, fine-tuned and from scratch."""

import operator
from pathlib import Path

from grid import finish, make_row, parse_options, print_rows, run_jobs

SEEDS = range(2)
EXPLORER = "env=houses reward=3dgs agent=episodic"
TOTAL_STEPS, FINE_TUNING_STEPS = 300_032 + 51_200, 51_200  # whole updates
EPISODES = "eval.episodes=64"
# What an agent trains on, and what it is scored on.
TASKS = {
    "5 apples": ("env.task=apples", "env.task=apples"),
    "1 apple": ("env.task=apples env.apples=1", "env.task=apples env.apples=5"),
    "image goal": ("env.task=image_goal", "env.task=image_goal"),
}
FROM_SCRATCH = ("5 apples", 0), ("5 apples", 1), ("1 apple", 0), ("image goal", 0)  # with the seed
SCRIPTED = "random", "bump"


def run(settings: str, seed: int, out: str, *more: str) -> tuple[Path, dict]:
    return finish("run", *settings.split(), *more, f"seed={seed}", f"out={out}")


def row(name: str, seed: int, finished: tuple[Path, dict]) -> dict:
    folder, result = finished
    return make_row(name, seed, folder, result["metrics"] | {"steps": result["steps"]})


def train_and_score(task: str, settings: str, seed: int, out: str, *more: str) -> tuple[Path, dict]:
    trained_on, scored_on = TASKS[task]
    if trained_on == scored_on:
        return run(f"{trained_on} {settings} {EPISODES}", seed, out, *more)
    folder, _ = run(f"{trained_on} {settings} eval.episodes=1", seed, out, *more)
    return finish("eval", str(folder), *scored_on.split(), EPISODES)


def from_explorer(seed: int, out: str) -> list[dict]:
    folder, _ = run(EXPLORER, seed, out)
    hidden = "env.task=image_goal", "agent.read_goal=false", EPISODES
    rows = {"image goal, zero-shot with the goal hidden": finish("eval", str(folder), *hidden)}
    for task, (trained_on, scored_on) in TASKS.items():
        if trained_on == scored_on:
            rows[f"{task}, zero-shot"] = finish("eval", str(folder), scored_on, EPISODES)
        settings = f"train.steps={FINE_TUNING_STEPS}"
        rows[f"{task}, fine-tuned"] = train_and_score(
            task, settings, seed, out, f"init_from={folder}"
        )
    return [row(name, seed, finished) for name, finished in rows.items()]


def from_scratch(task: str, seed: int, out: str) -> list[dict]:
    settings = f"agent=episodic train.steps={TOTAL_STEPS}"
    return [row(f"{task}, from scratch", seed, train_and_score(task, settings, seed, out))]


def scripted(agent: str, out: str) -> list[dict]:
    return [
        row(f"{task}, {agent}", 0, train_and_score(task, f"agent={agent}", 0, out))
        for task in ("5 apples", "image goal")
    ]


if __name__ == "__main__":
    options = parse_options("transfer", __doc__)
    jobs = [(from_explorer, seed, options.out) for seed in SEEDS]
    jobs += [(from_scratch, task, seed, options.out) for task, seed in FROM_SCRATCH]
    jobs += [(scripted, agent, options.out) for agent in SCRIPTED]
    runs = run_jobs(operator.call, jobs, options)
    print_rows(runs, {"apples": 1, "apples_256": 1})
    print_rows(runs, {"success": 2, "success_256": 2})
