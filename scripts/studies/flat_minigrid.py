"""DoorKey with another encoder and other PPO settings. It runs the suite flat_minigrid.yaml."""

from pathlib import Path

from tables import parse_options, print_named, suite_figures

if __name__ == "__main__":
    options = parse_options("flat_minigrid", __doc__)
    runs = suite_figures(Path(__file__).with_suffix(".yaml"), options)
    labels = {row: f"`{row.removeprefix('reward=')}`" for row in runs}
    print_named(runs, "With a flat encoder", labels, {"Success": ("success", 2)})
