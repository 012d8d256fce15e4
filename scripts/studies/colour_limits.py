"""`ngu_colours` where it was not designed to work: under other screens, and in another scene.

CURIOSITY_BENCH_SCENES names the folder of reference scenes (docs/development.md).
"""

import os
from pathlib import Path

from chains import Row, figures_of, row_parser
from tables import COMPLETENESS, print_named
from zero_shot import where

from curiosity_bench.sweeps.suite_file import read_suite
from curiosity_bench.sweeps.tuned import records_for, tuned_rows

SUITE = read_suite("noisy_3d")
STEPS = f"train.steps={SUITE.steps}"
IN_THE_SCENE = {
    "ngu_colours": f"reward=ngu_colours {STEPS}",
    "ngu_filtered": f"reward=ngu_filtered {STEPS}",
    "bump": "agent=bump",
    "random": "agent=random",
}
LABELS = {"remote": "`ngu_colours` in the houses, with `env.noise=remote`"}
LABELS |= {name: f"`{name}` in `aws_house`" for name in IN_THE_SCENE}


def rows_in(scene: Path) -> dict[str, Row]:
    (tuned,) = tuned_rows(SUITE, [{"reward": "ngu_colours"}], records_for("noisy_3d"))
    settings = " ".join(f"{key}={value}" for key, value in tuned.items())
    rows = {"remote": Row(f"env=houses env.noise=remote {STEPS} {settings}")}
    return rows | {name: Row(f"{where(scene)} {x}") for name, x in IN_THE_SCENE.items()}


if __name__ == "__main__":
    options = row_parser("colour_limits", __doc__, rows_in(Path()), SUITE.seeds).parse_args()
    scene = Path() if options.tables else Path(os.environ["CURIOSITY_BENCH_SCENES"], "aws_house")
    print_named(figures_of(rows_in(scene), options), "Completeness (%)", LABELS, COMPLETENESS)
