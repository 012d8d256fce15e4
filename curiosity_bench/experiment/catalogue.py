"""The names of the environments, rewards, agents, budgets and suites that can be chosen."""

from importlib.metadata import entry_points
from pathlib import Path

from curiosity_bench.runs.about import CONFIGS

# Any other YAML in these groups is a plugin's, so its code is checked and hashed.
BUILT_IN = {
    "env": {
        *("atari", "gibson", "gym", "hm3d", "houses", "maze", "minigrid", "recall", "scenes"),
        *("crafter", "mountaincar", "mywayhome", "pointmaze", "deep_sea", "mazes"),
    },
    "reward": {
        *("3dgs", "3dgs_coverage", "3dgs_robust", "3dgs_short"),
        *("ae", "ama", "area", "byol_explore", "byol_hindsight"),
        *("byol_hindsight_gated", "count", "disagreement", "dora", "e3b", "emi", "icm"),
        *("icm_hindsight", "ngu", "none", "pseudocounts", "re3", "ride", "rnd"),
        *("voxels", "voxels_short"),
        *("deir", "drnd", "etd", "first_cell", "first_visit", "lpm", "noveld"),
        *("ngu_colours", "ngu_filtered"),
    },
    "agent": {
        *("bump", "episodic", "frontier", "gru", "lstm", "random", "reactive", "window"),
        *("ans_depth", "ans_rgb", "occant_rgb", "occant_rgbd"),
    },
}


def options(group: str) -> list[str]:
    """Return the names that have a YAML file in `configs/<group>`."""
    return sorted(path.stem for path in (CONFIGS / group).glob("[!_]*.yaml"))


def registered(group: str) -> dict[str, str]:
    """Return the `module:Class` of each name that an installed package offers for `group`."""
    offered = entry_points(group=f"curiosity_bench.{group}s")
    return {entry.name: f"{entry.module}:{entry.attr or ''}" for entry in offered}


def split_file(choice: str) -> tuple[Path, str] | None:
    """Split `path/to/file.py:Class` into its file and its class, which may be left out.

    Return None if `choice` names no file.
    """
    for path, name in ((choice, ""), choice.rpartition(":")[::2]):
        if path.endswith((".py", ".pkl")):
            return Path(path), name
    return None
