"""The main job, two variants of it, and its agents on the two tasks."""

from chains import Row, figures_of, row_parser
from tables import COMPLETENESS, print_named

MAIN = Row("env=houses reward=3dgs")
ROWS = {
    "main": MAIN,
    "no_depth_loss": Row("env=houses reward=3dgs agent.depth_loss=0"),
    "repainted": Row("env=houses reward=3dgs env.repaint=0.4"),
    "bump": Row("env=houses agent=bump"),
    "long": Row("env=houses budget=long reward=voxels"),  # for zero_shot.py; `memory` reports it
}
for name in ("apples", "image_goal"):
    task = f"env.task={name} eval.episodes=64"
    ROWS |= {
        f"{name}_bump": Row(f"env=houses agent=bump {task}"),
        f"{name}_zero_shot": Row(task, MAIN, "eval"),
        f"{name}_fine_tuned": Row(f"env=houses {task} train.steps=150_000", MAIN),
    }
ROWS["image_goal_hidden"] = Row("agent.read_goal=false", ROWS["image_goal_fine_tuned"], "eval")

EXPLORERS = {
    "main": "`3dgs`: the main job",
    "no_depth_loss": "The same without the depth loss",
    "repainted": "The main job with `env.repaint=0.4`",
    "bump": "`bump`, which reads contact",
}
STAGES = {
    "fine_tuned": "Fine-tuned",
    "hidden": "The same with the goal hidden",
    "zero_shot": "Zero-shot",
    "bump": "`bump`, which reads contact",
}

if __name__ == "__main__":
    runs = figures_of(ROWS, row_parser("explorer", __doc__, ROWS).parse_args())
    print_named(runs, "Completeness (%)", EXPLORERS, COMPLETENESS)
    for task, corner, metric, digits in (
        ("apples", "Apples picked (%)", "apples", 1),
        ("image_goal", "Image goals reached", "success", 2),
    ):
        columns = {"In 256 steps": (f"{metric}_256", digits), "In 1,024": (metric, digits)}
        print_named(runs, corner, {f"{task}_{k}": x for k, x in STAGES.items()}, columns)
