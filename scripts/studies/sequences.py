"""Short trials of `episodic`'s PPO settings at the long budget, scored in the tuning houses."""

from chains import Row, figures_of, row_parser
from tables import COMPLETENESS, print_named

BASE = "env=houses env.held_out=tuning budget=long reward=voxels agent=episodic train.steps=300_000"
TRIALS = {
    "16x128": ("16 × 128 steps an update", "train.envs=16 train.rollout_steps=128"),
    "32x64": ("32 × 64", "train.envs=32 train.rollout_steps=64"),
    "32x64_as_gru": (
        "32 × 64, with `gru`'s epochs and value weight",
        "train.envs=32 train.rollout_steps=64 train.epochs=2 train.value_weight=0.05",
    ),
}
ROWS = {name: Row(f"{BASE} {settings}") for name, (_, settings) in TRIALS.items()}

if __name__ == "__main__":
    runs = figures_of(ROWS, row_parser("sequences", __doc__, ROWS, [100]).parse_args())
    labels = {name: label for name, (label, _) in TRIALS.items()}
    print_named(runs, "Completeness (%)", labels, COMPLETENESS)
