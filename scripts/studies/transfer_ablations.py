"""The agents of `suite transfer`, scored without their linear memory or their goal's picture.

With that suite's folder as `--out`, it trains nothing.
"""

from chains import Row, figures_of, row_parser
from tables import COMPLETENESS, print_named

from curiosity_bench.sweeps.suite_file import read_suite

SUITE = read_suite("transfer")
EXPLORER = Row(f"{SUITE.settings} {SUITE.rows[0]} train.steps={SUITE.steps}")
SEEKER = Row(next(x for x in SUITE.fine_tunings if "image_goal" in x), EXPLORER)
ROWS = {
    "explorer": EXPLORER,
    "no_linear_read": Row("agent.linear_read=false", EXPLORER, "eval"),
    "seeker": SEEKER,
    "goal_hidden": Row("agent.read_goal=false", SEEKER, "eval"),
}
MEMORY = {"explorer": "`transfer`'s explorer", "no_linear_read": "With `agent.linear_read=false`"}
GOALS = {"seeker": "Fine-tuned in `transfer`", "goal_hidden": "The same with the goal hidden"}
SUCCESS = {"In 256 steps": ("success_256", 2), "In 1,024": ("success", 2)}

if __name__ == "__main__":
    options = row_parser("transfer_ablations", __doc__, ROWS, SUITE.seeds).parse_args()
    runs = figures_of(ROWS, options)
    print_named(runs, "Completeness (%)", MEMORY, COMPLETENESS)
    print_named(runs, "Image goals reached", GOALS, SUCCESS)
